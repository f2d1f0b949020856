"""A schema registry, for what Apicurio can't show: TLS, authentication, GUIDs and outages. It also issues tokens.

Takes its settings as JSON, and prints its port.
"""

import base64
import json
import ssl
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

settings = json.loads(sys.argv[1])
schemas = []
subjects = {}
issued = []


def missing(code):
    return 404, {"error_code": code, "message": "not found"}


def content(schema):
    return schema.get("schemaType") or "AVRO", schema["schema"]


def token():
    """An unsigned JWT, which a broker's default validator takes."""
    parts = {"alg": "none"}, {"sub": settings["subject"], "iat": int(time.time()) - 60, "exp": int(time.time()) + 3600}
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def answer(path, body):
    match path:
        case ["token"]:
            issued.append(f"Bearer {(made := token())}")
            return 200, {"access_token": made, "token_type": "Bearer", "expires_in": 3600}
        case ["subjects"]:
            return 200, list(subjects)
        case ["schemas", "ids" | "guids" as kind, wanted] if kind == "ids" or settings.get("guids", True):
            unknown = (403, {"error_code": 403}) if settings.get("forbids_unknown") else missing(40403)
            return next(((200, it) for it in schemas if str(it[kind[:-1]]) == wanted), unknown)
        case ["subjects", subject, "versions", version]:
            versions = subjects.get(subject, [])
            return next(((200, it) for it in versions if str(it["version"]) == version), missing(40402))
        case ["subjects", subject, *registering] if body:
            schema, versions = json.loads(body), subjects.setdefault(subject, [])
            found = next((it for it in versions if content(it) == content(schema)), None)
            if found or not registering:
                return (200, found) if found else missing(40403)
            if subject in settings.get("incompatible", []):
                return 409, {"error_code": 409, "message": "incompatible with an earlier schema"}
            schema |= {"id": len(schemas) + 1, "guid": str(uuid.uuid4())}
            schemas.append(schema | {"subject": subject, "version": len(versions) + 1})
            versions.append(schemas[-1])
            return 200, schemas[-1]
    return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}


def is_authorized(path, headers):
    given = headers.get("Authorization")
    if "headers" in settings and path != "/token":
        return given in issued and all(headers.get(name) == value for name, value in settings["headers"].items())
    return given in settings.get("authorizations", [None])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        outage = Path(settings["outage"])
        while outage.with_name("hang").exists():
            time.sleep(0.05)
        if outage.exists():
            status, reply = 503, {}
        elif not is_authorized(self.path, self.headers):
            status = settings.get("refusal", 401)
            reply = {"error_code": status, "message": "Unauthorized"}
        else:
            status, reply = answer([unquote(part) for part in urlsplit(self.path).path.split("/")[1:]], body)
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.handle_error = lambda *_: None
if folder := settings.get("certificates"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/ca.crt")
    context.load_cert_chain(f"{folder}/server.crt", f"{folder}/server.key")
    context.verify_mode = ssl.CERT_REQUIRED if settings.get("mutual", True) else ssl.CERT_NONE
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
