#!/usr/bin/env bash
# Installs the dependencies, builds parquetfs, mounts a table and reads it with everyday programs.
#
# usage: packaging/demo.sh [SOURCE]     a Parquet file or a table's directory; default: the sample table
set -euo pipefail

if (($# > 1)) || [[ ${1-} == -* ]]; then
  sed -n 's/^# usage/usage/p' "$0" >&2
  exit 2
fi
root=$(realpath "$(dirname "$0")/..")
program=$root/build/parquetfs
source=$(realpath -e "${1:-$root/packaging/sample/events}")

"$root/packaging/build.sh"

work=$(mktemp -d)
mkdir "$work/table"
trap 'rmdir "$work/table" "$work"' EXIT
"$program" mount "$source" "$work/table"
trap '"$program" unmount "$work/table" && rmdir "$work/table" "$work" || exit 1' EXIT

show() {
  printf '\n$ %s\n' "$1"
  (cd "$work" && bash -c "$1")
}

printf '\n$ parquetfs mount %q table\n' "$source"
show 'ls -Ap table | head -n 40 | paste -sd " " | fold -sw 100'
if (($# == 0)); then
  show 'head -n 4 table/@all.csv'
  show 'head -n 4 table/country=IE/amount.csv'
  show 'cat table/event_date=2026-10-01/amount~gt~995/user_id,amount,tags.jsonl'
  show 'sort table/device.txt | uniq -c'
  show 'cat table/device,@count,amount~sum.table'
  show 'cat table/country=IE/.meta/count'
  show 'cat table/event_date=2026-10-01/country=IE/amount.meta'
elif [[ -e $work/table/@all.csv ]]; then
  show 'cat table/.meta/schema.txt'
  show 'cat table/.meta/count'
  show 'head -n 4 table/@all.csv'
  show 'cat table/@tail~2/@all.jsonl'
  show 'cat table/@help.txt'
fi
printf '\nThe demo unmounts as it ends. To look around yourself:\n  mkdir table && %q mount %q table\n' "$program" "$source"
