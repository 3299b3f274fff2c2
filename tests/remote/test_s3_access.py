"""Credentials, endpoints, regions and certificates."""

import re
import ssl
import subprocess
import sys
from contextlib import closing

import pytest
from fault_proxy import Proxy, reply
from s3_server import KEY_ID, SECRET
from servers import free_port
from small_tables import csv_of, parquet_of

KEYS = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key={SECRET}\n"
WRONG_KEYS = "aws_access_key_id = wrong-key\naws_secret_access_key = wrong-secret\n"
ROWS = csv_of([1, 2])


@pytest.fixture
def table(bucket):
    bucket.put("t/part.parquet", parquet_of([1, 2]))
    return f"{bucket.url}/t"


@pytest.fixture
def no_keys(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


@pytest.mark.parametrize("path", ["t", "t/part.parquet"])
@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ("AWS_ACCESS_KEY_ID", "does not know the access key"),
        ("AWS_SECRET_ACCESS_KEY", "the secret key is wrong"),
        ("AWS_SESSION_TOKEN", "token"),
    ],
)
def test_wrong_credentials(parquetfs, bucket, table, proxy, monkeypatch, path, variable, words):
    monkeypatch.setenv(variable, "not-to-be-shown")
    message = parquetfs.error("cat", f"{bucket.url}/{path}", "id.csv", "--log-level", "debug")
    assert f"{bucket.url}/{path}: access denied" in message and words in message
    assert "not-to-be-shown" not in message and SECRET not in message
    assert len(proxy.requests) <= 2


@pytest.mark.parametrize("source", ["s3://absent", "s3://absent/t", "s3://absent/t.parquet", "s3://absent/t/*.parquet"])
def test_a_missing_bucket(parquetfs, s3, source):
    assert "no such bucket" in parquetfs.error("cat", source, "id.csv")


def test_credentials_that_a_server_repeats_are_not_shown(parquetfs, table, proxy, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "my-token")
    body = f"<Error><Code>Odd</Code><Message>got my-token, {KEY_ID}, {SECRET}</Message></Error>".encode()
    proxy.fault = lambda request: reply(503 if len(proxy.requests) == 1 else 400, body)
    message = parquetfs.error("cat", table, "id.csv", "--log-level", "debug")
    assert message.count("Odd: got *") == 2
    assert not any(secret in message for secret in ["my-token", KEY_ID, SECRET])


def test_a_session_token(parquetfs, s3, table, monkeypatch, aws_folder):
    form = {"content-type": "application/x-www-form-urlencoded"}
    answer = s3.request("POST", "/", b"Action=AssumeRole&Version=2011-06-15", service="sts", headers=form).decode()
    tags = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey", "SESSION_TOKEN": "SessionToken"}
    given = {f"AWS_{name}": re.search(f"<{tag}>(.*?)<", answer)[1] for name, tag in tags.items()}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert parquetfs.cat(table, "id.csv") == ROWS
    monkeypatch.delenv("AWS_SESSION_TOKEN")
    assert "access denied" in parquetfs.error("cat", table, "id.csv")
    (aws_folder / "credentials").write_text("[p]\n" + "".join(f"{name} = {value}\n" for name, value in given.items()))
    assert parquetfs.cat(table, "id.csv", "--profile", "p") == ROWS


def test_a_role(parquetfs, table, proxy, aws_folder):
    role = "role_arn = arn:aws:iam::000000000000:role/any\nsource_profile = p\nduration_seconds = 900\n"
    (aws_folder / "config").write_text(f"[profile p]\n{role}{KEYS}")
    assert parquetfs.cat(table, "id.csv", "--profile", "p") == ROWS
    first, *others = [(request.method, KEY_ID in request.headers["authorization"]) for request in proxy.requests]
    assert first == ("POST", True) and set(others) == {("GET", False)}
    (aws_folder / "config").write_text(f"[profile p]\n{role}{KEYS.replace(SECRET, 'wrong')}")
    message = parquetfs.error("cat", table, "id.csv", "--profile", "p")
    assert "role/any: cannot be assumed: access denied" in message


@pytest.mark.parametrize("path", ["", "/part.parquet"])
def test_the_requester_pays_only_if_asked_to(parquetfs, table, proxy, path):
    proxy.fault = lambda request: None if "x-amz-request-payer" in request.headers else reply(403)
    assert "access denied" in parquetfs.error("cat", table + path, "id.csv")
    proxy.reset_counts()
    assert parquetfs.cat(table + path, "id.csv", "--request-payer", "requester") == ROWS
    for request in proxy.requests:
        assert request.headers["x-amz-request-payer"] == "requester"
        assert "x-amz-request-payer" in request.headers["authorization"]


def test_an_access_point_is_not_taken_by_its_arn(parquetfs):
    source = "s3://arn:aws:s3:us-west-2:123456789012:accesspoint/point/t"
    assert "goes by its alias" in parquetfs.error("cat", source, "id.csv", status=2)


@pytest.mark.parametrize(
    ("profile", "credentials", "config"),
    [
        (None, f"# note\n[default]\n{KEYS}".replace("\n", "\r\n"), ""),
        (None, "", f"[default]\ns3 =\n  aws_access_key_id = nested\n{KEYS}"),
        (None, f"[default]\n{KEYS}", f"[default]\n{WRONG_KEYS}aws_session_token = stale\ncredential_process = x\n"),
        ("p", f"[default]\n{WRONG_KEYS}[p]\n{KEYS}", ""),
        ("p q", "", f'[p q]\n{WRONG_KEYS}; note\n[profile "p q"] # note\n{KEYS}'),
    ],
)
def test_profiles(parquetfs, table, no_keys, aws_folder, monkeypatch, profile, credentials, config):
    (aws_folder / "credentials").write_text(credentials)
    (aws_folder / "config").write_text(config)
    if profile:
        monkeypatch.setenv("AWS_PROFILE", profile)
    assert parquetfs.cat(table, "id.csv") == ROWS


def test_keys_in_the_environment_lose_only_to_the_option(parquetfs, table, monkeypatch, tmp_path):
    (tmp_path / "keys").write_text(f"[p]\n{WRONG_KEYS}")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_PROFILE", "p")
    assert parquetfs.cat(table, "id.csv") == ROWS
    assert "does not know the access key" in parquetfs.error("cat", table, "id.csv", "-o", "profile=p")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[profile p]\naws_access_key_id = k\n", "must give both"),
        ("[profile q]\n", "profile 'p' is in neither"),
        (f"[profile p]\n{SECRET}\n", "config: line 2"),
    ],
)
def test_profiles_that_are_refused(parquetfs, table, proxy, aws_folder, config, words):
    (aws_folder / "config").write_text(config)
    message = parquetfs.error("cat", table, "id.csv", "--profile", "p")
    assert words in message and SECRET not in message
    assert not proxy.requests


def test_a_public_bucket(parquetfs, bucket, table, proxy, monkeypatch):
    assert "with no credentials" in parquetfs.error("cat", table, "id.csv", "--no-sign-request")
    bucket.make_public()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert parquetfs.cat(table, "id.csv", "-o", "no_sign_request") == ROWS
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert parquetfs.cat(table, "id.csv") == ROWS
    assert not any("authorization" in request.headers for request in proxy.requests)


def test_objects_may_be_read_where_listing_is_denied(parquetfs, bucket, table, no_keys):
    bucket.make_public(listing=False)
    assert parquetfs.cat(f"{table}/part.parquet", "id.csv") == ROWS
    assert parquetfs.cat(bucket.put("bare", parquet_of([1, 2])), "id.csv") == ROWS
    assert "access denied" in parquetfs.error("cat", table, "id.csv")


def test_the_endpoint_option_wins(parquetfs, s3, table, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_USE_FIPS_ENDPOINT", "true")
    assert parquetfs.cat(table, "id.csv", "--endpoint-url", s3.url + "/") == ROWS
    for endpoint in ["127.0.0.1", "ftp://127.0.0.1", s3.url.replace("//", "//user:hidden@")]:
        message = parquetfs.error("cat", table, "id.csv", "--endpoint-url", endpoint, status=2)
        assert "endpoint must be" in message and "hidden" not in message


def test_a_listing_that_takes_seven_seconds(parquetfs, table, proxy):
    def delay_each_try_of_the_first(request):
        proxy.delay = 7 if all(earlier.target == request.target for earlier in proxy.requests) else 0

    proxy.fault = delay_each_try_of_the_first
    assert parquetfs.cat(table, "id.csv") == ROWS
    assert proxy.requests[0].is_listing


def regions_signed_for(proxy):
    return [request.headers["authorization"].split("/")[2] for request in proxy.requests]


@pytest.mark.parametrize("path", ["", "/part.parquet"])
def test_a_wrong_region_is_corrected(parquetfs, table, proxy, path):
    assert parquetfs.cat(table + path, "id.csv", "--region", "eu-west-1") == ROWS
    assert regions_signed_for(proxy)[0] == "eu-west-1"
    assert regions_signed_for(proxy)[-1] == "us-east-1"


def test_a_redirect_changes_only_the_region_and_only_once(parquetfs, s3, table, proxy):
    proxy.fault = lambda request: reply(
        301, headers={"x-amz-bucket-region": f"r{len(proxy.requests)}", "Location": s3.url + request.target}
    )
    assert "redirects" in parquetfs.error("cat", table + "/*", "id.csv")
    assert regions_signed_for(proxy)[:2] == ["us-east-1", "r1"]
    assert len(proxy.requests) <= 4


def tls_for(address):
    """A server's side of TLS. Its certificate is ca.pem in the current folder."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    command = f"openssl req -x509 {key} -out ca.pem -subj /CN=test -addext subjectAltName=IP:{address}"
    subprocess.run(command.split(), capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    return tls


def test_a_libcurl_that_has_only_a_bundle_of_certificates(parquetfs, s3, table, monkeypatch, tmp_path):
    """conda-forge's is like Fedora's in that. The program alone sees the test's certificate in place of the bundle."""
    parquetfs.skip_if_sanitized("the libraries beside that libcurl would replace the sanitizer's own")
    monkeypatch.chdir(tmp_path)
    script = 'mount --bind ca.pem "$0/ssl/cacert.pem" && LD_LIBRARY_PATH="$0/lib" exec "$@"'
    with closing(Proxy(s3.port, tls_for("127.0.0.1"))) as proxy:
        reading = [parquetfs, "cat", table, "id.csv", "--endpoint-url", proxy.url]
        command = ["unshare", "--mount", "sh", "-c", script, sys.prefix, *reading]
        assert subprocess.check_output(command, timeout=60) == ROWS


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2"])
def test_certificates_are_verified(parquetfs, mount, s3, table, monkeypatch, tmp_path, address):
    monkeypatch.chdir(tmp_path)
    with closing(Proxy(s3.port, tls_for(address))) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        assert "cannot verify the certificate" in parquetfs.error("cat", table, "id.csv")
        monkeypatch.setenv("AWS_CA_BUNDLE", "ca.pem")
        if address not in proxy.url:
            assert "cannot verify the certificate" in parquetfs.error("cat", table, "id.csv")
            assert not proxy.requests
            return
        # Each request needs a new connection, after the daemon has left the folder that holds the bundle.
        proxy.fault = lambda request: lambda head, body: head[:-2] + b"Connection: close\r\n\r\n" + body
        assert (mount(table) / "id.csv").read_bytes() == ROWS
