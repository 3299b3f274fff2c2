#!/usr/bin/env bash
# Installs from conda-forge the programs that parquetfs is tested against, and prints the folder that holds them.
# ClickHouse (as chdb) and Azurite come from npm. They go to .cache/peers, or to $PARQUETFS_PEERS.
# Does nothing more when they are all there. Exits with status 3 if some are not, and there is no micromamba.
#
# usage: tests/peers.sh [--tests] [--lint] [--bench]     each flag adds the packages for that job
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
prefix=$(realpath -m "${PARQUETFS_PEERS:-$root/.cache/peers}")
packages=(python)
with_chdb=false
with_pyiceberg=false
with_servers=false
for flag in "$@"; do
  case $flag in
    --tests) packages+=(pytest numpy pandas pyarrow python-duckdb duckdb-cli polars deltalake pyspark minio-server) && with_pyiceberg=true with_servers=true ;;
    --lint) packages+=(ruff mypy) ;;
    --bench) packages+=(pyspark numpy pyarrow python-duckdb polars deltalake minio-server) && with_chdb=true with_pyiceberg=true ;;
    *) sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2 ;;
  esac
done

# Callers start this in the background to overlap the download with a build; a second call waits for the first.
mkdir -p "$root/.cache"
exec {lock}>"$root/.cache/peers.lock"
flock "$lock"

install_in() {
  local folder=$1 package action=create missing=()
  for package in "${@:2}"; do
    [[ $(compgen -G "$folder/conda-meta/$package-[0-9]*.json") ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if [[ ! $(command -v micromamba) ]]; then
    echo "micromamba is needed to install ${missing[*]}." >&2
    echo "It is one file to put on PATH: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 3
  fi
  echo "Installing ${missing[*]} in $folder" >&2
  [[ ! -d $folder/conda-meta ]] || action=install
  micromamba "$action" --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${missing[@]}" >&2
}

install_in "$prefix" "${packages[@]}"

# PyIceberg is built for another Python than deltalake is, so the tests run it and the clouds' clients as programs.
if $with_pyiceberg; then
  install_in "$prefix/pyiceberg" pyiceberg pyarrow sqlalchemy boto3 azure-storage-blob google-cloud-storage huggingface_hub
fi

# Each has a Node of its own, whose libraries then cannot hold back the other peers' versions.
install_from_npm() {
  [[ -d $prefix/$1/node_modules/$1 ]] && return
  echo "Installing $1 in $prefix/$1" >&2
  install_in "$prefix/$1" nodejs &&
    PATH=$prefix/$1/bin:$PATH npm install --prefix "$prefix/$1" --ignore-scripts --no-audit --no-fund "$1" >&2
}

if $with_servers; then
  install_in "$prefix/servers" seaweedfs nginx moto flask flask-cors
  install_from_npm azurite
fi
if $with_chdb; then
  install_from_npm chdb || echo "chdb could not be installed, so the benchmark will lack ClickHouse." >&2
fi
echo "$prefix/bin"
