"""Asks the gate about one tool call. It reads PRECEDENT_GATE and PRECEDENT_TOKEN, and needs no package."""

import json
import os
import re
import unicodedata
import uuid
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

# The owner sees this name before each tool's, where an MCP server's would be.
SERVER = "app"
NAMES = {"/": "slash", "\\": "backslash", "*": "star", "%": "percent", "⟨": "bracket", " ": "space", "\n": "newline"}


def path_of(tool: str, arguments: dict[str, Any]) -> list[str]:
    """The server, the tool, then `name=JSON` for each argument, by name. No two calls have the same path."""
    texts = [f"{name_of(name)}={as_json(value)}" for name, value in sorted(arguments.items())]
    return [segment for text in [SERVER, tool, *texts] for segment in segments_of(text)]


def as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def name_of(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_.-]+", name) else as_json(name)


def spelled(c: str, is_at_an_end: bool = False) -> str:
    """A segment can't hold a slash, a backslash, a control character or padding, and refusals give * and % a meaning."""
    is_special = unicodedata.category(c) == "Cc" or re.search(r"[/\\*%⟨]", unicodedata.normalize("NFKD", c))
    if is_special or (is_at_an_end and (c.isspace() or c == "\ufeff")):
        return f"⟨{NAMES.get(c, f'U+{ord(c):04X}')}⟩"
    return c


def segment_of(text: str) -> str:
    return "".join(spelled(c, at in (0, len(text) - 1)) for at, c in enumerate(text))


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def segments_of(text: str) -> list[str]:
    """Text that is too long for one segment goes on in further ones, after ⟨more⟩."""
    if units(segment_of(text)) <= 256:
        return [segment_of(text)]
    pieces, used = [""], 0
    for c in text:
        if used + units(spelled(c)) > 216:
            pieces, used = [*pieces, ""], 0
        pieces[-1] += c
        used += units(spelled(c))
    return "⟨more⟩/".join(map(segment_of, pieces)).split("/")


def objection(tool: str, arguments: dict[str, Any], wait: float = 0) -> str | None:
    """None if the tool may run now, once. Otherwise, what to tell the model. It waits `wait` seconds for the owner."""
    try:
        resource = {"namespace": "tools", "path": path_of(tool, arguments)}
        question = {"capabilities": [{"resource": resource, "actions": ["call"], "scope": "exact"}]}
        reply = post({"id": str(uuid.uuid4()), "wait": wait, "questions": [question]}, timeout=wait + 30)
        if reply["outcome"] == "allowed":
            return None
        where = f" The owner can answer at {reply['url']}" if "url" in reply else ""
        return f"The tool did not run. {reply['reason']}{where}"
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        # Only its kind, since an error's text can quote the token.
        return f"The tool did not run. The gate could not be asked ({type(error).__name__}). Tell the user."


def post(body: dict[str, Any], timeout: float) -> Any:
    url = os.environ["PRECEDENT_GATE"].rstrip("/") + "/v1/calls"
    address = urlsplit(url)
    is_on_loopback = address.hostname in ("127.0.0.1", "::1", "localhost")
    # Over plain HTTP, others on the way could read the token and forge the reply. So could a proxy.
    if address.scheme != "https" and not is_on_loopback:
        return {"outcome": "denied", "reason": "Beyond loopback, PRECEDENT_GATE must be HTTPS. Tell the user."}
    opener = build_opener(ProxyHandler({} if is_on_loopback else None))
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['PRECEDENT_TOKEN']}")
    try:
        with opener.open(request, timeout=timeout) as response:
            return json.load(response)
    except HTTPError as error:
        return {"outcome": "denied", "reason": json.load(error)["reason"]}
