#!/usr/bin/env bash
# Installs the Debian 12 packages that parquetfs builds and mounts with. Does nothing when all is there.
#
# usage: packaging/install-deps.sh [--tests] [--debian-peers] [--lint] [--sanitize] [--bench] [--package]     each flag adds the packages for that job
set -euo pipefail

packages=(
  g++ cmake make pkgconf fuse3 libfuse3-dev
  libzstd-dev libsnappy-dev liblz4-dev libbrotli-dev libdeflate-dev zlib1g-dev libxxhash-dev libroaring-dev libabsl-dev tzdata
  libfmt-dev libspdlog-dev libre2-dev libhwy-dev libcli11-dev libcsv-dev nlohmann-json3-dev
  libmurmurhash-dev libutf8proc-dev libflatbuffers-dev flatbuffers-compiler
  libcurl4-openssl-dev libssl-dev libpugixml-dev ca-certificates
)
test_libraries=(ninja-build libgtest-dev libgmock-dev librapidcheck-dev)
programs_tried_on_mounts=(busybox gawk git jq less mawk miller perl ripgrep rsync strace time tree util-linux-extra)
package_checkers=(fish lintian man-db systemd zsh)

for flag in "$@"; do
  case $flag in
    --tests) packages+=("${test_libraries[@]}" "${programs_tried_on_mounts[@]}" bindfs cmark-gfm iproute2 default-jre-headless "${package_checkers[@]}") ;;
    --debian-peers) packages+=(python3-{pytest,numpy,pandas,botocore,cryptography} nginx nodejs) ;;
    --lint) packages+=("${test_libraries[@]}" libbenchmark-dev git clang-format-16 clang-tidy-16 shellcheck) ;;
    --sanitize) packages+=("${test_libraries[@]}" clang-16 libclang-rt-16-dev llvm-16) ;;
    --package) packages+=(dpkg-dev file) ;;
    --bench) packages+=(libbenchmark-dev openjdk-17-jre-headless time) ;;
    *) sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2 ;;
  esac
done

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
