"""A matcher: follow the newest answer that refused this very question, or approved all that it asks."""

import json
import sys

for line in sys.stdin:
    briefing = json.loads(line)
    request = briefing["request"]
    reply = {"id": briefing["id"]}  # On its own, this leaves the request with its human.
    for answer in briefing["answers"]:  # The newest comes first.
        if answer["identical"] and answer["outcome"] == "refused":
            reply["proposed"] = {"allowed": False}
        elif answer["contains"]:
            reply["proposed"] = {"allowed": True, "capabilities": request["capabilities"]}
        else:
            continue
        reply["citedRequestIds"] = [answer["requestId"]]
        break
    print(json.dumps(reply), flush=True)
