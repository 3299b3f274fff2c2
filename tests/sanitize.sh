#!/usr/bin/env bash
# Runs the GoogleTest suites under sanitizers: all of them under ASan and UBSan, or the concurrent ones under TSan.
#
# usage: tests/sanitize.sh address|thread
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
  address) sanitizers=address,undefined suites=(base value io parquet table scan exec format stream views fs replay) ;;
  thread) sanitizers=thread suites=(base io table exec stream views) ;;
  *) sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2 ;;
esac
suites=("${suites[@]/%/_test}")

packaging/install-deps.sh --sanitize
# Optimising instrumented code takes far longer than these tests run.
cmake -S . -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-16 -DCMAKE_BUILD_TYPE=Sanitized \
  -DCMAKE_CXX_FLAGS="-O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS" \
  -DCMAKE_UNITY_BUILD=ON -DPARQUETFS_TESTS=ON -DPARQUETFS_SANITIZE="$sanitizers"
cmake --build "build/$1" --parallel "$(nproc)" --target "${suites[@]}"
UBSAN_OPTIONS=print_stacktrace=1 ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error --timeout 600 --tests-regex "^($(IFS='|' && echo "${suites[*]}"))$"
