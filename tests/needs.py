"""What a test needs and the machine lacks. The test skips, or fails if CI=true, and the run ends with a tally.

A test module imports its peers at the top, as usual. One that is not installed is replaced by a placeholder, so the
module still loads, and only the tests that come to use the peer skip.
"""

import builtins
import os
import shutil
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

IS_CI = os.environ.get("CI") == "true"
PYTHON_PEERS = {"deltalake", "duckdb", "numpy", "pandas", "polars", "pyarrow", "pyspark"}
ABSENT_PEERS = set() if IS_CI else {name for name in PYTHON_PEERS if not find_spec(name)}
OWN_FOLDERS = tuple(str(Path(__file__).parents[1] / name) for name in ("tests", "packaging"))
FROM_CONDA = "put micromamba on PATH, so that tests/run.sh can install the peers"
FROM_DEBIAN = "run packaging/install-deps.sh --tests"
AS_ROOT = "be root"


def lack(thing, remedy):
    __tracebackhide__ = True
    reason = f"needs {thing}: {remedy}"
    if IS_CI:
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def need(program):
    """A program of Debian's."""
    __tracebackhide__ = True
    return shutil.which(program) or lack(program, FROM_DEBIAN)


def need_root():
    __tracebackhide__ = True
    if os.geteuid() != 0:
        lack("root", AS_ROOT)


def need_module(name):
    """For a peer that only another process imports."""
    __tracebackhide__ = True
    if name in ABSENT_PEERS:
        lack(name, FROM_CONDA)


def peer_program(name, *places):
    """The first of the places that exists. A relative one is in the environment that tests/peers.sh makes."""
    __tracebackhide__ = True
    paths = (Path(sys.prefix, place) for place in places)
    return next(filter(Path.exists, paths), None) or lack(name, FROM_CONDA)


def clients_python():
    """The Python that has PyIceberg and the clouds' clients."""
    return peer_program("PyIceberg and the clouds' clients", "pyiceberg/bin/python")


class Placeholder:
    """An absent peer, or anything made from one.

    While modules load, it lets them build constants such as `pa.list_(pa.int64())`. In a test, any use of it skips.
    """

    is_loading = True

    def __init__(self, peer):
        self._peer = peer

    def _lack(self, *_):
        __tracebackhide__ = True
        lack(self._peer, FROM_CONDA)

    def _derive(self, *_, **__):
        __tracebackhide__ = True
        return Placeholder(self._peer) if Placeholder.is_loading else self._lack()

    def __getattr__(self, name):
        __tracebackhide__ = True
        # Python and pytest probe every object for such names.
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self._derive()

    def __mro_entries__(self, _):
        return ()

    def __eq__(self, other):
        __tracebackhide__ = True
        return self is other if Placeholder.is_loading else self._lack()

    def __str__(self):
        __tracebackhide__ = True
        return self._peer if Placeholder.is_loading else self._lack()

    __hash__ = object.__hash__
    __call__ = __getitem__ = __and__ = __or__ = __ror__ = __invert__ = __lt__ = __le__ = __gt__ = __ge__ = _derive
    # No answer to these would be true.
    __bool__ = __iter__ = __len__ = _lack


def import_or_placeholder(name, globals=None, *more, real_import=builtins.__import__, **options):
    """Only the project's own files get placeholders: pandas, for one, must learn that there is no pyarrow."""
    peer = name.partition(".")[0]
    if peer == "pandas" and "pyarrow" in ABSENT_PEERS:
        peer = "pyarrow"  # The tests that import pandas have it read and write Parquet.
    if peer in ABSENT_PEERS and str((globals or {}).get("__file__")).startswith(OWN_FOLDERS):
        return Placeholder(peer)
    return real_import(name, globals, *more, **options)


if ABSENT_PEERS:
    builtins.__import__ = import_or_placeholder


def pytest_collection_finish():
    Placeholder.is_loading = False


def pytest_terminal_summary(terminalreporter):
    """A test counts once, for the first thing that it lacked."""
    by_remedy = {}
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        thing, _, remedy = reason.partition(": ") if reason.startswith("needs ") else (reason, "", "")
        if report.when == "collect":
            thing += f", for the whole of {report.nodeid}"
        by_remedy.setdefault(remedy, Counter())[thing] += 1
    if by_remedy:
        terminalreporter.section("skipped tests")
    for remedy, things in sorted(by_remedy.items(), key=lambda item: -item[1].total()):
        terminalreporter.line(f"To run them, {remedy}:" if remedy else "For other reasons:")
        for thing, count in things.most_common():
            terminalreporter.line(f"{count:7}  {thing}")
