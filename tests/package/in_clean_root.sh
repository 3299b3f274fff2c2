#!/usr/bin/env bash
# The part of `try.sh clean-root JOB` that runs inside the root, where /srv holds the job's input and the sample table.
set -euo pipefail
export LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive

install_packages() { apt-get install -y -qq --no-install-recommends "$@"; }
as_reader() { runuser -u reader -- env -i PATH=/usr/bin HOME=/home/reader LANG=C.UTF-8 "$@"; }

try_deb() {
  install_packages /srv/parquetfs_*.deb
  as_reader /srv/mount_and_read.sh parquetfs mount /srv/events

  install -d -o reader /mnt/events
  echo '/srv/events /mnt/events parquetfs user,noauto 0 0' >>/etc/fstab
  as_reader mount /mnt/events
  as_reader grep -x 343 /mnt/events/country=IE/.meta/count
  as_reader umount /mnt/events

  # Each of these is needed only at run time.
  ldconfig --print-cache | grep -F libcurl.so.4
  ls /etc/ssl/certs/ca-certificates.crt /usr/share/zoneinfo/Europe/Dublin
}

try_tarball() {
  as_reader tar -xzf /srv/parquetfs-*.tar.gz --strip-components 1
  as_reader bin/parquetfs cat /srv/events country=IE/.meta/count | grep -x 343
  install_packages fuse3
  ln -sf ../proc/self/mounts /etc/mtab
  as_reader /srv/mount_and_read.sh bin/parquetfs mount /srv/events
}

unpack_source() {
  install_packages sudo
  echo 'reader ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/reader
  as_reader mkdir parquetfs
  cd parquetfs
  as_reader tar -xf /srv/source.tar
}

try_readme() {
  unpack_source
  for command in packaging/demo.sh tests/run.sh; do
    TIMEFORMAT="$command took %0R s"
    time as_reader "$command"
  done
}

try_compiler() {
  unpack_source
  as_reader packaging/install-deps.sh --tests --debian-peers "${@:2}"
  as_reader cmake -S . -B build -G Ninja -DCMAKE_CXX_COMPILER="$1" -DPARQUETFS_WERROR=ON
  as_reader tests/run.sh tests/mount
  as_reader /srv/mount_and_read.sh build/parquetfs mount /srv/events
}

# As a running Debian has them.
mount -t proc proc /proc
mount -t sysfs -o ro sysfs /sys
mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
[[ -e /dev/fuse ]] || mknod -m 666 /dev/fuse c 10 229
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts

apt-get update -qq
chmod -R a+rX /srv
useradd --create-home reader
cd /home/reader
case $1 in
  gcc) try_compiler g++ ;;
  clang) try_compiler clang++ --sanitize ;;
  *) "try_$1" ;;
esac
