#!/usr/bin/env bash
# Builds the tarball, and makes a conda package of it in the channel build/conda. Prints the path of the package, and
# all else on standard error. Needs rattler-build and patchelf on PATH, or micromamba to install them.
#
# usage: packaging/build-conda.sh
set -euo pipefail

if (($#)); then
  sed -n 's/^# usage/usage/p' "$0" >&2
  exit 2
fi
cd "$(dirname "$0")/.."

{
  PATH=$PATH:$PWD/.cache/conda-tools/bin
  if [[ ! $(command -v rattler-build) || ! $(command -v patchelf) ]]; then
    [[ $(command -v micromamba) ]] || { echo "This needs rattler-build and patchelf on PATH, or micromamba to install them." && exit 1; }
    micromamba create --yes --quiet --prefix "$PWD/.cache/conda-tools" --override-channels --channel conda-forge \
      rattler-build patchelf
  fi
  PARQUETFS_TARBALL=$(packaging/build-tarball.sh)
  PARQUETFS_VERSION=$(build/parquetfs --version | cut -d ' ' -f 2)
  # Packed relocations came with glibc 2.36.
  PARQUETFS_GLIBC=$(objdump -p build/parquetfs | sed -n 's/GLIBC_ABI_DT_RELR/GLIBC_2.36/; s/.*GLIBC_\([0-9]\)/\1/p' | sort -V | tail -n 1)
  export PARQUETFS_TARBALL PARQUETFS_VERSION PARQUETFS_GLIBC
  rm -rf build/conda
  rattler-build build --recipe packaging/conda/recipe.yaml --output-dir build/conda --channel conda-forge
} >&2
realpath -e build/conda/linux-*/parquetfs-*.conda
