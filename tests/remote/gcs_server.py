"""A stand-in for Google Cloud Storage's JSON API and Google's token endpoint, written from their references."""

import base64
import gzip
import hashlib
import itertools
import json
import re
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote

from clients import run_client
from s3_server import Bucket
from servers import StandIn, ranged

EMAIL = "reader@own-project.iam.example"
USER = {"client_id": "the-client", "client_secret": "secret-of-the-client", "refresh_token": "1//refresh+token"}
AUDIENCE = "https://oauth2.googleapis.com/token"
SCOPES = {f"https://www.googleapis.com/auth/devstorage.{right}" for right in ("read_only", "read_write")}
SHA256_IN_DER = bytes.fromhex("3031300d060960864801650304020105000420")  # RFC 8017, 9.2.

MAKE_KEYS = """
from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric import rsa
keys = [rsa.generate_private_key(65537, 2048) for _ in range(2)]
pems = [key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode() for key in keys]
print(json.dumps([*pems, keys[0].public_key().public_numbers().n]))
"""


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def error(status, message):
    return status, {"error": {"code": status, "message": message, "errors": [{"message": message}]}}


@dataclass
class Object:
    data: bytes
    generation: int
    encoding: str

    def resource(self, name):
        updated = datetime.fromtimestamp(self.generation / 1e6, UTC).isoformat(timespec="milliseconds")
        fields = {"kind": "storage#object", "name": name, "size": str(len(self.data))}
        return fields | {"generation": str(self.generation), "updated": updated.replace("+00:00", "Z")}


class GcsBucket(Bucket):
    def __init__(self, name, public, requester_pays):
        self.name, self.url = name, f"gs://{name}"
        self.objects, self.public, self.requester_pays = {}, public, requester_pays

    def put(self, key, data, encoding="identity"):
        self.objects[key] = Object(data, time.time_ns() // 1000, encoding)
        return f"{self.url}/{key}"

    def delete(self, key):
        del self.objects[key]


def only_fields(resource, fields):
    """A partial response, for `fields` such as `a,b(c,d)`."""
    wanted = dict(re.findall(r"(\w+)(?:\((.*?)\))?", fields))
    return {
        name: [only_fields(item, wanted[name]) for item in value] if wanted.get(name) else value
        for name, value in resource.items()
        if not fields or name in wanted
    }


class Gcs(StandIn):
    def __init__(self):
        super().__init__()
        self.private_key, self.other_key, self._modulus = run_client(MAKE_KEYS, only_needs="cryptography")
        self._buckets, self._numbers = {}, itertools.count()
        self.reset()

    def reset(self):
        self.requests, self.tokens = [], {}  # When each token expires.
        self.token_life, self.page_size = 3600, 1000

    def bucket(self, name=None, public=False, requester_pays=False):
        name = name or f"bucket-{next(self._numbers)}"
        return self._buckets.setdefault(name, GcsBucket(name, public, requester_pays))

    def service_account(self, **changes):
        account = {"type": "service_account", "project_id": "own-project", "client_email": EMAIL}
        key = {"private_key_id": "key-1", "private_key": self.private_key}
        return account | key | {"token_uri": f"{self.url}/token"} | changes

    def user(self, **changes):
        return {"type": "authorized_user", **USER, "token_uri": f"{self.url}/token"} | changes

    def answer(self, asked):
        if (asked.method, asked.path) == ("POST", "/token"):
            return self._grant(dict(parse_qsl(asked.body.decode())))
        route = re.fullmatch(r"(/download)?/storage/v1/b/([^/]+)/o(?:/([^/]+))?", asked.path)
        if asked.method != "GET" or not route:
            return error(400, "Not a call of the API.")
        bucket = self._buckets.get(route[2])
        token = asked.headers.get("authorization", "").removeprefix("Bearer ")
        if token and self.tokens.get(token, 0) < time.time():
            return error(401, f"Invalid Credentials: {token}")
        if not bucket:
            return error(404, "The specified bucket does not exist.")
        if not token and not bucket.public:
            return error(401, "Anonymous caller does not have access.")
        if bucket.requester_pays and not (asked.query.get("userProject") or asked.headers.get("x-goog-user-project")):
            return error(400, "Bucket is a requester pays bucket but no user project provided.")
        return self._get(asked, bucket, unquote(route[3])) if route[3] else self._list(bucket, asked.query)

    def _grant(self, form):
        if form["grant_type"] == "refresh_token":
            is_good = all(form.get(name) == value for name, value in USER.items())
        else:
            is_good = form["grant_type"].endswith(":jwt-bearer") and self._is_signed(form["assertion"])
        if not is_good:
            return 400, {"error": "invalid_grant", "error_description": f"Refused: {' '.join(form.values())}"}
        token = f"ya29.{secrets.token_urlsafe()}"
        self.tokens[token] = time.time() + self.token_life
        return 200, {"access_token": token, "expires_in": self.token_life, "token_type": "Bearer"}

    def _is_signed(self, assertion):
        head, claims, signature = map(from_base64url, assertion.split("."))
        digest = SHA256_IN_DER + hashlib.sha256(assertion.rpartition(".")[0].encode()).digest()
        padded = b"\0\1" + b"\xff" * (253 - len(digest)) + b"\0" + digest
        claims = json.loads(claims)
        return (
            pow(int.from_bytes(signature), 65537, self._modulus) == int.from_bytes(padded)
            and json.loads(head) == {"alg": "RS256", "typ": "JWT", "kid": "key-1"}
            and (claims["iss"], claims["aud"]) == (EMAIL, AUDIENCE)
            and bool(SCOPES & set(claims["scope"].split()))
            and claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
        )

    @staticmethod
    def _get(asked, bucket, name):
        found, is_media = bucket.objects.get(name), asked.query.get("alt") == "media"
        if not found or asked.query.get("generation", str(found.generation)) != str(found.generation):
            message = f"No such object: {bucket.name}/{name}"
            return (404, message.encode()) if is_media else error(404, message)
        if asked.query.get("ifGenerationMatch", str(found.generation)) != str(found.generation):
            return error(412, "At least one of the pre-conditions you specified did not hold.")
        if not is_media:
            return 200, only_fields(found.resource(name), asked.query.get("fields", ""))
        headers = {"X-Goog-Generation": found.generation, "X-Goog-Stored-Content-Encoding": found.encoding}
        if found.encoding != "gzip":
            return ranged(asked, found.data, headers)
        if "gzip" in asked.headers.get("accept-encoding", ""):
            return ranged(asked, found.data, headers | {"Content-Encoding": "gzip"})
        return 200, gzip.decompress(found.data), headers

    def _list(self, bucket, query):
        prefix, delimiter = query.get("prefix", ""), query.get("delimiter")
        entries = {}
        for name, found in list(bucket.objects.items()):
            if name.startswith(prefix) and name >= query.get("startOffset", ""):
                end = name.find(delimiter, len(prefix)) + 1 if delimiter else 0
                entries[name[:end] or name] = None if end else found
        after = base64.b64decode(query.get("pageToken", "")).decode()
        left = sorted(name for name in entries if name > after)
        names = left[: min(self.page_size, int(query.get("maxResults", 1000)))]
        page = {
            "kind": "storage#objects",
            "items": [entries[name].resource(name) for name in names if entries[name]],
            "prefixes": [name for name in names if not entries[name]],
            "nextPageToken": len(left) > len(names) and base64.b64encode(names[-1].encode()).decode(),
        }
        return 200, only_fields({name: value for name, value in page.items() if value}, query.get("fields", ""))
