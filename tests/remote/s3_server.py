"""A real S3 server on loopback, and just enough of a client to fill it."""

import hashlib
import hmac
import http.client
import json
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from servers import free_port, running

KEY_ID = "parquetfs-test-key"
SECRET = "parquetfs-test-secret"
REGION = "us-east-1"


class Server:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def request(self, method, path, body=b"", query="", service="s3", headers=()):
        """The body of the answer to a signed request, which must succeed."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        signed = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        names = ";".join(signed)
        lines = [method, quote(path), query, *(f"{name}:{value}" for name, value in signed.items()), "", names, digest]
        scope = f"{now[:8]}/{REGION}/{service}/aws4_request"
        statement = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n" + hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), statement]:
            key = hmac.digest(key, part.encode(), "sha256")
        proof = f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            target = quote(path) + (query and f"?{query}")
            connection.request(method, target, body, {**signed, **dict(headers), "authorization": proof})
            answer = connection.getresponse()
            text = answer.read()
        assert answer.status < 300, text
        return text

    def bucket(self, name):
        self.request("PUT", f"/{name}")
        return Bucket(self, name)

    def is_ready(self):
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == 200
        except OSError:
            return False


class Bucket:
    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = f"s3://{name}"

    def put(self, key, data):
        """Returns the object's URL."""
        self.server.request("PUT", f"/{self.name}/{key}", data)
        return f"{self.url}/{key}"

    def upload(self, path, key=None):
        """Copies a file, or all that is below a folder, and returns the copy's URL."""
        path = Path(path)
        key = key or path.name
        if path.is_file():
            return self.put(key, path.read_bytes())
        for file in path.rglob("*"):
            if file.is_file():
                self.put(f"{key}/{file.relative_to(path)}", file.read_bytes())
        return f"{self.url}/{key}"

    def delete(self, key):
        self.server.request("DELETE", f"/{self.name}/{key}")

    def make_public(self, listing=True):
        actions = {"s3:GetObject": f"{self.name}/*"} | ({"s3:ListBucket": self.name} if listing else {})
        rules = [
            {"Effect": "Allow", "Principal": "*", "Action": action, "Resource": f"arn:aws:s3:::{resource}"}
            for action, resource in actions.items()
        ]
        policy = json.dumps({"Version": "2012-10-17", "Statement": rules})
        self.server.request("PUT", f"/{self.name}", policy.encode(), query="policy=")


@contextmanager
def run_minio(program, folder):
    """With these settings MinIO listens only on loopback and calls nobody."""
    server = Server(free_port())
    for name in ["data", "certs"]:
        (folder / name).mkdir()
    environment = {
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_SITE_REGION": REGION,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        # The default depends on free memory, and can be low enough to throttle a parallel read.
        "MINIO_API_REQUESTS_MAX": "1000",
    }
    options = ["--quiet", "--address", f"127.0.0.1:{server.port}", "--certs-dir", folder / "certs"]
    with running([program, "server", *options, folder / "data"], folder, server.is_ready, environment):
        yield server
