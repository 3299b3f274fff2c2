"""A mount outlives its keys."""

import errno
import json
import time

import pytest
from aws_stand_in import (
    START_URL,
    Aws,
    arn,
    iso_time,
    printed,
    refreshable,
    secret_of,
    signer_of,
    sso_login,
    stored,
    write_files,
)
from clients import RECENT_BOTOCORE, run_client
from small_tables import csv_of, parquet_of

ROLE = f"[default]\nrole_arn = {arn('a')}\nsource_profile = default\n{stored('user')}"
SESSION = (
    f"[sso-session corp]\nsso_start_url = {START_URL}\nsso_region = us-west-2\n"
    "[default]\nsso_session = corp\nsso_account_id = 123456789012\nsso_role_name = r\n"
)
PROCESS = "[default]\ncredential_process = sh -c 'echo >>runs && cat keys'\n"


@pytest.fixture
def aws(aws_folder, home, monkeypatch):
    with Aws() as stand_in:
        stand_in.objects["t/a.parquet"] = parquet_of([1, 2])
        monkeypatch.setenv("AWS_ENDPOINT_URL", stand_in.url)
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        monkeypatch.chdir(home)
        yield stand_in


def key_for_a_read(aws, folder):
    """Changes the table, so that no cache can answer."""
    ids = [len(aws.requests)]
    aws.objects["t/a.parquet"] = parquet_of(ids)
    assert (folder / "id.csv").read_bytes() == csv_of(ids)
    return signer_of(aws.of_s3()[-1])


def end_sessions(aws):
    aws.sessions = {token: (key_id, 0) for token, (key_id, _) in aws.sessions.items()}


def runs_in(home):
    return len((home / "runs").read_text())


def test_a_minute_of_reading_with_keys_that_last_five_seconds(parquetfs, mount, aws, home, monkeypatch):
    """The keys that assume the role are those of another role, and last no longer."""
    roles = [("p", arn("b"), "q"), ("q", arn("a"), "default")]
    chain = "".join(f"[profile {name}]\nrole_arn = {role}\nsource_profile = {source}\n" for name, role, source in roles)
    write_files(home, {".aws/config": f"[default]\n{stored('user')}{chain}"})
    aws.lifetime, aws.delay = 5, 0.05
    folder = mount("s3://b/t", "--profile", "p", "--refresh", "0")
    end, first = time.monotonic() + 60, 0
    while time.monotonic() < end:
        aws.objects = {f"t/{part}.parquet": parquet_of([first + part]) for part in range(4)}
        assert (folder / "id.csv").read_bytes() == csv_of(range(first, first + 4))
        first += 4
    assert not (folder / ".meta/errors.log").read_bytes()
    tokens = list(dict.fromkeys(asked.headers["x-amz-security-token"] for asked in aws.of_s3()))
    assert len(tokens) >= 12

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "role.b.by.role.a.by.user")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret_of("role.b.by.role.a.by.user"))
    monkeypatch.setenv("AWS_SESSION_TOKEN", tokens[0])
    assert "the credentials have expired" in parquetfs.error("cat", "s3://b/t", "id.csv")


@pytest.mark.parametrize("source", ["role", "sso", "container"])
def test_keys_are_renewed_with_no_refusal(mount, aws, home, monkeypatch, source):
    write_files(home, {".aws/config": {"role": ROLE, "sso": SESSION}.get(source, ""), **sso_login("corp", "token")})
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{aws.url}/container")
    aws.lifetime, aws.grace = 0, 3600
    folder = mount("s3://b/t", "--refresh", "0")
    old = set(aws.sessions)
    assert old
    time.sleep(0.3)
    assert key_for_a_read(aws, folder).startswith(source)
    assert aws.of_s3()[-1].headers["x-amz-security-token"] not in old and not aws.expired_requests


def test_keys_that_are_near_their_end_serve_while_renewal_fails(mount, aws, home):
    write_files(home, {".aws/config": PROCESS, "keys": printed("one", Expiration=iso_time(time.time() + 9))})
    folder = mount("s3://b/t", "--refresh", "0")
    (home / "keys").unlink()
    while runs_in(home) == 1:
        assert key_for_a_read(aws, folder) == "one"
        time.sleep(0.1)
    (home / "keys").write_text(printed("two"))
    while key_for_a_read(aws, folder) == "one":
        time.sleep(0.1)
    assert runs_in(home) >= 3


@pytest.mark.parametrize("source", ["web", "container"])
def test_a_token_file_is_read_again(mount, aws, home, monkeypatch, source):
    variables = {
        "web": {"AWS_ROLE_ARN": arn("a"), "AWS_WEB_IDENTITY_TOKEN_FILE": "token"},
        "container": {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{aws.url}/container",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "token",
        },
    }
    for name, value in variables[source].items():
        monkeypatch.setenv(name, value)
    (home / "token").write_text("secret-one")
    folder = mount("s3://b/t", "--refresh", "0")
    (home / "token").write_text("secret-two")
    assert key_for_a_read(aws, folder).endswith(".by.one")
    end_sessions(aws)
    assert key_for_a_read(aws, folder).endswith(".by.two")


@pytest.mark.parametrize("source", ["s3://b/t", "s3://b/t/a.parquet"])
@pytest.mark.parametrize("refusal", [(400, "ExpiredToken"), (403, "InvalidAccessKeyId")])
def test_a_credentials_file_is_read_again(mount, aws, aws_folder, source, refusal):
    (aws_folder / "credentials").write_text(f"[default]\n{stored('one')}")
    folder = mount(source, "--refresh", "0")
    aws.revoked["one"] = refusal
    (aws_folder / "credentials").write_text("half a file")
    with pytest.raises(OSError) as caught:
        key_for_a_read(aws, folder)
    assert caught.value.errno == errno.EIO
    (aws_folder / "credentials").write_text(f"[default]\n{stored('two')}")
    assert key_for_a_read(aws, folder) == "two"


def test_stale_keys_are_noticed_by_a_head(parquetfs, aws, home):
    """The listing that follows a refused HEAD finds no folder, and so cannot stand in for it."""
    write_files(home, {".aws/config": PROCESS.replace("cat keys", "cat keys && cp next keys")})
    write_files(home, {"keys": printed("one"), "next": printed("two")})
    aws.revoked["one"] = 403, "InvalidAccessKeyId"
    assert parquetfs.cat("s3://b/t/a.parquet", "id.csv") == csv_of([1, 2])
    assert aws.requests[0].method == "HEAD" and runs_in(home) == 2


def test_a_denial_by_policy_renews_nothing(parquetfs, aws, home):
    write_files(home, {".aws/config": PROCESS, "keys": printed("one")})
    assert "access denied" in parquetfs.error("cat", "s3://b/denied.parquet", "id.csv")
    assert aws.requests[0].method == "HEAD" and runs_in(home) == 1


def test_requests_side_by_side_share_a_renewal_and_its_failure(mount, aws, home):
    write_files(home, {".aws/config": PROCESS.replace("cat keys", "sleep 0.3 && cat keys"), "keys": printed("one")})
    aws.objects = {f"t/{part:02}.parquet": parquet_of([part]) for part in range(20)}
    folder = mount("s3://b/t")
    aws.revoked["one"] = 400, "ExpiredToken"
    (home / "keys").unlink()
    with pytest.raises(OSError):
        (folder / "id.csv").read_bytes()
    failed = runs_in(home)
    assert failed < 10
    (home / "keys").write_text(printed("two"))
    assert (folder / "id.csv").read_bytes() == csv_of(range(20))
    assert runs_in(home) == failed + 1


def test_a_refreshed_sso_login_is_saved_for_others(parquetfs, aws, home):
    login = sso_login("corp", "old", -60, **refreshable("one"), other=[1, {"a": None}])
    write_files(home, {".aws/config": SESSION, **login})
    aws.used_refresh_tokens = set()
    for _ in range(2):
        assert parquetfs.cat("s3://b/t", "id.csv") == csv_of([1, 2])
    keys = run_client(
        "import botocore.session\nprint(json.dumps(botocore.session.Session().get_credentials().access_key))",
        only_needs=RECENT_BOTOCORE,
    )
    assert {keys, *map(signer_of, aws.of_s3())} == {"sso.r.by.one-access"}
    [file] = (home / ".aws/sso/cache").iterdir()
    saved = json.loads(file.read_text())
    assert (saved["refreshToken"], saved["other"]) == ("one-next", [1, {"a": None}])
    assert file.stat().st_mode & 0o777 == 0o600 and len(aws.asked_for("/token")) == 1


def test_a_new_sso_login_revives_a_mount(mount, aws, home):
    write_files(home, {".aws/config": SESSION, **sso_login("corp", "one")})
    folder = mount("s3://b/t", "--refresh", "0", "--log-file", home / "log")
    write_files(home, sso_login("corp", "one", -1))
    end_sessions(aws)
    with pytest.raises(OSError):
        key_for_a_read(aws, folder)
    assert "run `aws sso login --profile default`" in (home / "log").read_text()
    write_files(home, sso_login("corp", "two"))
    assert key_for_a_read(aws, folder) == "sso.r.by.two"


@pytest.mark.parametrize(
    ("code", "message", "words", "runs"),
    [
        ("ExpiredTokenException", "no", "the credentials have expired", 2),
        ("UnrecognizedClientException", "no", "does not know the access key", 2),
        ("InvalidSignatureException", "no", "the secret key is wrong", 1),
        ("InvalidSignatureException", "Signature expired: it is old", "clock is wrong", 1),
        ("AccessDeniedException", "no", "access denied (", 1),
    ],
)
def test_a_refusal_whose_code_is_in_a_header(parquetfs, aws, home, code, message, words, runs):
    """As the services that speak JSON give it. Here STS does so, since it is asked only once."""
    role = f"[profile p]\nrole_arn = {arn('a')}\nsource_profile = default\n"
    write_files(home, {".aws/config": PROCESS + role, "keys": printed("one")})
    aws.answer = lambda asked: (400, {"message": message}, {"x-amzn-ErrorType": f"{code}:more"})
    assert words in parquetfs.error("cat", "s3://b/t", "id.csv", "--profile", "p")
    assert runs_in(home) == runs
