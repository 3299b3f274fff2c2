#!/usr/bin/env bash
# Installs parquetfs outside the checkout, mounts the sample table, reads it, and removes everything again.
#
# usage: tests/package/try.sh deb                       lintian, then the .deb on this machine; needs root or sudo
# usage: tests/package/try.sh tarball                   the tarball, unpacked in a temporary directory
# usage: tests/package/try.sh conda                     the conda package, in a new environment; needs micromamba
# usage: tests/package/try.sh clone [CMAKE_OPTION...]   a clone of the last commit, built and installed in a prefix
# usage: tests/package/try.sh clean-root [JOB [DEBIAN]] a job in a minimal Debian, as an ordinary user; needs root or
# usage:                                                sudo, and debootstrap
# usage:
# usage: JOB is deb (the default), tarball, readme (the README's two commands, timed), or gcc or clang (a build with
# usage: that compiler, and its GoogleTest and mount tests). DEBIAN is bookworm (the default), trixie, or a directory
# usage: that debootstrap made, which is copied.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")

work=$(mktemp -d)
remove_work=(rm -rf --one-file-system "$work")
trap '"${remove_work[@]}"' EXIT
chmod 755 "$work"
cp -r "$root/packaging/sample/events" "$root/tests/package/mount_and_read.sh" "$work"

usage() {
  sed -n 's/^# usage: \?//p' "$0" >&2
  exit 2
}

try_deb() {
  if [[ $(dpkg-query --show --showformat='${db:Status-Status}' parquetfs 2>&1) == installed ]]; then
    echo "parquetfs is installed, and this test would remove it" >&2
    exit 1
  fi
  "$root/packaging/install-deps.sh" --tests
  local deb
  deb=$("$root/packaging/build-deb.sh")
  lintian --allow-root --fail-on error "$deb"
  trap '"${as_root[@]}" dpkg --purge parquetfs; "${remove_work[@]}"' EXIT
  "${as_root[@]}" dpkg --install "$deb"
  if grep -lF "$root/" /usr/bin/parquetfs /usr/lib/systemd/system/parquetfs@.service; then
    echo "the package names $root" >&2
    exit 1
  fi
  systemd-analyze verify --man=no parquetfs@events.service
  "${as_root[@]}" "$work/mount_and_read.sh" mount -t parquetfs "$work/events"
}

try_tarball() {
  local tarball
  tarball=$("$root/packaging/build-tarball.sh")
  tar -xzf "$tarball" -C "$work"
  "$work/mount_and_read.sh" "$work"/parquetfs-*/bin/parquetfs mount "$work/events"
}

try_conda() {
  "$root/packaging/build-conda.sh"
  micromamba create --yes --quiet --root-prefix "$work/mamba" --prefix "$work/env" --override-channels \
    --channel "$root/build/conda" --channel conda-forge parquetfs
  PATH=$work/env/bin:$PATH "$work/mount_and_read.sh" parquetfs mount "$work/events"
}

try_clone() {
  git clone --quiet "file://$root" "$work/clone"
  "$work/clone/packaging/build.sh" "$@"
  cmake --install "$work/clone/build" --prefix "$work/prefix"
  rm -rf "$work/clone"
  "$work/mount_and_read.sh" "$work/prefix/bin/parquetfs" mount "$work/events"
}

try_clean_root() {
  local job=${1:-deb} release=${2:-bookworm} input mirror debian=$work/debian
  case $job in
    deb | tarball) input=$("$root/packaging/build-$job.sh") ;;
    readme | gcc | clang) input=$work/source.tar && git -C "$root" archive --output "$input" HEAD ;;
    *) usage ;;
  esac
  remove_work=("${as_root[@]}" "${remove_work[@]}")
  if [[ -d $release ]]; then
    "${as_root[@]}" cp -a "$release" "$debian"
  else
    # shellcheck disable=SC2016 # apt expands it.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    "${as_root[@]}" debootstrap --variant=minbase "$release" "$debian" "$mirror"
  fi
  "${as_root[@]}" cp -r "$input" "$work/events" "$work/mount_and_read.sh" "$root/tests/package/in_clean_root.sh" "$debian/srv"
  # The root must be a mount for umount to find its way. All mounts and processes end with these namespaces.
  # shellcheck disable=SC2016 # The inner shell expands it.
  "${as_root[@]}" unshare --mount --pid --fork \
    sh -c 'mount --bind "$0" "$0" && exec chroot "$0" /srv/in_clean_root.sh "$1"' "$debian" "$job"
}

case ${1-} in
  deb) try_deb ;;
  tarball) try_tarball ;;
  conda) try_conda ;;
  clone) try_clone "${@:2}" ;;
  clean-root) try_clean_root "${@:2}" ;;
  *) usage ;;
esac
echo "$*: passed"
