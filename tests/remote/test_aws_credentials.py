"""Which keys are chosen, held against botocore; and what is said when a source fails."""

import os
import shlex
import subprocess
from dataclasses import dataclass, field

import pytest
from aws_stand_in import (
    START_URL,
    Aws,
    arn,
    exported,
    iso_time,
    printed,
    refreshable,
    signer_of,
    sso_login,
    stored,
    write_files,
)
from clients import RECENT_BOTOCORE, run_client
from servers import free_port
from small_tables import csv_of, parquet_of


@dataclass
class SetUp:
    """`outcome` is the key's id, or words of the error. In variables, {url} is the stand-in."""

    outcome: str | None
    config: str = ""
    credentials: str = ""
    variables: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    profile: str | None = None
    instance: bool = False

    def make(self, home, url):
        """Writes the files, and returns the environment. The home folder is to be the current one."""
        write_files(home, {".aws/config": self.config, ".aws/credentials": self.credentials, **FILES, **self.files})
        return {
            "HOME": str(home),
            "AWS_ENDPOINT_URL": url,
            "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": url,
            "AWS_EC2_METADATA_DISABLED": str(not self.instance),
            **{name: value.format(url=url) for name, value in self.variables.items()},
        }

    @property
    def options(self):
        return ["--profile", self.profile] * bool(self.profile) + ["--instance-credentials"] * self.instance


def role(name, source):
    return f"role_arn = {arn(name)}\nsource_profile = {source}\n"


def sourced(source):
    return f"[default]\nrole_arn = {arn('a')}\ncredential_source = {source}\n"


def process(text):
    return f"credential_process = printf %s {shlex.quote(text)}\n"


FILES = {"jwt": "secret-jwt\n", "bad": "secret-denied", "pass": "secret-file", **sso_login(START_URL, "secret-old")}
ENV = exported("env")
PROCESS = process(printed("process"))
WEB = f"role_arn = {arn('w')}\nweb_identity_token_file = jwt\n"
WEB_ENV = {"AWS_ROLE_ARN": arn("e"), "AWS_WEB_IDENTITY_TOKEN_FILE": "jwt"}
SSO_ROLE = "sso_account_id = 123456789012\nsso_role_name = r\n"
SSO_PLACE = f"sso_start_url = {START_URL}\nsso_region = us-west-2\n"
SSO = SSO_ROLE + SSO_PLACE
SESSION = f"[sso-session corp]\n{SSO_PLACE}[default]\nsso_session = corp\n{SSO_ROLE}"
CONTAINER = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "{url}/container"}
SHARED = f"[default]\n{stored('shared')}"

CHOSEN = {
    "nothing": SetUp(None),
    "the environment first": SetUp("env", f"[default]\n{role('a', 'default')}", SHARED, ENV | WEB_ENV | CONTAINER),
    "AWS_PROFILE loses": SetUp("env", f"[profile p]\n{stored('p')}", variables=ENV | {"AWS_PROFILE": "p"}),
    "--profile wins": SetUp("p", f"[profile p]\n{stored('p')}", variables=ENV | WEB_ENV, profile="p"),
    "not yet expired": SetUp("env", variables=ENV | {"AWS_CREDENTIAL_EXPIRATION": "2200-01-01T00:00:00+00:00"}),
    "a role before a web identity": SetUp(
        "role.a.by.p", f"[default]\n{role('a', 'p')}[profile p]\n{stored('p')}", variables=WEB_ENV
    ),
    "its own source": SetUp("role.a.by.shared", f"[default]\n{role('a', 'default')}", SHARED),
    "a role in the credentials file": SetUp(
        "role.a.by.shared", "", f"{SHARED}[p]\n{role('a', 'default')}", profile="p"
    ),
    "a chain": SetUp(
        "role.a.by.role.b.by.shared",
        f"[profile p]\n{role('a', 'q')}[profile q]\n{role('b', 'default')}",
        SHARED,
        ENV,
        profile="p",
    ),
    "a source's keys end the chain": SetUp(
        "role.a.by.q",
        f"[profile p]\n{role('a', 'q')}[profile q]\n{role('b', 'default')}{stored('q')}",
        SHARED,
        profile="p",
    ),
    "a role by a process": SetUp("role.a.by.process", f"[default]\n{role('a', 'p')}[profile p]\n{PROCESS}"),
    "a role by SSO": SetUp("role.a.by.sso.r.by.old", f"[default]\n{role('a', 'p')}[profile p]\n{SSO}"),
    "a role by a web identity": SetUp(
        "role.a.by.web.w.by.jwt", f"[default]\n{role('a', 'p')}[profile p]\n{WEB}", variables=WEB_ENV
    ),
    "a role by the environment": SetUp("role.a.by.env", sourced("Environment"), variables=ENV, profile="default"),
    "a role by a container": SetUp("role.a.by.container", sourced("EcsContainer"), variables=CONTAINER),
    "a role by an instance": SetUp("role.a.by.instance", sourced("Ec2InstanceMetadata"), instance=True),
    "a web identity before SSO": SetUp("web.w.by.jwt", f"[default]\n{WEB}{SSO}", SHARED),
    "a web identity in the environment": SetUp("web.e.by.jwt", f"[default]\n{WEB}", SHARED, WEB_ENV),
    "SSO before keys": SetUp("sso.r.by.old", f"[default]\n{SSO}", SHARED),
    "a time as old CLIs wrote it": SetUp(
        "sso.r.by.utc",
        f"[default]\n{SSO}",
        files=sso_login(START_URL, "secret-utc", expiresAt="2200-01-01T00:00:00UTC"),
    ),
    "an SSO session": SetUp("sso.r.by.new", SESSION, files=sso_login("corp", "secret-new", 36000, **refreshable("x"))),
    "an expired SSO token is refreshed": SetUp(
        "sso.r.by.again-access", SESSION, files=sso_login("corp", "secret-new", -60, **refreshable("secret-again"))
    ),
    "a token that still works outlives its refresh token": SetUp(
        "sso.r.by.new", SESSION, files=sso_login("corp", "secret-new", 890, **refreshable("secret-denied"))
    ),
    "keys beside what is left of SSO": SetUp("shared", f"[default]\n{SSO_PLACE}", SHARED),
    "keys beside login_session": SetUp("shared", "[default]\nlogin_session = x\n", SHARED),
    "keys beside mfa_serial": SetUp("shared", "[default]\nmfa_serial = x\n", SHARED),
    "the credentials file before a process": SetUp("shared", f"[default]\n{PROCESS}", SHARED),
    "a process before the config file": SetUp("process", f"[default]\n{PROCESS}{stored('config')}"),
    "a command on two lines": SetUp("process", "[default]\n" + PROCESS.replace("%s ", "%s\n  ")),
    "the config file before a container": SetUp("config", f"[default]\n{stored('config')}", variables=CONTAINER),
    "a DEFAULT section": SetUp("all", credentials=f"[p]\n[DEFAULT]\n{stored('all')}", profile="p"),
    "a DEFAULT section gives way": SetUp("shared", credentials=f"[DEFAULT]\n{stored('all')}{SHARED}"),
    "a DEFAULT section is no profile": SetUp(None, credentials=f"[DEFAULT]\n{stored('all')}"),
    "a container before an instance": SetUp("container", variables=CONTAINER, instance=True),
    "a container's token": SetUp(
        "container.by.word", variables=CONTAINER | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "secret-word"}
    ),
    "a container's token file": SetUp(
        "container.by.file",
        variables=CONTAINER
        | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "secret-word", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "pass"},
    ),
    "an instance": SetUp("instance", instance=True),
    "an old name for the token": SetUp(
        "shared", credentials=SHARED + "aws_security_token = a\naws_session_token = b\n"
    ),
    "an old variable for the token": SetUp(
        "env", variables=ENV | {"AWS_SECURITY_TOKEN": "a", "AWS_SESSION_TOKEN": "b"}
    ),
    "a token of the other file": SetUp("shared", f"[default]\n{stored('config')}aws_session_token = b\n", SHARED),
}

# Each has a further source that would work, if it were right to go on.
FAILING = {
    "expired keys": SetUp(
        "expired at 2001-09-09T01:46:40Z, says AWS_CREDENTIAL_EXPIRATION",
        variables=ENV | {"AWS_CREDENTIAL_EXPIRATION": iso_time(1e9)},
        credentials=SHARED,
    ),
    "a bad time": SetUp("must be a time", "", SHARED, ENV | {"AWS_CREDENTIAL_EXPIRATION": "soon"}),
    "a denied role": SetUp(
        f"{arn('denied')}: cannot be assumed: access denied", f"[default]\n{role('denied', 'default')}", SHARED
    ),
    "a role with no source": SetUp("either source_profile or", f"[default]\nrole_arn = {arn('a')}\n", SHARED),
    "a role with two": SetUp("either source_profile or", sourced("Environment") + "source_profile = default\n", SHARED),
    "a missing source": SetUp("profile 'p' is in neither", f"[default]\n{role('a', 'p')}", SHARED),
    "an empty source": SetUp("has no credentials", f"[default]\n{role('a', 'p')}[profile p]\n", SHARED, CONTAINER),
    "a circle": SetUp(
        "circle: default -> p -> default", f"[default]\n{role('a', 'p')}[profile p]\n{role('b', 'default')}", SHARED
    ),
    "a circle of one": SetUp("circle: default -> default", f"[default]\n{role('a', 'default')}{PROCESS}"),
    "an unknown credential_source": SetUp("must be Environment,", sourced("Elsewhere"), SHARED),
    "an empty credential_source": SetUp("no credentials are there", sourced("EcsContainer"), SHARED),
    "an instance that may not be asked": SetUp("needs --instance-credentials", sourced("Ec2InstanceMetadata"), SHARED),
    "no token file": SetUp("absent is missing", "", SHARED, WEB_ENV | {"AWS_WEB_IDENTITY_TOKEN_FILE": "absent"}),
    "a bad web identity": SetUp(
        "web identity is refused", "", SHARED, WEB_ENV | {"AWS_WEB_IDENTITY_TOKEN_FILE": "bad"}
    ),
    "a web identity with no role": SetUp("AWS_ROLE_ARN", "", SHARED, {"AWS_WEB_IDENTITY_TOKEN_FILE": "jwt"}),
    "no SSO login": SetUp("run `aws sso login --profile default`", SESSION, SHARED),
    "an expired SSO login": SetUp(
        "expired; run `aws sso login", SESSION, SHARED, files=sso_login("corp", "secret-x", -1)
    ),
    "an SSO login that was ended": SetUp(
        "ended; run `aws sso login", SESSION, SHARED, files=sso_login("corp", "secret-denied", 36000)
    ),
    "a refresh token that is refused": SetUp(
        "renewed; run `aws sso login", SESSION, SHARED, files=sso_login("corp", "x", -1, **refreshable("secret-denied"))
    ),
    "a denied SSO role": SetUp("SSO gives no keys", f"[default]\n{SSO.replace('= r', '= denied')}", SHARED),
    "half of SSO": SetUp("has no sso_start_url", f"[default]\n{SSO_ROLE}", SHARED),
    "no SSO session": SetUp("[sso-session corp]", SESSION.replace("session corp", "session other"), SHARED),
    "two SSO regions": SetUp("differ in sso_region", SESSION + "sso_region = eu-west-1\n", SHARED),
    "a process that fails": SetUp(
        "'false' failed with status 1", f"[default]\ncredential_process = false\n{stored('c')}"
    ),
    "no such process": SetUp("cannot be run", f"[default]\ncredential_process = ./absent secret-x\n{stored('c')}"),
    "a process that prints no JSON": SetUp("must print JSON", f"[default]\n{process('secret-x')}{stored('c')}"),
    "another version": SetUp('"Version": 1', f"[default]\n{process(printed('k', Version=2))}{stored('c')}"),
    "a process with a bad time": SetUp("ISO 8601", f"[default]\n{process(printed('k', Expiration='x'))}{stored('c')}"),
    "a container that refuses": SetUp(
        "the container's credentials service: it refused",
        variables=CONTAINER | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "secret-denied"},
        instance=True,
    ),
}

# botocore would ask a person, or go on with no keys.
REFUSED_BY_NAME = [
    SetUp("has mfa_serial, which is not supported; use", f"[default]\n{role('a', 'default')}mfa_serial = x\n", SHARED),
    SetUp("has login_session, which is not supported; use", f"[default]\nlogin_session = x\n{PROCESS}"),
    SetUp("no sso_account_id", f"[default]\n{SSO_PLACE}"),
    SetUp("AWS_EC2_METADATA_DISABLED forbids", variables={"AWS_EC2_METADATA_DISABLED": "TRUE"}, instance=True),
]

ASK_BOTOCORE = """
import os, botocore.credentials, botocore.loaders, botocore.session, botocore.tokens, botocore.utils
botocore.utils.ContainerMetadataFetcher.SLEEP_TIME = 0
loader, path, found = botocore.loaders.create_loader(), os.environ["PATH"], {}
for name, (environment, profile) in given.items():
    os.environ.clear()
    os.environ.update(environment, PATH=path)
    os.chdir(environment["HOME"])
    for provider in botocore.credentials.SSOProvider, botocore.tokens.SSOTokenProvider:
        provider._SSO_TOKEN_CACHE_DIR = os.path.expanduser("~/.aws/sso/cache")
    session = botocore.session.Session(profile=profile)
    session.register_component("data_loader", loader)
    try:
        keys = session.get_credentials()
        keys = keys and keys.get_frozen_credentials()
        found[name] = [keys and keys.access_key, keys and keys.token]
    except Exception:
        found[name] = "error"
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def botocore_finds(tmp_path_factory):
    """The key's id and the token, or "error", for each set-up."""
    with Aws() as aws:
        given = {
            name: [set_up.make(tmp_path_factory.mktemp("botocore"), aws.url), set_up.profile]
            for name, set_up in (CHOSEN | FAILING).items()
        }
        return run_client(ASK_BOTOCORE, given, only_needs=RECENT_BOTOCORE)


@pytest.fixture
def aws():
    with Aws() as stand_in:
        stand_in.objects["t/a.parquet"] = parquet_of([1, 2])
        yield stand_in


@pytest.fixture
def enter(aws, aws_folder, home, monkeypatch):
    """`enter(set_up)` returns the arguments that read the table with it."""

    def make(set_up):
        for name in ENV:
            monkeypatch.delenv(name, raising=False)
        for name, value in set_up.make(home, aws.url).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(home)
        return ["s3://b/t", "id.csv", *set_up.options]

    return make


@pytest.mark.parametrize("name", CHOSEN)
def test_the_keys_that_botocore_chooses(parquetfs, aws, enter, botocore_finds, name):
    key_id, token = botocore_finds[name]
    assert key_id == CHOSEN[name].outcome
    assert parquetfs.cat(*enter(CHOSEN[name])) == csv_of([1, 2])
    assert {signer_of(asked) for asked in aws.of_s3()} == {key_id}
    if not aws.sessions:
        assert {asked.headers.get("x-amz-security-token") for asked in aws.of_s3()} == {token}


@pytest.mark.parametrize("name", FAILING)
def test_a_source_that_fails_is_not_passed_over(parquetfs, aws, enter, botocore_finds, name):
    assert botocore_finds[name] == "error"
    message = parquetfs.error("cat", *enter(FAILING[name]), "--log-level", "debug", "--ignore-corrupt-files")
    assert FAILING[name].outcome in message and "secret-" not in message
    assert not aws.of_s3()


@pytest.mark.parametrize("set_up", REFUSED_BY_NAME, ids=lambda set_up: set_up.outcome)
def test_what_is_refused_by_name(parquetfs, aws, enter, set_up):
    arguments = enter(set_up)
    assert set_up.outcome in parquetfs.error("cat", *arguments)
    assert not aws.requests
    assert parquetfs.cat(*arguments, "--no-sign-request") == csv_of([1, 2])


def test_the_instance_is_asked_only_with_the_option(parquetfs, aws, enter):
    assert parquetfs.cat(*enter(SetUp(None, variables={"AWS_EC2_METADATA_DISABLED": "false"}))) == csv_of([1, 2])
    assert aws.requests == aws.of_s3() and not any(map(signer_of, aws.requests))


@pytest.mark.parametrize(
    ("path", "answer", "words"),
    [
        ("/token", (403, b""), "does not speak IMDSv2"),
        ("/security-credentials/", (404, b""), "names no role"),
        ("/my+role", (200, {"Code": "AssumeRoleUnauthorizedAccess"}), "no keys to give: AssumeRoleUnauthorizedAccess"),
    ],
)
def test_an_instance_with_no_keys(parquetfs, aws, enter, path, answer, words):
    usual = aws.answer
    aws.answer = lambda asked: answer if asked.path.endswith(path) else usual(asked)
    assert words in parquetfs.error("cat", *enter(CHOSEN["an instance"]))
    assert not aws.of_s3()


@pytest.mark.parametrize("name", ["an instance", "a container's token"])
def test_the_keys_of_a_host_go_through_no_proxy(parquetfs, aws, enter, monkeypatch, name):
    arguments = enter(CHOSEN[name])
    with Aws() as web_proxy:
        web_proxy.answer = lambda asked: (418, b"")
        monkeypatch.setenv("http_proxy", web_proxy.url)
        assert "HTTP 418" in parquetfs.error("cat", *arguments)
    assert {(asked.path.split("/")[3], signer_of(asked)) for asked in web_proxy.requests} == {
        ("b", CHOSEN[name].outcome)
    }


def test_what_sts_is_told(parquetfs, aws, enter, monkeypatch):
    settings = "role_session_name = me@x\nexternal_id = a+b/c=d\nduration_seconds = 1200\n"
    arguments = enter(SetUp(None, f"[default]\n{role('a', 'default')}{settings}", SHARED))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", aws.url)
    assert parquetfs.cat(*arguments, "--endpoint-url", aws.url) == csv_of([1, 2])
    run_client(
        "import botocore.session\nbotocore.session.Session().get_credentials().get_frozen_credentials()",
        only_needs=RECENT_BOTOCORE,
    )
    ours, of_botocore = aws.forms()
    assert ours == of_botocore and len(ours) == 6


@pytest.mark.parametrize(
    "name", ["a chain", "a role by a web identity", "an expired SSO token is refreshed", "an instance"]
)
def test_every_service_is_asked_again_when_it_fails(parquetfs, aws, enter, name):
    usual = aws.answer
    faults = [(503, b""), (200, b""), None]

    def answer(asked):
        is_s3 = asked.path.startswith("/b")
        return (None if is_s3 else faults[(len(aws.requests) - 1) % 3]) or usual(asked)

    aws.answer = answer
    assert parquetfs.cat(*enter(CHOSEN[name])) == csv_of([1, 2])
    assert {signer_of(asked) for asked in aws.of_s3()} == {CHOSEN[name].outcome}


@pytest.mark.parametrize(
    "name", ["a role by a process", "an expired SSO token is refreshed", "a container's token file"]
)
def test_no_secret_is_shown(aws, enter, all_that_is_shown, name):
    enter(CHOSEN[name])

    def repeat_the_request():
        aws.answer = lambda asked: (400, {"code": "ExpiredToken", "message": f"got {asked.body} {asked.headers}"})

    shown = all_that_is_shown("s3://b/t", "--refresh", "0", disturb=repeat_the_request)
    assert "ExpiredToken: got" in shown and "secret-" not in shown


def test_a_home_that_may_not_be_read(parquetfs, aws, enter, home, tmp_path):
    arguments = enter(SetUp(None, "not a config file", variables=ENV))
    assert "config: line 1" in parquetfs.error("cat", *arguments)
    os.chown(home, 65534, 65534)
    home.chmod(0o700)
    command = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search", parquetfs, "cat", *arguments]
    assert subprocess.check_output(command, cwd=tmp_path, timeout=60) == csv_of([1, 2])
