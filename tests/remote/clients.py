"""Runs the clouds' own clients, whose answers ours are held against."""

import json
import subprocess
import sys
from importlib.util import find_spec

from needs import clients_python


def run_client(code, given=None, only_needs=None):
    """Runs Python where the official clients are installed. It has `given`, and prints JSON or nothing.

    `only_needs` names a module of which any version will do, so that Debian's can serve.
    """
    python = sys.executable if only_needs and find_spec(only_needs) else clients_python()
    start = "import json, os, sys\ngiven = json.load(sys.stdin)\n"
    # pyarrow's threads can deadlock with Python's shutdown, after all the work is done.
    end = "\nsys.stdout.flush()\nos._exit(0)\n"
    command = [python, "-c", start + code + end]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, timeout=240, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "null")
