#!/usr/bin/env bash
# Installs the dependencies, builds parquetfs and packs it. Prints the path of the .deb, and all else on standard error.
#
# usage: packaging/build-deb.sh
set -euo pipefail

if (($#)); then
  sed -n 's/^# usage/usage/p' "$0" >&2
  exit 2
fi
cd "$(dirname "$0")/.."

{
  packaging/install-deps.sh --package
  # Debian forbids a package its own copy of zlib.
  packaging/build.sh -DPARQUETFS_LINK_SHARED=zlib
  rm -f build/parquetfs_*.deb
  cpack --config build/CPackConfig.cmake -B "$PWD/build"
} >&2
realpath -e build/parquetfs_*.deb
