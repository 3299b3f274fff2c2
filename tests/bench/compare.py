#!/usr/bin/env python3
"""Measures parquetfs against its peers and its targets, prints Markdown, and exits 1 if a target is missed."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import lake
import questions
import reads
import remote
import scaling
import sinks
import speed
import writes
from ours import Parquetfs
from publish import publish_headline, publish_tables
from results import Results
from workloads import BY_NAME

RUNS = 5
# A section that takes workloads has its own by default.
OF_WORKLOADS = [
    speed.speed,
    speed.shapes,
    speed.selective,
    sinks.sinks,
    questions.questions,
    questions.other_questions,
    reads.reread,
    reads.seek,
    reads.head,
    reads.skipping,
    scaling.threads,
]
OTHERS = [scaling.scale, questions.spilling, scaling.idle, scaling.floor, remote.s3, writes.write]
SECTIONS = {section.__name__: section for section in [*OF_WORKLOADS, *OTHERS, lake.lake]}
# The parts of docs/benchmark.md. Each is published whole, from one run.
PARTS = {"results": [name for name in SECTIONS if name != "lake"], "lake": ["lake"]}


def hardware() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    kernel = platform.release().split("-")[0]
    return f"{len(os.sched_getaffinity(0))} cores of {models[0]}, {memory:.0f} GiB, {system}, Linux {kernel}"


def conditions(ours: Parquetfs) -> str:
    return f"Hardware: {hardware()}. Best of {ours.runs}."


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--workloads", nargs="+", choices=BY_NAME, help="in place of each section's own")
    parser.add_argument("--runs", type=int, default=RUNS)
    parser.add_argument("--write-docs", action="store_true", help="update the figures and the chart in docs")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    chosen = {part: [name for name in options.sections if name in names] for part, names in PARTS.items()}
    options.parts = {part: names for part, names in chosen.items() if names}
    is_whole = all(names == PARTS[part] for part, names in options.parts.items())
    if options.write_docs and (options.workloads or options.runs != RUNS or not is_whole):
        parser.error("--write-docs needs the whole benchmark, or `--sections lake`: leave out the other options")
    return options


def measure(ours: Parquetfs, sections: list[str], workloads: list[str] | None) -> Results:
    results = Results()
    results.line(conditions(ours))
    for section in map(SECTIONS.__getitem__, sections):
        if workloads and section in OF_WORKLOADS:
            section(ours, results, [BY_NAME[name] for name in workloads])
        else:
            section(ours, results)
    results.paragraph("### Missed targets")
    results.paragraph("\n".join(f"- {target}" for target in results.missed) or "None of those measured.")
    return results


def headline_of(results: Results) -> list[str]:
    summary = Results()
    summary.table("", "figure", "speed-up", "target")
    for row in results.headline:
        summary.row(*row)
    return summary.lines


def main() -> int:
    options, has_missed = parse_options(), False
    # The lake makes its own tables, each when it first needs it.
    if options.sections != PARTS["lake"]:
        for script in ("make_events.py", "make_shapes.py"):
            subprocess.run([sys.executable, Path(__file__).with_name(script), options.tables], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        ours = Parquetfs(options.program.resolve(), options.tables.resolve(), Path(scratch), options.runs)
        for part, sections in options.parts.items():
            results = measure(ours, sections, options.workloads)
            headline = headline_of(results) if results.headline else []
            if options.write_docs:
                publish_tables(results.lines, part)
                if headline:
                    publish_headline([conditions(ours), *headline], results.speedups)
            has_missed |= bool(results.missed)
    return 1 if has_missed else 0


if __name__ == "__main__":
    sys.exit(main())
