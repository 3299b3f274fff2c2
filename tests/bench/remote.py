"""Measures reads from S3 and from a URL: a server on loopback, behind a proxy that counts requests and delays each."""

import os
import shutil
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from ours import Parquetfs, timed
from reads import MOST_BYTES_READ
from results import Results

sys.path.append(str(Path(__file__).parents[1] / "remote"))
from fault_proxy import Proxy
from s3_server import KEY_ID, SECRET, run_minio

DELAY_MS = 30
SELECTIVE = ("events_sorted", "event_date=2026-10-01/country=IE/user_id,country,amount.csv")
MANY_FILES = ("events_by_date", "amount.csv")
VIEWS = [
    SELECTIVE,
    MANY_FILES,
    ("events_by_date", "event_date=2026-10-01/amount.csv"),
    ("events_sorted", "user_id=u-4242/@all.csv"),
    ("events_unsorted", "@head~10/@all.csv"),
    ("events_unsorted", "@all.csv"),
    ("events_unsorted", "amount~gt~990/device~in~ios,web/@all.csv"),
    ("events_by_date", "@all.csv"),
    ("orders", "@head~10/@all.csv"),
    ("orders", "@all.csv"),
]


def time_mount_and_cat(ours: Parquetfs, url: str, view: str) -> float:
    mounting = timed([ours.program, "mount", url, ours.folder])
    try:
        return mounting + timed(["cat", ours.folder / view])
    finally:
        ours.unmount()


def measure(ours: Parquetfs, results: Results, proxy: Proxy, urls: dict[str, str]) -> None:
    columns = ["table", "view", "requests", "bytes", "cat, ms", "mount and cat, ms", "target"]
    results.table(f"From S3, with {DELAY_MS} ms added to each request", *columns)
    for table, view in VIEWS:
        proxy.reset_counts()
        cat = ours.best([ours.program, "cat", urls[table], view])
        requests = len(proxy.requests) // ours.runs
        share = proxy.body_bytes / ours.runs / sum(f.stat().st_size for f in (ours.tables / table).rglob("*.parquet"))
        mount = min(time_mount_and_cat(ours, urls[table], view) for _ in range(ours.runs))
        targets = {
            SELECTIVE: ("at most 10 requests and 1%", requests <= 10 and share <= 0.01),
            MANY_FILES: ("under 2 s", max(cat, mount) < 2000),
        }
        claim, holds = targets.get((table, view), ("at most 102%", share <= MOST_BYTES_READ))
        verdict = f"{claim}: {results.verdict(holds, f'{table} from S3, {view}: {claim}')}"
        results.row(table, f"`{view}`", requests, f"{share:.2%}", cat, mount, verdict)


def measure_url(ours: Parquetfs, results: Results, proxy: Proxy, url: str, size: int) -> None:
    columns = ["run", "requests", "range requests", "bytes", "cat, ms", "target"]
    results.table(f"The 282 min-max rows from a URL, with {DELAY_MS} ms added to each request", *columns)
    cached = ["--cache-dir", ours.scratch / "ranges"]
    for run, options in {"no cache": [], "filling the cache": cached, "from the cache": cached}.items():
        proxy.reset_counts()
        cat = timed([ours.program, "cat", url, SELECTIVE[1], *options])
        ranges, share = sum("range" in request.headers for request in proxy.requests), proxy.body_bytes / size
        claim, holds = "at most 10 requests and 1%", len(proxy.requests) <= 10 and share <= 0.01
        if run == "from the cache":
            claim, holds = "no range request", ranges == 0
        verdict = f"{claim}: {results.verdict(holds, f'from a URL, {run}: {claim}')}"
        results.row(run, len(proxy.requests), ranges, f"{share:.2%}", cat, verdict)


def s3(ours: Parquetfs, results: Results) -> None:
    (folder := ours.scratch / "minio").mkdir()
    with run_minio(shutil.which("minio"), folder) as server, closing(Proxy(server.port)) as proxy:
        bucket = server.bucket("tables")
        urls = {table: bucket.upload(ours.tables / table) for table in dict(VIEWS)}
        proxy.delay = DELAY_MS / 1000
        settings = {"AWS_ENDPOINT_URL": proxy.url, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
        with patch.dict(os.environ, {"PATH": os.environ["PATH"], "HOME": str(folder), **settings}, clear=True):
            measure(ours, results, proxy, urls)
            bucket.make_public()
            (file,) = (ours.tables / SELECTIVE[0]).glob("*.parquet")
            url = f"{proxy.url}/{bucket.name}/{SELECTIVE[0]}/{file.name}"
            measure_url(ours, results, proxy, url, file.stat().st_size)
