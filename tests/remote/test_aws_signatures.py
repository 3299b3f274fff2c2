"""Our signatures and AWS's host names, held against botocore's."""

import csv
import random
import string
from pathlib import Path
from urllib.parse import quote, unquote

from aws_stand_in import Aws, arn
from clients import run_client
from small_tables import csv_of, parquet_of

ANY = string.ascii_letters + string.digits + " !\"#$%&'()+,-.:;<=>@^_`|~" * 2 + "éß日本🙂"
BASE64 = string.ascii_letters + string.digits + "+/=" * 5

SIGN_AGAIN = """
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.utils import percent_encode

proofs = []
for asked in given:
    headers = asked["headers"]
    is_s3 = asked["service"] == "s3"
    url = "http://" + headers["host"] + percent_encode(asked["path"], safe="/~")
    request = AWSRequest(asked["method"], url, data=asked["body"].encode(), params=asked["query"], headers=headers)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = (S3SigV4Auth if is_s3 else SigV4Auth)(Credentials(*asked["keys"]), asked["service"], asked["region"])
    signer._modify_request_before_signing(request)
    statement = signer.string_to_sign(request, signer.canonical_request(request))
    signer._inject_signature_to_request(request, signer.signature(statement, request))
    proofs.append(request.headers["Authorization"])
print(json.dumps(proofs))
"""


def test_signatures_equal_botocores(parquetfs, aws_folder, monkeypatch):
    chance = random.Random(4)

    def text(letters, longest=12):
        return "x" + "".join(chance.choices(letters, k=chance.randint(0, longest))) + "x"

    (aws_folder / "config").write_text(f"[profile p]\nrole_arn = {arn('a')}\ncredential_source = Environment\n")
    recorded, ours = [], []
    with Aws() as aws:
        aws.checks_keys, aws.page_size = False, 1
        aws.make_page_token = lambda: text(BASE64 + ANY, 60)
        monkeypatch.setenv("AWS_ENDPOINT_URL", aws.url)
        for _ in range(40):
            token = chance.choice(["", text(BASE64, 900), text(ANY[:-5] + " " * 30, 40)])
            keys = [text(string.ascii_uppercase, 18), text(BASE64, 100), token]
            for name, value in zip(["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"], keys, strict=True):
                monkeypatch.setenv(f"AWS_{name}", value)
            region = text(string.ascii_lowercase + "-")
            folder = "/".join(chance.choice([text(ANY)] * 4 + ["x/../x", "x/./x"]) for _ in range(chance.randint(1, 3)))
            aws.objects = {f"{folder}/{part}{text(ANY)}.parquet": parquet_of([part]) for part in range(3)}
            options = ["--region", region, *chance.choice([[], ["--request-payer", "requester"]])]
            aws.requests.clear()
            assert parquetfs.cat(f"s3://b/{folder}", "id.csv", *options) == csv_of(range(3))
            assert parquetfs.cat(f"s3://b/{min(aws.objects)}", "id.csv", *options) == csv_of([0])
            of_s3 = list(aws.requests)

            # Other services encode a path twice, and sign a body.
            path = "/".join(chance.choice([text(ANY)] * 3 + ["", ".", ".."]) for _ in range(chance.randint(0, 4)))
            monkeypatch.setenv("AWS_ENDPOINT_URL_STS", f"{aws.url}/sts/{quote(path)}")
            assert parquetfs.cat(f"s3://b/{folder}", ".meta/count", "--profile", "p", *options) == b"3\n"
            for service, asked in [*(("s3", asked) for asked in of_s3), ("sts", aws.requests[len(of_s3)])]:
                ours.append(asked.headers.pop("authorization"))
                del asked.headers["accept"]  # libcurl adds these after we sign.
                asked.headers.pop("content-length", None)
                request = vars(asked) | {"path": unquote(asked.path), "body": asked.body.decode()}
                recorded.append(request | {"service": service, "region": region, "keys": keys})
    assert sum("+" in asked["query"].get("continuation-token", "") for asked in recorded) > 20
    assert {asked["method"] for asked in recorded} == {"GET", "HEAD", "POST"}
    assert ours == run_client(SIGN_AGAIN, recorded, only_needs="botocore")


RESOLVE = """
from botocore.endpoint_provider import EndpointProvider
from botocore.exceptions import EndpointResolutionError
from botocore.loaders import Loader

loader, rows = Loader(), []
partitions = loader.load_data("partitions")
for service, region in given:
    rules = EndpointProvider(loader.load_service_model(service, "endpoint-rule-set-1"), partitions)
    rows.append([service, region])
    for fips, dual_stack in (False, False), (True, False), (False, True), (True, True):
        try:
            url = rules.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual_stack).url
            rows[-1].append(url.removeprefix("https://"))
        except EndpointResolutionError:
            rows[-1].append("refused")
print(json.dumps([rows, [list(partition["regions"]) for partition in partitions["partitions"]]]))
"""


def test_the_table_of_hosts_is_botocores():
    """tests/core/io/s3_settings_test.cpp holds our own host names against that table. Neither opens a socket."""
    with (Path(__file__).parent.parent / "data/aws_hosts.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    resolved, partitions = run_client(RESOLVE, [row[:2] for row in rows])
    assert rows == resolved
    for service in ["s3", "sts", "glue", "sso", "sso-oidc"]:
        assert all(any(row[0] == service and row[1] in regions for row in rows) for regions in partitions)
