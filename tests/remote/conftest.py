"""Every test here has only loopback to talk to, and none of the user's own settings."""

import itertools
import os
import re
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from fault_proxy import Proxy
from needs import AS_ROOT, lack, peer_program
from s3_server import KEY_ID, SECRET, run_minio

pytest.register_assert_rewrite("cloud_cases")
bucket_numbers = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def only_loopback(pytestconfig):
    if not pytestconfig.has_own_network:
        lack("a network namespace", AS_ROOT)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with run_minio(peer_program("MinIO", "bin/minio"), tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path_factory):
    """An empty home folder, and no variable that names a server or a secret."""
    for name in list(os.environ):
        if re.search(r"(?i)^(AWS|AZURE|GOOGLE|CLOUDSDK|STORAGE|HF|ICEBERG|XDG|SSL_CERT)_|_(PROXY|CA_BUNDLE)$", name):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def default_endpoint(request):
    """Without MinIO it is a port that refuses, so that the tests of other servers still run."""
    if Path(sys.prefix, "bin/minio").exists():
        yield request.getfixturevalue("s3").url
        return
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture(autouse=True)
def aws_folder(default_endpoint, home, monkeypatch):
    """Points the environment at the S3 server, and returns an empty `~/.aws`."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", default_endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (home / ".aws").mkdir()
    return home / ".aws"


@pytest.fixture
def bucket(s3):
    """An empty bucket."""
    return s3.bucket(f"bucket-{next(bucket_numbers)}")


@pytest.fixture
def proxy(s3, aws_folder, monkeypatch):
    """Stands between the program and the S3 server. Uploads go around it."""
    with closing(Proxy(s3.port)) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.url)
        yield running


@pytest.fixture
def all_that_is_shown(mount, tmp_path_factory):
    """`all_that_is_shown(source, *options)` is the text in which no secret may be.

    It mounts the source with a debug log, and gives the mount table, every `.meta` file of `table`, and the log.
    `disturb()` is called before a last read, which should then fail.
    """

    def gather(source, *options, table="", disturb=lambda: None):
        log = tmp_path_factory.mktemp("log") / "log"
        folder = mount(source, *options, "--log-level", "debug", "--log-file", log) / table
        files = [Path(above, name) for above, _, names in os.walk(folder / ".meta") for name in names]
        assert len(files) > 10
        shown = [b"%s\n%s" % (bytes(file), file.read_bytes()) for file in [*files, folder / "@help.txt"]]
        disturb()
        with suppress(OSError):
            (folder / "@all.csv").read_bytes()
        last = [folder / ".meta/errors.log", log, Path("/proc/self/mounts")]
        return b"\n".join(shown + [file.read_bytes() for file in last]).decode(errors="replace")

    return gather
