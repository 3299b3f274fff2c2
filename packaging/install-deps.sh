#!/usr/bin/env bash
# Installs the packages that parquetfs builds and mounts with, on Debian 12 or 13. Does nothing when all is there.
# No other script knows Debian's packages. On a system without apt this lists them, and leaves them to you.
#
# usage: packaging/install-deps.sh [--tests] [--debian-peers] [--lint] [--sanitize] [--bench] [--package]     each flag adds the packages for that job
# usage: packaging/install-deps.sh --notices DIRECTORY FILE_NAME...     copies the licences of the packages that hold those files, and lists them
set -euo pipefail

if [[ ${1-} == --notices ]] && (($# > 2)); then
  directory=$2 names=("${@:3}")
  owners=$(dpkg-query --search "${names[@]/#/*/}" | sed 's/[:,].*//' | sort -u)
  for package in $owners; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$directory/$package"
    dpkg-query --show --showformat='  ${Package}, from ${source:Package} ${source:Version}\n' "$package"
  done
  # Debian's notices refer to these by name.
  install -D -m 644 -t "$directory/common-licenses" /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1}
  exit
fi

packages=(
  g++ cmake make ninja-build pkgconf fuse3 libfuse3-dev
  libzstd-dev libsnappy-dev liblz4-dev libbrotli-dev libdeflate-dev zlib1g-dev libxxhash-dev libabsl-dev tzdata
  libfmt-dev libspdlog-dev libre2-dev libhwy-dev libcli11-dev libcsv-dev nlohmann-json3-dev
  libmurmurhash-dev libutf8proc-dev libflatbuffers-dev flatbuffers-compiler
  libcurl4-openssl-dev libssl-dev libpugixml-dev ca-certificates
)
test_libraries=(libgtest-dev libgmock-dev librapidcheck-dev libroaring-dev)
programs_tried_on_mounts=(busybox gawk git jq less mawk miller perl ripgrep rsync strace time tree util-linux-extra)
package_checkers=(fish lintian man-db systemd zsh)
# Debian 12's default Clang is too old for its C++ library.
llvm=
[[ $(cat /etc/debian_version 2>&1) != 12* ]] || llvm=-16

for flag in "$@"; do
  case $flag in
    --tests) packages+=("${test_libraries[@]}" "${programs_tried_on_mounts[@]}" bindfs cmark-gfm iproute2 default-jre-headless "${package_checkers[@]}") ;;
    --debian-peers) packages+=(python3-{pytest,numpy,pandas,botocore,cryptography} nodejs) ;;
    --lint) packages+=("${test_libraries[@]}" libbenchmark-dev git "clang-format$llvm" "clang-tidy$llvm" shellcheck) ;;
    --sanitize) packages+=("${test_libraries[@]}" "clang$llvm" "libclang-rt$llvm-dev" "llvm$llvm") ;;
    --package) packages+=(dpkg-dev file) ;;
    --bench) packages+=(libbenchmark-dev default-jre-headless time) ;;
    *) sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2 ;;
  esac
done

if [[ ! $(command -v apt-get) ]]; then
  echo "This system has no apt. Install what it has in place of these Debian packages: ${packages[*]}" >&2
  exit 0
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")

# A root that was never booted lacks this link, and fusermount3 then lets an ordinary user mount but not unmount.
[[ -e /etc/mtab || -L /etc/mtab ]] || "${as_root[@]}" ln -s ../proc/self/mounts /etc/mtab

installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
mapfile -t missing < <(printf '%s\n' "${packages[@]}" | sort -u | grep -vxF "$installed")
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
