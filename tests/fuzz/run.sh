#!/usr/bin/env bash
# Builds the fuzzers with ASan and UBSan and runs them side by side, under nice. Exits 1 if any found something.
#
# usage: tests/fuzz/run.sh [SECONDS [TARGET...]]     default: 600 seconds of CPU for each target
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=/usr/lib/llvm-16/bin:$PATH # The version that CI uses, where it stands beside others.
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/data/fuzz)
out=build/fuzz

cpu_seconds() { awk '$1 == "cpu" { sum += $2 + $3 } END { print int(sum) }' "$out/$1.log"; }

# libFuzzer ends at a finding, so it is started again, on the corpus so far, until the time is up.
# Its own limits go by the clock, which says little on a busy machine. The kernel's limit on CPU ends it instead.
# Its entropic schedule would take four fifths of the time on targets that reach this much code.
fuzz() {
  local left longest=8192 TIMEFORMAT='cpu %U %S'
  [[ $1 =~ ^(delta|iceberg|avro|deletion_vector)$ ]] && longest=49152
  mkdir -p "$out/found/$1" "$out/tmp"
  while left=$((seconds - $(cpu_seconds "$1"))) && ((left > 0)); do
    time PARQUETFS_FUZZ=$1 TMPDIR=$out/tmp nice -n 19 prlimit --cpu="$left:unlimited" "$out/tests/fuzzer" "$out/corpus/$1" \
      -dict="$out/corpus/$1.dict" -artifact_prefix="$out/found/$1/" -max_len="$longest" -entropic=0 \
      -timeout=300 -report_slow_units=300 -rss_limit_mb=2048 -print_final_stats=1 -close_fd_mask=2 || true
  done
}

report() {
  awk -v target="$1" -v cpu="$(cpu_seconds "$1")" '
    $1 == "stat::number_of_executed_units:" { runs += $2 }
    $3 == "cov:" && $4 > edges { edges = $4 }
    END { printf "%-15s %9d executions %6d edges %5.0f s of CPU\n", target, runs, edges, cpu; exit runs == 0 }
  ' "$out/$1.log"
}

packaging/install-deps.sh --tests --sanitize
cmake -S . -B "$out" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Sanitized \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link" \
  -DPARQUETFS_TESTS=ON -DPARQUETFS_SANITIZE=address,undefined
cmake --build "$out" --target fuzzer --parallel "$(nproc)"
PYTHONPATH=tests:tests/interop:tests/lakehouse "$(tests/peers.sh --tests)/python" tests/fuzz/seeds.py "$out/corpus" "${targets[@]}"

for target in "${targets[@]}"; do
  fuzz "$target" &>"$out/$target.log" &
done
wait
for target in "${targets[@]}"; do report "$target"; done
! find "$out/found" -type f | grep .
