"""Azurite, Microsoft's emulator of Blob Storage, and just enough of a client to fill it."""

import base64
import http.client
import itertools
from contextlib import closing, contextmanager
from urllib.parse import quote, urlencode

from clients import run_client
from needs import peer_program
from s3_server import Bucket
from servers import StandIn, is_listening, running

ACCOUNT = "tester"
KEY = base64.b64encode(b"the account key of the tests of parquetfs").decode()
PORT = 10000  # Where UseDevelopmentStorage looks. The tests have a network of their own.
ENDPOINT = f"http://127.0.0.1:{PORT}/{ACCOUNT}"

SIGN_WITH_THE_OFFICIAL_CLIENT = """
from azure.storage.blob import BlobServiceClient, generate_account_sas, generate_container_sas
account, key = given
development = BlobServiceClient.from_connection_string("UseDevelopmentStorage=true")
development_key = getattr(development.credential, "account_key", development.credential)
print(json.dumps({
    "development key": development_key,
    "development": generate_account_sas("devstoreaccount1", development_key, "sco", "rwdlc", "2099-01-01"),
    "all": generate_account_sas(account, key, "sco", "rwdlc", "2099-01-01"),
    "read": generate_account_sas(account, key, "co", "rl", "2099-01-01"),
    "expired": generate_account_sas(account, key, "co", "rl", "2020-01-01"),
    "one container": generate_container_sas(account, "signed", key, permission="rl", expiry="2099-01-01"),
}))
"""


def exchange(method, target, body=b"", headers=()):
    with closing(http.client.HTTPConnection("127.0.0.1", PORT, timeout=60)) as connection:
        connection.request(method, target, body, dict(headers))
        answer = connection.getresponse()
        return answer.status, answer.read(), dict(answer.getheaders())


class Container(Bucket):
    def __init__(self, name, account, sas, headers):
        self.name, self.url = name, f"az://{name}"
        self.long_url = f"abfss://{name}@{account}.dfs.core.windows.net"
        self._account, self._sas = account, sas
        self._request("PUT", "", query="restype=container&", headers=headers)

    def _request(self, method, key, body=b"", query="", headers=()):
        path = "/".join(filter(None, ["", self._account, self.name, quote(key)]))
        status, text, _ = exchange(method, f"/{path}?{query}{self._sas}", body, headers)
        assert status < 300, text

    def put(self, key, data, **metadata):
        headers = {f"x-ms-meta-{name}": value for name, value in metadata.items()}
        self._request("PUT", key, data, headers={"x-ms-blob-type": "BlockBlob", **headers})
        return f"{self.url}/{key}"

    def delete(self, key):
        self._request("DELETE", key)


class Azurite:
    port = PORT

    def __init__(self, sas):
        self.sas = sas
        self._numbers = itertools.count()

    def bucket(self, name=None, public=None, development=False):
        """An empty container. `public` is "blob" or "container"."""
        account, sas = ("devstoreaccount1", self.sas["development"]) if development else (ACCOUNT, self.sas["all"])
        headers = {"x-ms-blob-public-access": public} if public else {}
        return Container(name or f"container-{next(self._numbers)}", account, sas, headers)


@contextmanager
def run_azurite(folder):
    sas = run_client(SIGN_WITH_THE_OFFICIAL_CLIENT, [ACCOUNT, KEY])
    accounts = f"{ACCOUNT}:{KEY};devstoreaccount1:{sas.pop('development key')}"
    command = [peer_program("Azurite", f"azurite/{name}") for name in ("bin/node", "node_modules/.bin/azurite-blob")]
    command += f"--silent --blobHost 127.0.0.1 --blobPort {PORT} --inMemoryPersistence --disableTelemetry".split()
    with running(command, folder, lambda: is_listening(PORT), {"AZURITE_ACCOUNTS": accounts}):
        yield Azurite(sas)


class Gateway(StandIn):
    """Stands before Azurite for what Azure does and Azurite does not: tokens that expire, and short or empty pages."""

    def __init__(self, azurite):
        super().__init__()
        self.tokens = None  # Those that it takes, if it wants one.
        self._sas = azurite.sas["read"]

    def answer(self, asked):
        token = asked.headers.get("authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            error = f"<Error><Code>InvalidAuthenticationInfo</Code><Message>Not {token}.</Message></Error>"
            return 401, error.encode()
        query = dict(asked.query)
        if query.get("comp") == "list":
            marker = query.pop("marker", "")
            if not marker.startswith("go:"):
                page = f"<EnumerationResults><Blobs/><NextMarker>go:{marker}</NextMarker></EnumerationResults>"
                return 200, page.encode()
            query = {"maxresults": 3, **query} | ({"marker": marker[3:]} if marker[3:] else {})
        headers = {name: asked.headers[name] for name in ("range", "if-match", "x-ms-version") if name in asked.headers}
        status, body, fields = exchange(asked.method, f"{asked.path}?{self._sas}&{urlencode(query)}", headers=headers)
        fields = {name.title(): value for name, value in fields.items()}
        fields.pop("Transfer-Encoding", None)
        return status, body, fields
