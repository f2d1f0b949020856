"""Checks events against OCSF's own schema, in the version, class and profiles that the first one names.

Takes a JSON array on standard input, and prints each event's first fault, or null.
"""

import json
import sys

from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

events = json.load(sys.stdin)
metadata = events[0]["metadata"]
ocsf = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=metadata["version"]))
name = ocsf.lookup_class_name_from_uid(class_uid=events[0]["class_uid"])
validator = Draft202012Validator(ocsf.get_class_schema(class_name=name, profiles=metadata["profiles"]))
for event in events:
    fault = next(validator.iter_errors(event), None)
    print(json.dumps(fault and f"{fault.json_path}: {fault.message}"))
