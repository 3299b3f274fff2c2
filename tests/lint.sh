#!/usr/bin/env bash
# Installs the linters and runs them on the C++, the shell scripts and the Python.
#
# usage: tests/lint.sh [FOLDER...]     default: the whole repository
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=/usr/lib/llvm-16/bin:$PATH # The version that CI uses, where it stands beside others.
folders=("${@:-.}")

# The files in the chosen folders whose path matches an expression, committed or not.
files() {
  git ls-files --cached --others --exclude-standard -- "${folders[@]}" | sed -En "\#$1#p"
}

# Most of clang-tidy's time goes on library headers, so a folder's sources are joined into one unit, compiled with the
# flags of the first. The others are then headers to clang-tidy, which is why .clang-tidy must match their paths.
# Warnings other than those about locks are left to the build: joined files would shadow each other's names.
tidy_folder() {
  local sources=("$PWD/$1"/*.cpp)
  local others=("${sources[@]:1}")
  clang-tidy -p build/lint --quiet --extra-arg={-Wno-everything,-Wthread-safety} \
    "${others[@]/#/--extra-arg=-include}" "${sources[0]}"
}
export -f tidy_folder

tests/peers.sh --lint >/dev/null &
packaging/install-deps.sh --lint
# clang-tidy cannot read the headers that g++ precompiles.
cmake -S . -B build/lint -G Ninja -DPARQUETFS_TESTS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DCMAKE_UNITY_BUILD=OFF \
  --log-level=WARNING

failed=()
files '\.(cpp|h)$' | xargs -r clang-format --dry-run --Werror || failed+=(clang-format)
files '\.sh$|^\.ci/run$' | xargs -r shellcheck || failed+=(shellcheck)
files '\.cpp$' | xargs -r dirname | sort -u |
  xargs -r -P "$(nproc)" -I {} bash -c 'tidy_folder {}' || failed+=(clang-tidy)

peers=$(tests/peers.sh --lint)
files '\.py$' | xargs -r "$peers/ruff" check --quiet || failed+=("ruff check")
files '\.py$' | xargs -r "$peers/ruff" format --quiet --diff || failed+=("ruff format")
files '\.py$' | sed '\#^tests/#d' | xargs -r "$peers/mypy" --no-error-summary || failed+=(mypy)

if ((${#failed[@]})); then
  printf 'lint: %s failed\n' "${failed[@]}" >&2
  exit 1
fi
echo "lint: clean"
