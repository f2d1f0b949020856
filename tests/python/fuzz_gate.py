"""Tests the gate at PRECEDENT_GATE against schemas/openapi.yaml with schemathesis. Arguments go to its `run`."""

import os
import sys
from pathlib import Path

import schemathesis
from schemathesis.cli import schemathesis as command


@schemathesis.hook
def before_call(context, case, kwargs):
    """Nobody answers here, so a valid wait is cut short. One that is out of range is sent as it is."""
    wait = case.body.get("wait") if isinstance(case.body, dict) else None
    if type(wait) in (int, float) and 0 < wait <= 3600:
        case.body["wait"] = 0.001


options = {
    "--url": os.environ["PRECEDENT_GATE"],
    "--header": f"Authorization: Bearer {os.environ['PRECEDENT_TOKEN']}",
    "--checks": "all",
    # Coverage tries each limit and each wrong type. For random bodies too, pass --phases=fuzzing.
    "--phases": "examples,coverage",
    "--request-timeout": "60",
    "--seed": "1",
    # These measure how fast the machine makes up data.
    "--suppress-health-check": "all",
}
file = Path(__file__).parents[2] / "schemas/openapi.yaml"
command(["run", str(file), *(f"{name}={value}" for name, value in options.items()), *sys.argv[1:]])
