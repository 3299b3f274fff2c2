"""What the benchmark measures: each view, the same question in SQL, and what it must skip."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Report = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    name: str
    table: str
    view: str
    sql: str
    """The same rows, from a table named `t`."""
    skipping: dict[str, Callable[[Report], bool]] = field(default_factory=dict)
    """Claims about the view's `.meta.json`."""
    ties: str = ""
    """A column that the rows are sorted by, and whose ties a peer may break in its own way."""

    @property
    def is_question(self) -> bool:
        return "ORDER BY" in self.sql or "count(" in self.sql

    @property
    def is_jsonl(self) -> bool:
        return self.view.endswith(".jsonl")

    def files(self, tables: Path) -> str:
        """What a peer is given: the table's one file, or else the narrowest glob."""
        folder = tables / self.table
        files = list(folder.glob("*.parquet"))
        return str(files[0] if len(files) == 1 else folder / ("*.parquet" if files else "*=*/*.parquet"))


def whole(name: str, table: str, view: str = "@all.csv") -> Workload:
    return Workload(name, table, view, "SELECT * FROM t")


MAIN = [
    whole("whole-table", "events_unsorted"),
    Workload("one-column", "events_unsorted", "amount.csv", "SELECT amount FROM t"),
    Workload(
        "filter-365-files", "events_by_date", "country=IE/amount.csv", "SELECT amount FROM t WHERE country = 'IE'"
    ),
    Workload(
        "min-max",
        "events_sorted",
        "event_date=2026-10-01/country=IE/user_id,country,amount.csv",
        "SELECT user_id, country, amount FROM t WHERE event_date = DATE '2026-10-01' AND country = 'IE'",
        skipping={
            "has 282 rows": lambda report: report["rows"] == 282,
            "reads at most 2 row groups": lambda report: report["row_groups"]["read"] <= 2,
            "reads under 1% of the bytes": lambda report: report["bytes_read"] < report["bytes_total"] / 100,
        },
    ),
    Workload(
        "point-lookup",
        "events_sorted",
        "user_id=u-4242/@all.csv",
        "SELECT * FROM t WHERE user_id = 'u-4242'",
        skipping={
            "has 2 rows": lambda report: report["rows"] == 2,
            "reads at most 4 row groups": lambda report: report["row_groups"]["read"] <= 4,
        },
    ),
    Workload("first-rows", "orders", "@head~10/@all.csv", "SELECT * FROM t LIMIT 10"),
    whole("one-row-group", "orders"),
    whole("nested", "nested", "@all.jsonl"),
    Workload("wide", "wide", "c1000.csv", "SELECT c1000 FROM t"),
    whole("small-files", "small_files"),
]
OTHER_SHAPES = [
    whole("trips", "trips"),
    whole("sensors", "sensors"),
    whole("documents", "documents", "@all.jsonl"),
    whole("sparse", "sparse"),
]
SELECTIVE = [
    Workload("few-trips", "trips_zstd", "fare~gt~199.9/@all.csv", "SELECT * FROM t WHERE fare > 199.9"),
    Workload(
        "one-trip",
        "trips_zstd",
        "fare=196.26/distance=13.35/@all.csv",
        "SELECT * FROM t WHERE fare = 196.26 AND distance = 13.35",
    ),
]


def grouped(name: str, table: str, view: str, keys: str, aggregates: str) -> Workload:
    return Workload(name, table, view, f"SELECT {keys}, {aggregates} FROM t GROUP BY {keys} ORDER BY {keys}")


QUESTIONS = [
    grouped("few-groups", "events_unsorted", "country,amount~sum.csv", "country", "sum(amount) AS amount_sum"),
    grouped(
        "three-keys",
        "events_unsorted",
        "event_date,country,device,@count,amount~mean.csv",
        "event_date, country, device",
        "count(*) AS count, avg(amount) AS amount_mean",
    ),
    Workload(
        "top-groups",
        "events_unsorted",
        "@by~user_id/@sort~amount~sum~desc/@head~10/user_id,amount~sum.csv",
        "SELECT user_id, sum(amount) AS amount_sum FROM t GROUP BY user_id ORDER BY amount_sum DESC, user_id LIMIT 10",
    ),
    grouped(
        "distinct",
        "events_unsorted",
        "country,user_id~distinct.csv",
        "country",
        "count(DISTINCT user_id) AS user_id_distinct",
    ),
    Workload(
        "top-rows",
        "events_unsorted",
        "@sort~amount~desc/@head~10/@all.csv",
        "SELECT * FROM t ORDER BY amount DESC LIMIT 10",
        ties="amount",
    ),
    grouped("many-groups", "orders", "part,price~sum.csv", "part", "sum(price) AS price_sum"),
    Workload(
        "sort",
        "orders",
        "@sort~weight/order_id,weight,note.csv",
        "SELECT order_id, weight, note FROM t ORDER BY weight",
        ties="weight",
    ),
]
OTHER_QUESTIONS = [
    grouped(
        "null-keys",
        "orders",
        "mode,@count,weight~mean,price~max.csv",
        "mode",
        "count(*) AS count, avg(weight) AS weight_mean, max(price) AS price_max",
    ),
    Workload(
        "by-day",
        "trips",
        "started~day,fare~sum,tip~stddev.csv",
        "SELECT CAST(started AS DATE) AS started_day, sum(fare) AS fare_sum, stddev_samp(tip) AS tip_stddev"
        " FROM t GROUP BY started_day ORDER BY started_day",
    ),
    grouped(
        "group-365-files",
        "events_by_date",
        "country,device,amount~min,amount~max.csv",
        "country, device",
        "min(amount) AS amount_min, max(amount) AS amount_max",
    ),
    grouped("unique-keys", "orders", "order_id,weight~sum.csv", "order_id", "sum(weight) AS weight_sum"),
    Workload("distinct-text", "orders", "note~distinct.csv", "SELECT count(DISTINCT note) AS note_distinct FROM t"),
    Workload(
        "top-text", "orders", "@sort~note/@head~100/@all.csv", "SELECT * FROM t ORDER BY note LIMIT 100", ties="note"
    ),
    Workload(
        "sort-text",
        "events_unsorted",
        "@sort~country,user_id/country,user_id,amount.csv",
        "SELECT country, user_id, amount FROM t ORDER BY country, user_id",
        ties="user_id",
    ),
]
SKIPPING_ONLY = [
    Workload(
        "row-filter",
        "events_unsorted",
        "amount~gt~990/device~in~ios,web/@all.csv",
        "SELECT * FROM t WHERE amount > 990 AND device IN ('ios', 'web')",
    ),
    Workload(
        "one-partition",
        "events_by_date",
        "event_date=2026-10-01/amount~gt~990/user_id,amount.csv",
        "SELECT user_id, amount FROM t WHERE event_date = DATE '2026-10-01' AND amount > 990",
        skipping={"opens one file": lambda report: report["files"]["read"] == 1},
    ),
]
BY_NAME = {
    workload.name: workload
    for workload in MAIN + OTHER_SHAPES + SELECTIVE + QUESTIONS + OTHER_QUESTIONS + SKIPPING_ONLY
}
