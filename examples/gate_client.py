"""Asks the gate about one tool call. It reads PRECEDENT_GATE and PRECEDENT_TOKEN, and needs no package."""

import json
import os
import re
import uuid
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

# A segment can't hold a slash or a backslash, and refusals give * and % a meaning.
SPELLED = {"/": "⟨slash⟩", "\\": "⟨backslash⟩", "*": "⟨star⟩", "%": "⟨percent⟩", "⟨": "⟨bracket⟩"}
# A character may take two of a segment's 256 units, and a piece has up to two marks.
PIECE = 125


def path_of(tool: str, arguments: dict[str, Any]) -> list[str]:
    """The tool, then `name=JSON` for each argument, by name. No two calls have the same path."""
    texts = [f"{name_of(name)}={as_json(value)}" for name, value in sorted(arguments.items())]
    return [segment for text in [name_of(tool), *texts] for segment in segments_of(text)]


def as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False)


def name_of(name: str) -> str:
    return name if re.fullmatch(r"\w[\w.-]*", name) else as_json(name)


def segments_of(text: str) -> list[str]:
    """Long text goes on in further segments, with … on both sides of each break."""
    text = "".join(SPELLED.get(c, c) if c.isprintable() else f"⟨U+{ord(c):04X}⟩" for c in text)
    return "…/…".join(text[start : start + PIECE] for start in range(0, len(text), PIECE)).split("/")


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
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['PRECEDENT_TOKEN']}")
    try:
        with urlopen(request, timeout=timeout) as response:
            return json.load(response)
    except HTTPError as error:
        return {"outcome": "denied", "reason": json.load(error)["reason"]}
