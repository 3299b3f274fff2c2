"""Runs a Unix pipeline, or a grouping, over the shards of a table, on Spark's executors.

    spark-submit parquetfs_spark.py /data/events country=IE/user_id.txt 'sort -u' --shards 64
    spark-submit parquetfs_spark.py /data/events country,amount~sum.csv --shards 64

Each task runs `parquetfs cat SOURCE @shard~K~N/PATH | PIPELINE`. The outputs are printed in order, or saved.
If PATH groups rows, each task aggregates its shard, and the driver combines their groups into one result.
"""

import argparse
import csv
import io
import json
import math
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from pyspark import SparkContext

MESSAGE_BYTES = 4096

# Fails on any stage's failure. Status 141 is a stage that was stopped because the next, such as `head`, had read
# enough. `pipefail` alone would report that too, and could hide a real failure behind it.
SHELL_RULES = """\
check_stages() { local s; for s; do ((s == 0 || s == 141)) || exit "$s"; done; had_enough=true; }; \
or_nothing() { "$@" || return "$(($? == 1 ? 0 : $?))"; }; \
had_enough=false; set -o pipefail -o errtrace; \
trap 'check_stages "${PIPESTATUS[@]}"' ERR; \
trap '(($? == 141)) && "$had_enough" && exit 0' EXIT; \
"""

# As much of the grammar of a path as tells a column, with its functions, from what follows it.
WORD = r"(?:(?!!=)[^~=<>])+"
AGGREGATE = r"count|nulls|distinct|sum|mean|min|max|median|stddev|first|last|p\d+(?:\.\d+)?"
FUNCTION = r"year|quarter|month|week|day|hour|minute|second|weekday|lower|upper|length"
OPERATION = re.compile(rf"~({AGGREGATE}|{FUNCTION}|(?:tz|bin|as)~{WORD}|cast~{WORD}(?:~\d+){{0,2}})(?=$|[~=<>]|!=)")
SUFFIX = re.compile(r"(\.meta\.json|\.\w+)$")

# What each aggregate of a shard is combined by. A mean is made of a sum and a count.
COMBINED_BY = {
    "@count": "sum",
    "count": "sum",
    "nulls": "sum",
    "sum": "sum",
    "min": "min",
    "max": "max",
    "first": "first",
    "last": "last",
}
ROW_STEPS = ("@explode", "@join", "@drop")
SPELLING_STEPS = ("@null", "@excel")
WHOLE_TABLE_STEPS = ("@by", "@sort", "@unique", "@head", "@tail", "@sample", "@shard")

Expression = tuple[str, ...]  # A column as typed, then each of its operations: ("ts", "tz~UTC", "day").
ALL: Expression = ("@all",)
COUNT: Expression = ("@count",)


class JobError(Exception):
    """A failure whose message says it all."""


def output_of(command: Sequence[str | Path]) -> bytes:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode != 0:
        raise JobError(done.stderr.decode(errors="replace").strip() or f"parquetfs: status {done.returncode}")
    return done.stdout


def numbered(names: Iterable[Expression]) -> str:
    """A last name that calls the columns c0, c1 and so on."""
    return ",".join(f"{'~'.join(name)}~as~c{number}" for number, name in enumerate(names))


def first_word(step: str) -> str:
    return step.partition("~")[0]


@dataclass(frozen=True)
class View:
    """What `parquetfs cat` prints: `name`, after the `steps` of a path."""

    source: str
    steps: tuple[str, ...]
    name: str
    options: tuple[str, ...] = ()
    program: str = "parquetfs"

    def command(self, verb: str, *names: str) -> list[str]:
        return [self.program, verb, *self.options, "--", self.source, "/".join([*self.steps, *names])]

    def ask(self, verb: str, *names: str) -> bytes:
        return output_of(self.command(verb, *names))

    def split(self) -> tuple["View", tuple[str, ...]]:
        """The steps that a scan takes, and those after them. Between the two, a shard reads only its own rows."""
        end = next((i for i, step in enumerate(self.steps) if first_word(step) in (*ROW_STEPS, "@by")), len(self.steps))
        return replace(self, steps=self.steps[:end]), self.steps[end:]

    def shard(self, number: int, shards: int) -> "View":
        scanned, later = self.split()
        return replace(self, steps=(*scanned.steps, f"@shard~{number}~{shards}", *later))

    def types(self, names: Sequence[Expression]) -> dict[Expression, str]:
        """As the second line of a table for people has them. No row is read."""
        if not names:
            return {}
        lines = self.ask("cat", "@head~0", numbered(names) + ".table").decode(errors="replace").splitlines()
        return dict(zip(names, re.split(r"\s{2,}", lines[1].strip()), strict=True))

    def has_versions(self) -> bool:
        return b"current.json" in self.ask("ls", ".meta").splitlines()

    @property
    def shown_source(self) -> str:
        """A URL's query may be a signature."""
        return self.source.partition("?")[0] if self.source.startswith(("http://", "https://")) else self.source

    def pinned(self) -> "View":
        """Of a Delta or Iceberg table: the same view, which later commits do not change."""
        try:
            current = json.loads(replace(self, steps=()).ask("cat", ".meta", "current.json"))
        except JobError as error:
            raise JobError(f"{self.shown_source}: SOURCE must be the Delta or Iceberg table itself: {error}") from error
        if "metadata_file" in current:
            return replace(self, source=current["metadata_file"])
        if self.steps and self.steps[0].startswith(("@version~", "@asof~")):
            return self
        if self.steps and (back := re.fullmatch(r"@back~(\d+)", self.steps[0])):
            return replace(self, steps=(f"@version~{current['version'] - int(back[1])}", *self.steps[1:]))
        return replace(self, steps=(f"@version~{current['version']}", *self.steps))

    def extent(self) -> tuple[int, int]:
        """How many files and rows are dealt to the shards, by the footers alone."""
        report = json.loads(self.split()[0].ask("cat", "@head~0", "@row.meta.json"))
        return report["files"]["read"], report["rows_total"]


def parse_expression(text: str) -> tuple[Expression, str]:
    """The expression that the text starts with, and the rest."""
    column = re.match(WORD, text)
    parts, end = ([column[0]], column.end()) if column else ([""], 0)
    while operation := OPERATION.match(text, end):
        parts.append(operation[1])
        end = operation.end()
    return tuple(parts), text[end:]


def without_names(expression: Expression) -> Expression:
    return (expression[0], *(part for part in expression[1:] if first_word(part) != "as"))


def aggregate_in(expression: Expression) -> Expression:
    """The expression as far as its aggregate. Empty if it has none."""
    ends = [i + 1 for i, part in enumerate(expression) if re.fullmatch(AGGREGATE if i > 0 else "@count", part)]
    return expression[: ends[0]] if ends else ()


def label_of(expression: Expression) -> str:
    """The name by which a later step may call it, in lower case."""
    label = "count" if expression[:1] == COUNT else expression[0]
    for part in expression[1:]:
        word, _, argument = part.partition("~")
        if word == "as":
            label = argument
        elif word not in ("tz", "cast"):
            label += "_" + part.replace("~", "_")
    return unquote(label).lower()


@dataclass(frozen=True)
class LaterStep:
    """A step that follows a grouping. Each of its items is a column and the rest, such as `~desc` or `~gt~5`."""

    start: str
    separator: str = ""
    items: Sequence[tuple[Expression, str]] = ()


def parse_step(step: str) -> LaterStep:
    word = first_word(step)
    if word in ("@head", "@tail"):
        return LaterStep(step)
    if word == "@sort":
        return LaterStep("@sort~", ",", [parse_expression(key) for key in step.partition("~")[2].split(",")])
    if word in (*ROW_STEPS, *WHOLE_TABLE_STEPS):
        raise JobError(f"{step}: only filters, @sort, @head and @tail can follow a grouping here")
    return LaterStep("", "~or~", [parse_expression(comparison) for comparison in step.split("~or~")])


def split_name(name: str) -> tuple[str, str]:
    """A last name's columns, and its format."""
    suffix = SUFFIX.search(name)
    return (name[: suffix.start()], suffix[0]) if suffix else (name, "")


def escape(text: str) -> str:
    return re.sub(r"[~.]", lambda mark: f"%{ord(mark[0]):X}", quote(text, safe="", errors="surrogateescape"))


def is_grouped(view: View) -> bool:
    """Whether the path groups rows. Refuses one whose shards would not add up to it."""
    for step in view.steps:
        if first_word(step) == "@by":
            return True
        if first_word(step) in WHOLE_TABLE_STEPS:
            raise JobError(f"{step}: it needs the whole table, and each task has only a shard of it")
    return any(aggregate_in(parse_expression(name)[0]) for name in split_name(view.name)[0].split(","))


def parts_of_mean(mean: Expression) -> list[Expression]:
    return [(*mean[:-1], "sum"), (*mean[:-1], "count")]


def mean_text(total: str, count: str, is_float: bool) -> str:
    if not total or (is_float and not math.isfinite(float(total))):
        return total
    mean = Fraction(float(total) if is_float else total) / int(count)
    if platform.machine() == "x86_64":  # There parquetfs divides in a long double of 64 bits, and so rounds twice.
        unit = Fraction(2) ** (math.frexp(mean)[1] - 64)
        mean = round(mean / unit) * unit
    return repr(float(mean))


def local_options(words: Sequence[str]) -> dict[str, list[str]]:
    """The options that are not about the source, and so hold for the shards' groups too."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--with", "--memory", "--threads", "--temp-dir"):
        parser.add_argument(name, dest=name, action="append", default=[])
    return vars(parser.parse_known_args(words)[0])


class Grouping:
    """A path that groups rows, taken apart. Making one reads footers alone, and refuses what cannot be combined.

    Each shard gives a Parquet file of its groups, with the columns c0, c1 and so on: the keys, and then aggregates that
    can be combined. parquetfs groups those files once more. It has no division, so the means are worked out here, into
    a second file with the same rows. The rest of the path runs over the two, laid side by side by `@by~@row`.
    """

    def __init__(self, view: View) -> None:
        stem, self.suffix = split_name(view.name)
        if self.suffix.startswith(".meta"):
            raise JobError(f"{view.name}: a report on a grouping cannot be combined from shards")
        steps = [step for step in view.steps if first_word(step) not in SPELLING_STEPS]
        start = next((i for i, step in enumerate(steps) if first_word(step) == "@by"), len(steps))
        self.rows = replace(view, steps=tuple(steps[:start]))
        self.later = [parse_step(step) for step in steps[start + 1 :]]
        self.spelling = [step for step in view.steps if first_word(step) in SPELLING_STEPS]
        self.rows.ask("ls", "@head~0", *steps[start:], view.name)
        header = self.rows.ask("cat", "@head~0", *steps[start:], stem + ".csv").decode(errors="surrogateescape")
        self.header = next(csv.reader(io.StringIO(header, newline="")))

        self.shown = [parse_expression(name)[0] for name in stem.split(",")]
        if start < len(steps):
            keys = [parse_expression(key)[0] for key in steps[start].partition("~")[2].split(",")]
            self.shown = [one for name in self.shown for one in ([*keys, COUNT] if name == ALL else [name])]
        else:
            keys = [name for name in self.shown if not aggregate_in(name)]
        if ALL in keys:
            raise JobError("@all: name the columns to group by")
        self.choose_columns(keys, [*(name for step in self.later for name, _ in step.items), *self.shown])
        self.finish(dict.fromkeys([*self.columns, *self.means], ""))  # So that it refuses before any task runs.

    def choose_columns(self, keys: list[Expression], used: list[Expression]) -> None:
        self.keys = list(dict.fromkeys(map(without_names, keys)))
        wanted = list(dict.fromkeys(filter(None, (aggregate_in(without_names(name)) for name in [COUNT, *used]))))
        named = [*wanted, *(name for name in used if name != without_names(name)), *keys]
        self.by_label = {label_of(name): without_names(name) for name in named}
        self.means = [name for name in wanted if name[-1] == "mean"]
        aggregates = [part for name in wanted for part in (parts_of_mean(name) if name in self.means else [name])]
        for name in aggregates:
            if name[-1] not in COMBINED_BY:
                raise JobError(f"{'~'.join(name)}: '{name[-1]}' cannot be combined exactly from shards")

        self.types = self.rows.types([*self.keys, *aggregates])
        for name, kind in self.types.items():
            if kind == "variant":
                raise JobError(f"{'~'.join(name)}: a variant cannot be combined from shards; give it a type with cast")
        # A partition column prints as its folders do, such as `09`, but goes in the order of a number or a date.
        least = self.rows.types([(*key, "min") for key in self.keys if self.types[key] == "string" and not key[1:]])
        self.ranks = {name[:-1]: name for name, kind in least.items() if kind != "string"}
        self.types |= {name: least[name] for name in self.ranks.values()}
        self.columns = {name: f"c{number}" for number, name in enumerate(self.types)}

    def locate(self, name: Expression) -> tuple[Expression, Expression]:
        """The key or aggregate that a name after the grouping starts from, and the functions that it adds."""
        plain = without_names(name)
        if start := aggregate_in(plain):
            return start, plain[len(start) :]
        for key in sorted(self.keys, key=lambda key: (len(key), key[0] == plain[0]), reverse=True):
            if (key[0].lower(), *key[1:]) == (plain[0].lower(), *plain[1 : len(key)]):
                return key, plain[len(key) :]
        meant = self.by_label.get(label_of(plain[:1]), ())
        if not (meant in self.keys or aggregate_in(meant)):
            raise JobError(f"{'~'.join(name)}: spell it as the grouping's key or aggregate is spelt")
        return self.locate(meant + plain[1:])

    def finish(self, sources: dict[Expression, str]) -> list[str]:
        """The path after the grouping, given how each key and aggregate is now spelt."""

        def respell(name: Expression, step: str | None) -> str:
            start, functions = self.locate(name)
            if start in self.ranks and step == "@sort~" and not functions:
                start = self.ranks[start]
            elif start in self.ranks and (functions or step is not None):
                raise JobError(f"{'~'.join(name)}: filter or derive a partition column before the grouping, or in it")
            return "~".join([sources[start], *functions])

        steps = [
            step.start + step.separator.join(respell(name, step.start) + rest for name, rest in step.items)
            for step in self.later
        ]
        names = [
            f"{respell(name, None)}~as~{escape(label)}" for name, label in zip(self.shown, self.header, strict=True)
        ]
        return [*steps, *self.spelling, ",".join(names) + self.suffix]

    def partial(self) -> View:
        """What each shard gives."""
        return replace(self.rows, name=numbered(self.columns) + ".parquet")

    def combine(self, partials: Iterable[bytes], output: IO[bytes]) -> None:
        """Writes the result, given what the shards gave, in their order."""
        given = local_options(self.rows.options)
        options = tuple(f"{name}={value}" for name, values in given.items() for value in values)
        with tempfile.TemporaryDirectory(dir=next(reversed(given["--temp-dir"]), None)) as folder:
            shards, groups = (
                View(f"{folder}/{name}", (), "", options, self.rows.program) for name in ("shards", "groups")
            )
            for view in (shards, groups):
                Path(view.source).mkdir()
            for number, partial in enumerate(partials):
                Path(shards.source, f"{number:010}.parquet").write_bytes(partial)
            Path(groups.source, "0.parquet").write_bytes(self.regroup(shards))
            found = groups.types([(column,) for column in self.columns.values()])
            if self.means:
                self.divide(groups, Path(folder, "means.csv"))
            sources = {
                name: f"{column}{self.cast(name, found[column,])}~first" for name, column in self.columns.items()
            }
            sources |= {mean: f"m{number}~last" for number, mean in enumerate(self.means)}
            output.write(groups.ask("cat", "@by~@row", *self.finish(sources)))

    def regroup(self, shards: View) -> bytes:
        combined = {
            name: (column,) if name in self.keys else (column, COMBINED_BY[name[-1]])
            for name, column in self.columns.items()
        }
        if self.keys:
            order = ["~".join(combined[name]) for key in self.keys for name in (self.ranks.get(key, key), key)]
            steps = [
                "@by~" + ",".join(self.columns[key] for key in self.keys),
                "@sort~" + ",".join(dict.fromkeys(order)),
            ]
        else:
            # A shard of no rows gives a row too, and its nulls must not pass for first or last values.
            steps = [f"{self.columns[COUNT]}~gt~0"]
            if int(shards.ask("cat", *steps, ".meta", "count")) == 0:
                steps = []
        return shards.ask("cat", *steps, numbered(combined.values()) + ".parquet")

    def divide(self, groups: View, scratch: Path) -> None:
        """Adds the file of means, whose columns are m0, m1 and so on."""
        parts = [part for mean in self.means for part in parts_of_mean(mean)]
        are_floats = [self.types[total] == "double" for total in parts[::2]]
        names = [f"m{number}" for number in range(len(self.means))]
        lines = groups.ask("cat", ",".join(self.columns[part] for part in parts) + ".csv").decode().splitlines()
        with scratch.open("w") as means:
            print("row", *names, sep=",", file=means)
            for row, cells in enumerate(line.split(",") for line in lines[1:]):
                print(row, *map(mean_text, cells[::2], cells[1::2], are_floats), sep=",", file=means)
        schema = ",".join(["row bigint", *(f"{name} double" for name in names)])
        output_of([groups.program, "write", "--schema", schema, scratch, f"{groups.source}/1.parquet"])

    def cast(self, name: Expression, found: str) -> str:
        """What gives a column back the type that it lost by being summed, or on its way through Parquet files."""
        wanted = self.types[name]
        is_lost = wanted == "bigint"
        if self.suffix not in (".parquet", ".arrow"):
            is_lost |= wanted.startswith("decimal") or "int96" in wanted or "binary" in found
        return f"~cast~{escape(wanted)}" if is_lost and wanted != found else ""


@dataclass(frozen=True)
class Job:
    view: View
    pipeline: str
    shards: int

    def run_shard(self, number: int, output: IO[bytes]) -> None:
        self.run_pipeline(self.view.shard(number, self.shards).command("cat", self.view.name), number, output)

    def run_pipeline(self, cat: Sequence[str], number: int, output: IO[bytes]) -> None:
        shell = ["bash", "-c", SHELL_RULES + self.pipeline]
        environment = os.environ | {"PARQUETFS_SHARD": str(number), "PARQUETFS_SHARDS": str(self.shards)}
        with tempfile.TemporaryFile() as messages:
            with subprocess.Popen(cat, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=messages) as reader:
                status = subprocess.call(shell, stdin=reader.stdout, stdout=output, stderr=messages, env=environment)
            size = messages.seek(0, os.SEEK_END)
            reader_failed = reader.returncode not in (0, -signal.SIGPIPE)
            if reader_failed or status != 0:
                who, status = ("parquetfs", reader.returncode) if reader_failed else ("the pipeline", status)
                messages.seek(max(0, size - MESSAGE_BYTES))
                said = messages.read().decode(errors="replace")
                raise JobError(f"shard {number} of {self.shards}: {who} ended with status {status}\n{said}")
            messages.seek(0)
            shutil.copyfileobj(messages, sys.stderr.buffer)

    def shard_bytes(self, number: int) -> bytes:
        with tempfile.TemporaryFile() as output:
            self.run_shard(number, output)
            output.seek(0)
            return output.read()

    def part(self, folder: Path, number: int) -> Path:
        return folder / f"part-{number:0{max(5, len(str(self.shards)))}}"

    def save_shard(self, number: int, folder: Path) -> None:
        # Spark may run a task twice, even at the same time.
        draft = folder / f".draft-{uuid.uuid4()}"
        try:
            with draft.open("xb") as output:
                self.run_shard(number, output)
                os.fsync(output.fileno())
            draft.rename(self.part(folder, number))
        finally:
            draft.unlink(missing_ok=True)


def finish_grouping(grouping: Grouping, partials: Iterable[bytes], pipeline: str) -> bytes:
    """The pipeline runs once, on the whole result."""
    with tempfile.NamedTemporaryFile() as result, tempfile.TemporaryFile() as output:
        grouping.combine(partials, result)
        result.flush()
        Job(grouping.rows, pipeline, 1).run_pipeline(["cat", result.name], 1, output)
        output.seek(0)
        return output.read()


def run(context: SparkContext, arguments: argparse.Namespace, output: IO[bytes]) -> None:
    view = view_of(arguments)
    groups_rows = is_grouped(view)
    is_pinned = view.split()[0].has_versions()
    view = view.pinned() if is_pinned else view
    grouping = Grouping(view) if groups_rows else None
    shards = arguments.shards or context.defaultParallelism
    job = Job(grouping.partial(), "cat", shards) if grouping else Job(view, arguments.pipeline, shards)
    job.view.shard(1, shards).ask("ls", job.view.name)  # A mistake in the path would fail every task in turn.
    extent = None if is_pinned else job.view.extent()

    numbers = range(1, shards + 1)
    tasks = context.parallelize(numbers, shards)
    folder: Path | None = arguments.output and arguments.output.absolute()
    results: list[bytes] = []
    if folder:
        folder.mkdir(parents=True)
    if folder and not grouping:
        tasks.foreach(lambda number: job.save_shard(number, folder))
    else:
        results = tasks.map(job.shard_bytes).collect()

    if extent and job.view.extent() != extent:
        raise JobError(f"{view.shown_source}: its files changed during the job, so the shards may miss or repeat rows")
    if grouping:
        results = [finish_grouping(grouping, results, arguments.pipeline or "cat")]
    if not folder:
        output.writelines(results)
        return
    if grouping:
        job.part(folder, 1).write_bytes(results[0])
    elif not all(job.part(folder, number).exists() for number in numbers):
        raise JobError(f"{folder}: parts are missing; the driver and the executors must share this folder")
    (folder / "_SUCCESS").touch()


def view_of(arguments: argparse.Namespace) -> View:
    *steps, name = [step for step in arguments.path.split("/") if step not in ("", ".")] or [""]
    # Executors have working folders of their own.
    source = arguments.source if "://" in arguments.source else str(Path(arguments.source).absolute())
    program = str(Path(arguments.parquetfs).absolute()) if "/" in arguments.parquetfs else arguments.parquetfs
    return View(source, tuple(steps), name, tuple(arguments.option), program)


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", metavar="SOURCE", help="a table: a path that every machine has, or s3://...")
    parser.add_argument("path", metavar="PATH", help="a view in it, such as country=IE/user_id.txt")
    parser.add_argument(
        "pipeline",
        metavar="PIPELINE",
        nargs="?",
        help="a bash command that reads standard input; optional if PATH groups",
    )
    parser.add_argument("--shards", type=int, metavar="N", help="default: Spark's default parallelism")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="save the outputs in this new, shared folder")
    parser.add_argument("--parquetfs", default="parquetfs", metavar="PROGRAM", help="default: found on PATH")
    parser.add_argument("--option", action="append", default=[], help="for parquetfs cat, as in --option=--threads=2")
    arguments = parser.parse_intermixed_args(words)
    if arguments.shards is not None and arguments.shards < 1:
        parser.error("--shards must be at least 1")
    if arguments.output and arguments.output.parts and arguments.output.parts[0].endswith(":"):
        parser.error("--output takes a folder, not a URL; to save on S3, end the pipeline with an upload")
    if arguments.pipeline is None and not is_grouped(view_of(arguments)):
        parser.error("PIPELINE is needed, unless PATH groups rows")
    return arguments


def main() -> None:
    try:
        arguments = parse_arguments(sys.argv[1:])
        with SparkContext(appName="parquetfs") as context:
            run(context, arguments, sys.stdout.buffer)
    except (JobError, OSError) as error:
        sys.exit(f"parquetfs_spark: {error}")


if __name__ == "__main__":
    main()
