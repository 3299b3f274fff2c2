#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them all: the GoogleTest suites, then the tests of the program.
# Without micromamba it runs those that Debian's packages allow, and says what it skipped. With CI=true it stops.
#
# usage: tests/run.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

tests/peers.sh --tests >/dev/null &
packaging/install-deps.sh --tests
peers_status=0
wait $! || peers_status=$?
if ((peers_status == 3)) && [[ ${CI:-} != true ]]; then
  echo "Going on with the peers that Debian has." >&2
  packaging/install-deps.sh --debian-peers
elif ((peers_status != 0)); then
  exit "$peers_status"
fi
packaging/build.sh -DPARQUETFS_TESTS=ON
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 600

# Debian's pytest is older than some of the settings.
((peers_status == 0)) || exec /usr/bin/python3 -m pytest -q -W 'ignore:Unknown config option' "$@"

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
