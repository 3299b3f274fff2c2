#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them all: the GoogleTest suites, then the tests of the program.
#
# usage: tests/run.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

tests/peers.sh --tests >/dev/null &
packaging/install-deps.sh --tests
wait $!
CMAKE_GENERATOR=Ninja cmake -S . -B build -DPARQUETFS_TESTS=ON --log-level=WARNING
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 600

# The peers join PATH only now, or CMake would find their libraries instead of Debian's.
peers=$(tests/peers.sh --tests)
PATH=$peers:$PATH
(($# == 0)) || exec pytest -q "$@"

# The tests of remote sources mostly wait for servers, so they run beside the others.
status=0
pytest -q tests/remote >build/remote-tests.log 2>&1 &
pytest -q --ignore tests/remote || status=$?
wait $! || status=$?
cat build/remote-tests.log
exit "$status"
