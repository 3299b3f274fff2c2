"""Runs the cases that come with the public test files.

A file of cases has one JSON object to a line. A case has a `name`, a `source` relative to that file, a `path`, perhaps
`options`, and one of: `expect`, the exact output; `lines`, its lines in any order; `error`, words of the message, in
any letter case, that must come with status 1. A case of writing has an `input`, `args`, a `view` and `expect`.
"""

import json


def read_cases(file):
    cases = [json.loads(line) for line in file.read_bytes().splitlines() if line]
    assert cases, f"{file} has no cases"
    return cases


def is_as_expected(case, done):
    (kind,) = case.keys() & {"expect", "lines", "error"}
    if kind == "error":
        message = done.stderr.decode(errors="replace").lower()
        return done.returncode == 1 and all(word.lower() in message for word in case["error"])
    output = done.stdout.decode(errors="replace")
    if kind == "lines":
        return done.returncode == 0 and sorted(output.split("\n")) == sorted([*case["lines"], ""])
    return done.returncode == 0 and output == case["expect"]


def describe(case, done):
    return f"{case['name']}: {done.args[1:]}: status {done.returncode}, {done.stdout[:200]}, {done.stderr[:200]}"


def failed_reads(parquetfs, file, sources=None):
    """A line for each case that fails. `sources` is another folder or a URL that holds the sources."""
    failed = []
    for case in read_cases(file):
        source = f"{sources or file.parent}/{case['source']}"
        done = parquetfs.run("cat", source, case["path"], *case.get("options", []), timeout=30)
        if not is_as_expected(case, done):
            failed.append(describe(case, done))
    return failed


def failed_writes(parquetfs, file, scratch):
    failed = []
    for number, case in enumerate(read_cases(file)):
        written = scratch / f"{number}.parquet"
        done = parquetfs.run("write", file.parent / case["input"], written, *case["args"])
        if done.returncode != 0 or not is_as_expected(case, done := parquetfs.run("cat", written, case["view"])):
            failed.append(describe(case, done))
    return failed
