#!/usr/bin/env bash
# Installs the dependencies, builds parquetfs, and packs a program that needs only glibc with its manual and licences.
# Prints the path of the .tar.gz, and all else on standard error.
#
# usage: packaging/build-tarball.sh
set -euo pipefail

if (($#)); then
  sed -n 's/^# usage/usage/p' "$0" >&2
  exit 2
fi
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

{
  packaging/build.sh -DPARQUETFS_LINK_SHARED=

  others=$(objdump -p build/parquetfs | awk '$1 == "NEEDED" && $2 !~ /^(ld-linux.*|lib(c|dl|m|pthread|rt))\.so/ { print $2 }')
  if [[ $others ]]; then
    echo "The program would need more than glibc, since this system has no archive of: ${others//$'\n'/ }"
    exit 1
  fi

  name=$(build/parquetfs --version | tr ' ' -)-linux-$(uname -m)
  cmake --install build --prefix "$work/$name" --strip >"$work/installed"
  # The systemd unit names the place where it was installed.
  rm -r "${work:?}/$name/lib"
  licenses=$work/$name/share/licenses/parquetfs
  mapfile -t embedded <build/embedded_files.txt
  libraries=$(packaging/install-deps.sh --notices "$licenses/libraries" "${embedded[@]}")
  cp LICENSE "$licenses"
  cat >"$licenses/NOTICE" <<END
The program is statically linked with these libraries. Their notices and licences are in libraries/.

$libraries

libfuse and libcsv are under the GNU Lesser General Public License. To use another version of either, install it and
build parquetfs from its source.
END
  tar --create --gzip --owner=0 --group=0 --mode=u=rwX,go=rX --sort=name --file "build/$name.tar.gz" -C "$work" "$name"
} >&2
realpath -e "build/$name.tar.gz"
