"""One stand-in for STS, SSO, a container's and an instance's credentials, and an S3 that holds keys to their lifetime.

A key's id tells where it came from: `role.a.by.env` is the role `a`, assumed with the key `env`.
"""

import hashlib
import hmac
import itertools
import json
import re
import time
from urllib.parse import parse_qsl, quote, unquote

from servers import StandIn, ranged

INSTANCE_ROLES = "/latest/meta-data/iam/security-credentials/"
START_URL = "https://start.invalid/start"


def secret_of(key_id):
    return "secret-" + hashlib.sha1(key_id.encode()).hexdigest()


def iso_time(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def arn(role):
    return f"arn:aws:iam::123456789012:role/{role}"


def stored(key_id):
    """The lines of a profile that has this key."""
    return f"aws_access_key_id = {key_id}\naws_secret_access_key = {secret_of(key_id)}\n"


def exported(key_id):
    return {"AWS_ACCESS_KEY_ID": key_id, "AWS_SECRET_ACCESS_KEY": secret_of(key_id)}


def printed(key_id, **more):
    """What a credential_process prints."""
    return json.dumps({"Version": 1, "AccessKeyId": key_id, "SecretAccessKey": secret_of(key_id), **more})


def sso_login(name, token, lasts=3600, **more):
    """The file that `aws sso login` leaves for a session or a start URL, by its path in the home folder."""
    login = {"accessToken": token, "expiresAt": iso_time(time.time() + lasts), **more}
    return {f".aws/sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json": json.dumps(login)}


def refreshable(token):
    """For sso_login()."""
    return {
        "refreshToken": token,
        "clientId": "client",
        "clientSecret": "secret-of-client",
        "registrationExpiresAt": iso_time(time.time() + 3600),
    }


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def signer_of(asked):
    """The key's id, or None."""
    found = re.search("Credential=([^/]+)/", asked.headers.get("authorization", ""))
    return found and found[1]


def xml_error(status, code, message="no", service="s3"):
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return status, (error if service == "s3" else f"<ErrorResponse>{error}</ErrorResponse>").encode()


class Aws(StandIn):
    """S3 has one bucket, `b`. Whatever the name of a role or a token, it is refused if it holds `denied`."""

    def __init__(self):
        super().__init__()
        self.objects = {}
        self.lifetime = 3600  # Of the keys that it gives out, in seconds.
        self.grace = 0  # For which it still takes them after that.
        self.delay = 0  # Of S3.
        self.page_size = 1000
        self.page_tokens = {}
        self.make_page_token = lambda: f"a+b/{len(self.page_tokens)}="
        self.checks_keys = True
        self.revoked = {}  # The status and the code with which a key is refused, by its id.
        self.sessions = {}  # The key's id and the end of its life, by session token.
        self.expired_requests = 0
        self.used_refresh_tokens = None  # A set, if each works only once.
        self._numbers = itertools.count()

    def asked_for(self, path):
        return [asked for asked in self.requests if asked.path == path]

    def of_s3(self):
        return [asked for asked in self.requests if asked.path.split("/")[1] == "b"]

    def forms(self):
        return [dict(parse_qsl(asked.body.decode())) for asked in self.asked_for("/")]

    def answer(self, asked):
        if asked.path.split("/")[1] == "b":
            time.sleep(self.delay)
            return self._refusal(asked, "s3") or self._s3(asked)
        if asked.path.startswith("/latest/"):
            return self._instance(asked)
        services = {"/container": self._container, "/federation/credentials": self._portal, "/token": self._oidc}
        return services.get(asked.path, self._sts)(asked)

    def _issue(self, key_id):
        token, end = f"secret-session/{next(self._numbers)}+=", int(time.time() + self.lifetime)
        self.sessions[token] = key_id, end
        return key_id, secret_of(key_id), token, end

    def _refusal(self, asked, service):
        key_id = signer_of(asked)
        if not self.checks_keys or not key_id:
            return None
        if key_id in self.revoked:
            return xml_error(*self.revoked[key_id], service=service)
        if not self._is_signed_right(asked, key_id, service):
            return xml_error(403, "SignatureDoesNotMatch", service=service)
        if not key_id.startswith(("role.", "web.", "sso.", "container", "instance")):
            return None
        owner, end = self.sessions.get(asked.headers.get("x-amz-security-token"), (None, 0))
        if owner != key_id:
            return xml_error(400, "InvalidToken", service=service)
        if time.time() >= end + self.grace:
            self.expired_requests += 1
            return xml_error(400, "ExpiredToken", service=service)
        return None

    @staticmethod
    def _is_signed_right(asked, key_id, service):
        scope, names, signature = re.search(
            r"/(\S+), SignedHeaders=(\S+), Signature=(\S+)", asked.headers["authorization"]
        ).groups()
        query = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(asked.query.items()))
        headers = [f"{name}:{asked.headers[name]}" for name in names.split(";")]
        lines = [asked.method, asked.path, query, *headers, "", names, hashlib.sha256(asked.body).hexdigest()]
        digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = f"AWS4{secret_of(key_id)}".encode()
        for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{asked.headers['x-amz-date']}\n{scope}\n{digest}"]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature and scope.split("/")[2] == service

    def _s3(self, asked):
        key = unquote(asked.path)[len("/b/") :]
        if "denied" in asked.query.get("prefix", key):
            return xml_error(403, "AccessDenied")
        if "list-type" in asked.query:
            return self._listing(asked.query)
        if key not in self.objects:
            return xml_error(404, "NoSuchKey")
        return ranged(asked, self.objects[key], {"ETag": f'"{hashlib.md5(self.objects[key]).hexdigest()}"'})

    def _listing(self, query):
        """Of a folder that holds only files."""
        keys = sorted(key for key in self.objects if key.startswith(query["prefix"]))
        start = self.page_tokens[query["continuation-token"]] if "continuation-token" in query else 0
        end = start + min(self.page_size, int(query.get("max-keys", 1000)))
        text = f"<EncodingType>url</EncodingType><IsTruncated>{json.dumps(end < len(keys))}</IsTruncated>"
        if end < len(keys):
            token = self.make_page_token()
            self.page_tokens[token] = end
            text += f"<NextContinuationToken><![CDATA[{token}]]></NextContinuationToken>"
        for key in keys[start:end]:
            text += f"<Contents><Key>{quote(key)}</Key><LastModified>{iso_time(1e9)}</LastModified>"
            text += f"<ETag>{hashlib.md5(self.objects[key]).hexdigest()}</ETag><Size>{len(self.objects[key])}</Size>"
            text += "</Contents>"
        return 200, f"<ListBucketResult>{text}</ListBucketResult>".encode()

    def _sts(self, asked):
        form = dict(parse_qsl(asked.body.decode()))
        action, role = form["Action"], form["RoleArn"].rpartition("/")[2]
        assert (asked.method, form["Version"]) == ("POST", "2011-06-15")
        assert re.fullmatch(r"[\w+=,.@-]{2,64}", form["RoleSessionName"])
        if action == "AssumeRoleWithWebIdentity":
            assert not signer_of(asked)
            token = form["WebIdentityToken"].strip()
            if "denied" in token:
                return xml_error(400, "InvalidIdentityToken", f"got {token}", "sts")
            key_id = f"web.{role}.by.{token.removeprefix('secret-')}"
        else:
            assert action == "AssumeRole"
            if refusal := self._refusal(asked, "sts"):
                return refusal
            key_id = f"role.{role}.by.{signer_of(asked)}"
        if "denied" in role:
            return xml_error(403, "AccessDenied", service="sts")
        *keys, end = self._issue(key_id if self.checks_keys else "any")
        tags = ["AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"]
        fields = "".join(f"<{tag}>{text}</{tag}>" for tag, text in zip(tags, [*keys, iso_time(end)], strict=True))
        result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
        namespace = "https://sts.amazonaws.com/doc/2011-06-15/"
        return 200, f'<{action}Response xmlns="{namespace}">{result}</{action}Response>'.encode()

    def _portal(self, asked):
        token, role = asked.headers["x-amz-sso_bearer_token"], asked.query["role_name"]
        assert (asked.method, asked.query["account_id"]) == ("GET", "123456789012")
        if "denied" in token:
            return 401, {"message": f"got {token}"}, {"x-amzn-ErrorType": "UnauthorizedException"}
        if "denied" in role:
            return 403, {"message": "No access"}, {"x-amzn-ErrorType": "ForbiddenException"}
        key_id, secret, session, end = self._issue(f"sso.{role}.by.{token.removeprefix('secret-')}")
        keys = {"accessKeyId": key_id, "secretAccessKey": secret, "sessionToken": session, "expiration": end * 1000}
        return 200, {"roleCredentials": keys}

    def _oidc(self, asked):
        grant = json.loads(asked.body)
        token = grant.pop("refreshToken")
        assert grant == {"grantType": "refresh_token", "clientId": "client", "clientSecret": "secret-of-client"}
        if "denied" in token or token in (self.used_refresh_tokens or ()):
            refusal = {"error": "invalid_grant", "error_description": f"got {token} and secret-of-client"}
            return 400, refusal, {"x-amzn-ErrorType": "InvalidGrantException"}
        if self.used_refresh_tokens is not None:
            self.used_refresh_tokens.add(token)
        renewed = {"accessToken": f"{token}-access", "refreshToken": f"{token}-next"}
        return 200, {**renewed, "tokenType": "Bearer", "expiresIn": self.lifetime}

    def _host_keys(self, key_id):
        key_id, secret, token, end = self._issue(key_id)
        return 200, {"AccessKeyId": key_id, "SecretAccessKey": secret, "Token": token, "Expiration": iso_time(end)}

    def _container(self, asked):
        token = asked.headers.get("authorization", "")
        if "denied" in token:
            return 401, {"code": "AccessDenied", "message": f"got {token}"}
        return self._host_keys("container" + token.replace("secret-", ".by."))

    def _instance(self, asked):
        if (asked.method, asked.path) == ("PUT", "/latest/api/token"):
            assert 1 <= int(asked.headers["x-aws-ec2-metadata-token-ttl-seconds"]) <= 21600
            return 200, b"secret-of-instance"
        if asked.headers.get("x-aws-ec2-metadata-token") != "secret-of-instance":
            return 401, b""
        if asked.path == INSTANCE_ROLES:
            return 200, b"my+role"
        return self._host_keys("instance") if asked.path == INSTANCE_ROLES + "my+role" else (404, b"")
