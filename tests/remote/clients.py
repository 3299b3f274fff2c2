"""Runs the clouds' own clients, whose answers ours are held against."""

import json
import subprocess
import sys
from importlib.metadata import distributions

from needs import clients_python
from packaging.requirements import Requirement

# Old ones ignore AWS_ENDPOINT_URL, and would go past the stand-in.
RECENT_BOTOCORE = "botocore>=1.37"


def is_installed(requirement):
    wanted = Requirement(requirement)
    return any(found.version in wanted.specifier for found in distributions(name=wanted.name))


def run_client(code, given=None, only_needs=None):
    """Runs Python where the official clients are installed. It has `given`, and prints JSON or nothing.

    `only_needs` is a requirement as pip spells it. Where this Python meets it, as Debian's may, it runs the code.
    """
    python = sys.executable if only_needs and is_installed(only_needs) else clients_python()
    start = "import json, os, sys\ngiven = json.load(sys.stdin)\n"
    # pyarrow's threads can deadlock with Python's shutdown, after all the work is done.
    end = "\nsys.stdout.flush()\nos._exit(0)\n"
    command = [python, "-c", start + code + end]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, timeout=240, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "null")
