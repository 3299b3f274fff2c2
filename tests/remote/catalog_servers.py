"""Catalogs on loopback: SeaweedFS's, moto's Glue, and a stand-in for what neither has."""

import http.client
import json
import re
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

from clients import run_client
from needs import peer_program
from s3_server import KEY_ID, REGION, SECRET, Server
from servers import StandIn, free_port, is_listening, running

WITH_CATALOG = """
import os
os.environ |= given["environment"]
import pyarrow as pa
from pyiceberg.catalog import load_catalog
catalog = load_catalog("test", **given["catalog"])

def orders(ids, **more):
    countries = [["IE", "FR", None][id % 3] for id in ids]
    return pa.table({"id": ids, "country": pa.array(countries, pa.string()), "amount": [id / 4 for id in ids], **more})

def versions(table):
    ids = [one.snapshot_id for one in table.snapshots()]
    return [[id, table.scan(snapshot_id=id).to_arrow().to_pylist()] for id in ids]
"""

WRITE_ORDERS = """
catalog.create_namespace("shop")
table = catalog.create_table("shop.orders", orders([0]).schema)
with table.update_spec() as spec:
    spec.add_identity("country")
table.append(orders(list(range(30))))
table.append(orders(list(range(30, 40))))
table.delete("id < 5")
from pyiceberg.types import StringType
with table.update_schema() as schema:
    schema.add_column("note", StringType())
table.append(orders([50, 51], note=["new", None]))
catalog.create_table("shop.empty", orders([0]).schema)
print(json.dumps(versions(table)))
"""


def run_pyiceberg(properties, code):
    """The code has the `catalog`, and functions that make `orders(ids)` and read the `versions(table)`."""
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_DEFAULT_REGION": REGION}
    environment = keys | {"AWS_EC2_METADATA_DISABLED": "true"}
    return run_client(WITH_CATALOG + code, {"catalog": properties, "environment": environment})


def rows_of(parquetfs, source, folder, *options):
    return by_id(map(json.loads, parquetfs.lines(source, f"{folder}/@all.jsonl", *options)))


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


@dataclass
class Seaweed:
    s3: Server
    port: int

    @property
    def properties(self):
        signing = {"rest.sigv4-enabled": "true", "rest.signing-name": "s3tables", "rest.signing-region": REGION}
        storage = {"s3.endpoint": self.s3.url, "s3.region": REGION}
        return {"uri": f"http://127.0.0.1:{self.port}", "warehouse": "s3://lake", "prefix": "lake"} | signing | storage


@contextmanager
def run_seaweed(folder):
    """It has two warehouses: `lake`, and the one that it serves when none is named."""
    server, master = Seaweed(Server(free_port()), free_port()), 9333
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "tester", "credentials": keys, "actions": ["Admin", "Read", "List", "Tagging", "Write"]}
    # Without `-s3.iam.config`, the catalog lets in whoever signs wrongly.
    issuer = {"tokenDuration": "1h", "maxSessionLength": "1h", "issuer": "test", "signingKey": "A" * 43 + "="}
    (folder / "iam.json").write_text(json.dumps({"identities": [identity], "sts": issuer}))
    (folder / "data").mkdir()
    options = "-dir=data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -webdav=false -admin.ui=false"
    ports = (
        f"-master.port={master} -s3.port={server.s3.port} -s3.port.grpc={free_port()} -s3.port.iceberg={server.port}"
    )
    weed = peer_program("SeaweedFS", "servers/bin/weed")
    command = [
        weed,
        "mini",
        *options.split(),
        *ports.split(),
        "-s3.config=iam.json",
        "-s3.iam.config=iam.json",
    ]
    with running(command, folder, lambda: is_listening(server.port) and is_listening(server.s3.port)):
        for name in ["lake", "warehouse"]:
            order = f"s3tables.bucket -create -name {name} -account 000000000000\n"
            shell = [weed, "shell", f"-master=127.0.0.1:{master}"]
            for _ in range(60):
                done = subprocess.run(shell, input=order, capture_output=True, text=True, timeout=60, check=False)
                if "ARN" in done.stdout:
                    break
                time.sleep(0.5)
            assert "ARN" in done.stdout, done.stderr
        yield server


class Glue:
    """`glue("GetTable", DatabaseName=...)` is the answer to that action. moto checks no signature."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def __call__(self, action, **members):
        headers = {
            "Content-Type": "application/x-amz-json-1.1",
            "X-Amz-Target": f"AWSGlue.{action}",
            "Authorization": f"AWS4-HMAC-SHA256 Credential={KEY_ID}/20260101/{REGION}/glue/aws4_request, Signature=0",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("POST", "/", json.dumps(members), headers)
            answer = connection.getresponse()
            text = answer.read()
        assert answer.status == 200, text
        return json.loads(text or "{}")


@contextmanager
def run_glue(folder):
    glue = Glue(free_port())
    command = [peer_program("moto", f"servers/bin/{name}") for name in ("python", "moto_server")]
    command += ["-H", "127.0.0.1", "-p", str(glue.port)]
    with running(command, folder, lambda: is_listening(glue.port)):
        yield glue


def refusal(status, kind, message=""):
    return status, {"error": {"type": kind, "message": message, "code": status}}


class RestStandIn(StandIn):
    """The reading half of Iceberg's REST specification, below `/api`.

    `tables` maps a tuple of names to a LoadTableResult, or to a function from the request to the whole answer.
    Requests need a token once `tokens` is a set, to which OAuth2 adds for the `client`.
    """

    def __init__(self):
        super().__init__()
        self.source = f"iceberg+{self.url}/api"
        self.defaults, self.overrides = {}, {"prefix": "main%7Clake"}
        self.tables, self.namespaces = {}, set()
        self.page_size = 1000
        self.tokens, self.client, self.scope, self.token_life = None, ("reader", "client-secret"), "catalog", 3600
        self.issued = []

    @property
    def loads(self):
        return [asked for asked in self.requests if "/tables/" in asked.path]

    def answer(self, asked):
        if asked.method == "POST":
            return self.grant(asked)
        sent = asked.headers.get("authorization", "")
        if self.tokens is not None and sent.removeprefix("Bearer ") not in self.tokens:
            return refusal(401, "NotAuthorizedException", f"not {sent}")
        if asked.path == "/api/v1/config":
            if asked.query.get("warehouse", "lake") != "lake":
                return refusal(404, "NoSuchWarehouseException")
            return 200, {"defaults": self.defaults, "overrides": self.overrides}
        config = self.defaults | self.overrides
        start = re.escape("/".join(["/api/v1", *filter(None, [config.get("prefix")]), "namespaces"]))
        route = re.fullmatch(start + "(?:/([^/]+)(/tables)?(?:/([^/]+))?)?", asked.path)
        if not route:
            return refusal(400, "BadRequestException", "No route for request")
        named = unquote(route[1]) if route[1] else asked.query.get("parent")
        space = tuple(named.split(unquote(config.get("namespace-separator", "%1F")))) if named else ()
        if route[3]:
            table = self.tables.get((*space, unquote(route[3])))
            return table(asked) if callable(table) else (200, table) if table else refusal(404, "NoSuchTableException")
        longest = self.namespaces | {name[:-1] for name in self.tables}
        spaces = {name[:size] for name in longest for size in range(1, len(name) + 1)}
        if space and space not in spaces:
            return refusal(404, "NoSuchNamespaceException")
        if route[2]:
            tables = [{"namespace": space, "name": name[-1]} for name in self.tables if name[:-1] == space]
            return self.page(asked, "identifiers", tables)
        if route[1]:
            return 200, {"namespace": space, "properties": {}}
        return self.page(asked, "namespaces", sorted(name for name in spaces if name[:-1] == space))

    def page(self, asked, key, items):
        first = int(asked.query.get("pageToken", "").removeprefix("from +/=") or 0)
        end = first + self.page_size
        return 200, {key: items[first:end], "next-page-token": f"from +/={end}" if end < len(items) else None}

    def grant(self, asked):
        form = dict(parse_qsl(asked.body.decode()))
        if not asked.path.endswith("/oauth/tokens") or form["grant_type"] != "client_credentials":
            return 400, {"error": "unsupported_grant_type"}
        if (form.get("client_id"), form["client_secret"]) != self.client:
            return 401, {"error": "invalid_client", "error_description": f"not {form['client_secret']}"}
        if form["scope"] != self.scope:
            return 400, {"error": "invalid_scope"}
        self.issued.append(f"issued-token-{len(self.issued)}")
        self.tokens.add(self.issued[-1])
        return 200, {"access_token": self.issued[-1], "token_type": "bearer", "expires_in": self.token_life}
