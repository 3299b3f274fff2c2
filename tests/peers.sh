#!/usr/bin/env bash
# Installs from conda-forge the programs that parquetfs is tested against, and prints the folder that holds them.
# ClickHouse comes from npm, as chdb. They go to .cache/peers, or to $PARQUETFS_PEERS.
# Does nothing more when they are all there.
#
# usage: tests/peers.sh [--tests] [--lint] [--bench]     each flag adds the packages for that job
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
prefix=$(realpath -m "${PARQUETFS_PEERS:-$root/.cache/peers}")
packages=(python)
with_chdb=false
with_pyiceberg=false
for flag in "$@"; do
  case $flag in
    --tests) packages+=(pytest numpy pandas pyarrow python-duckdb duckdb-cli polars deltalake pyspark minio-server) && with_pyiceberg=true ;;
    --lint) packages+=(ruff mypy) ;;
    --bench) packages+=(pyspark numpy pyarrow python-duckdb polars deltalake minio-server) && with_chdb=true with_pyiceberg=true ;;
    *) sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2 ;;
  esac
done

# Callers start this in the background to overlap the download with a build; a second call waits for the first.
mkdir -p "$root/.cache"
exec {lock}>"$root/.cache/peers.lock"
flock "$lock"

missing=()
for package in "${packages[@]}"; do
  [[ $(compgen -G "$prefix/conda-meta/$package-[0-9]*.json") ]] || missing+=("$package")
done

if ((${#missing[@]})); then
  if [[ ! $(command -v micromamba) ]]; then
    echo "micromamba is needed to install ${missing[*]}." >&2
    echo "It is one file to put on PATH: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  echo "Installing ${missing[*]} in $prefix" >&2
  [[ -d $prefix/conda-meta ]] && action=install || action=create
  micromamba "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${missing[@]}" >&2
fi

# PyIceberg is built for another Python than deltalake is, so the tests run it as a program of its own.
pyiceberg=$prefix/pyiceberg
if $with_pyiceberg && [[ ! $(compgen -G "$pyiceberg/conda-meta/pyiceberg-[0-9]*.json") ]]; then
  echo "Installing pyiceberg in $pyiceberg" >&2
  micromamba create --yes --quiet --prefix "$pyiceberg" --override-channels --channel conda-forge \
    pyiceberg pyarrow sqlalchemy >&2
fi

# Node has an environment of its own, so that its libraries cannot hold back the other peers' versions.
chdb=$prefix/chdb
if $with_chdb && [[ ! -d $chdb/node_modules/chdb ]]; then
  echo "Installing chdb in $chdb" >&2
  {
    micromamba create --yes --quiet --prefix "$chdb" --override-channels --channel conda-forge nodejs &&
      PATH=$chdb/bin:$PATH npm install --prefix "$chdb" --ignore-scripts --no-audit --no-fund chdb
  } >&2 || echo "chdb could not be installed, so the benchmark will lack ClickHouse." >&2
fi
echo "$prefix/bin"
