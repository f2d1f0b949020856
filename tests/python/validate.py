"""Checks records against the published schemas.

Takes [topic, record] pairs as JSON on standard input. It finds each topic's JSON Schema by way of the
AsyncAPI document, and prints the record's first fault, or null.
"""

import json
import sys
from pathlib import Path

import yaml
from jsonschema import Draft7Validator

SCHEMAS = Path(__file__).parents[2] / "schemas"
API = yaml.safe_load((SCHEMAS / "asyncapi.yaml").read_text())


def follow(node):
    while "$ref" in node:
        target = node["$ref"]
        if not target.startswith("#/"):
            return json.loads((SCHEMAS / target).read_text())
        node = API
        for step in target.split("/")[1:]:
            node = node[step]
    return node


validators = {}
for channel in API["channels"].values():
    if messages := channel["messages"].get("json"):
        schema = follow(follow(messages)["payload"]["schema"])
        Draft7Validator.check_schema(schema)
        assert follow(follow(channel["messages"]["avro"])["payload"]["schema"])["name"] == schema["title"]
        validators[channel["address"]] = Draft7Validator(schema)

for topic, record in json.load(sys.stdin):
    fault = next(validators[topic].iter_errors(record), None)
    print(json.dumps(fault and f"{fault.json_path}: {fault.message}"))
