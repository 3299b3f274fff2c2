#!/usr/bin/env bash
# Builds parquetfs, installs its peers, writes any missing tables, and measures it against the peers and its targets.
# The tables (about 4 GB) go to .cache/tables, or to $PARQUETFS_TABLES. $PARQUETFS names a program that is already built.
#
# usage: tests/bench/run.sh [--sections NAME...] [--workloads NAME...] [--runs N] [--write-docs]     --help lists names
set -euo pipefail
cd "$(dirname "$0")/../.."
tables=${PARQUETFS_TABLES:-.cache/tables}

tests/peers.sh --bench >/dev/null &
packaging/install-deps.sh --bench >&2
[[ ${PARQUETFS:-} ]] || packaging/build.sh >&2

export PARQUETFS_FLOOR=$PWD/.cache/floor
floor_source=tests/bench/kernels/floor/floor.cpp
if [[ $floor_source -nt $PARQUETFS_FLOOR ]]; then
  mkdir -p .cache
  g++ -std=c++20 -O2 -Wall -Wextra -Werror -pthread "$floor_source" -l:libsnappy.a -o "$PARQUETFS_FLOOR"
fi

peers=$(tests/peers.sh --bench)
export PATH=$peers:$PATH
exec python tests/bench/compare.py "${PARQUETFS:-build/parquetfs}" "$tables" "$@"
