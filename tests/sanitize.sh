#!/usr/bin/env bash
# Runs tests under sanitizers.
#
# usage: tests/sanitize.sh address                       the GoogleTest suites, under ASan and UBSan
#        tests/sanitize.sh thread                        the suites that use threads, under TSan
#        tests/sanitize.sh program [PYTEST_ARGUMENT...]  the mount, remote and lakehouse tests, against ASan and UBSan
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=/usr/lib/llvm-16/bin:$PATH # The version that CI uses, where it stands beside others.

# Optimising instrumented code takes far longer than the suites run. The program's tests read large tables.
mode=${1:-} optimise=-O0 sanitizers=address,undefined
case $mode in
  address) suites=(base value json io parquet table scan exec import format stream views fs replay) ;;
  thread) sanitizers=thread suites=(base io parquet table scan exec import stream views) ;;
  program) optimise=-O1 ;;
  *) sed -n 's/^# \(usage:\|      \)/\1/p' "$0" >&2 && exit 2 ;;
esac
shift

packaging/install-deps.sh --sanitize
cmake -S . -B "build/$mode" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Sanitized \
  -DCMAKE_CXX_FLAGS="$optimise -gline-tables-only -D_GLIBCXX_ASSERTIONS" \
  -DPARQUETFS_TESTS=ON -DPARQUETFS_SANITIZE="$sanitizers"
export UBSAN_OPTIONS=print_stacktrace=1

if [[ $mode == program ]]; then
  packaging/install-deps.sh --tests
  cmake --build "build/$mode" --parallel "$(nproc)" --target parquetfs
  peers=$(tests/peers.sh --tests)
  PARQUETFS=build/$mode/parquetfs PATH=$peers:$PATH exec pytest -q tests/mount tests/remote tests/lakehouse "$@"
fi

suites=("${suites[@]/%/_test}")
cmake --build "build/$mode" --parallel "$(nproc)" --target "${suites[@]}"
ctest --test-dir "build/$mode" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 600 \
  --tests-regex "^($(IFS='|' && echo "${suites[*]}"))$"
