"""The engines that parquetfs is timed against, each in a worker process whose standard output is discarded.

A worker first replies with its version and the forms in which it can run a query. Then, for each line of JSON on its
standard input, it writes the rows to the output named there and replies with the milliseconds that this took.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from workloads import Workload

WORKERS = Path(__file__).parent / "peers"
CHDB = Path(sys.prefix) / "chdb"
COMMANDS: dict[str, list[Path | str]] = {
    "DuckDB": [sys.executable, WORKERS / "worker.py", "DuckDB"],
    "Polars": [sys.executable, WORKERS / "worker.py", "Polars"],
    "ClickHouse": [CHDB / "bin/node", WORKERS / "worker.js", CHDB / "node_modules/chdb"],
}


class Peer:
    def __init__(self, engine: str, tables: Path) -> None:
        """Raises ChildProcessError if the engine does not start."""
        self.name, self.tables = engine, tables
        ours, theirs = os.pipe()
        command = [WORKERS / "confined.sh", *COMMANDS[engine], str(theirs)]
        self.worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pass_fds=[theirs], text=True
        )
        os.close(theirs)
        self.replies = os.fdopen(ours)
        greeting = self.reply()
        self.name, self.forms = f"{engine} {'.'.join(greeting['version'].split('.')[:3])}", greeting["forms"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.communicate()
        self.replies.close()

    def reply(self) -> Any:
        if line := self.replies.readline():
            return json.loads(line)
        raise ChildProcessError(f"{self.name} ended with status {self.worker.wait()}")

    def export(self, workload: Workload, form: str, output: Path = Path("/dev/stdout")) -> float:
        request = {
            "files": workload.files(self.tables),
            "sql": workload.sql,
            "jsonl": workload.is_jsonl,
            "ordered": "LIMIT" in workload.sql and not workload.is_question,
            "form": form,
            "output": str(output),
        }
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        return self.reply()

    def fastest(self, export: Callable[[str], float], runs: int) -> tuple[float, str]:
        """The best time and its form. Long runs are not repeated in a form that has already lost."""
        best = {form: export(form) for form in self.forms}
        for _ in range(runs - 1):
            leader = min(best, key=best.__getitem__)
            for form in self.forms if best[leader] < 200 else [leader]:
                best[form] = min(best[form], export(form))
        return min((time, form) for form, time in best.items())
