#!/usr/bin/env bash
# Installs the dependencies and builds build/parquetfs, and the tests if an option asks for them.
#
# usage: packaging/build.sh [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

packaging/install-deps.sh
CMAKE_GENERATOR=Ninja cmake -S . -B build --log-level=WARNING "$@"

# A compiler takes about 2 GB, so memory limits the jobs as well as cores do.
jobs=$(awk -v cores="$(nproc)" '$1 == "MemAvailable:" { n = int($2 / 2.4e6); print n < 1 ? 1 : n < cores ? n : cores }' /proc/meminfo)
cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}"
