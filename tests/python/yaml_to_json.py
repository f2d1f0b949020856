"""Prints each YAML document on standard input as one line of JSON."""

import json
import sys

import yaml

for document in yaml.safe_load_all(sys.stdin):
    if document is not None:
        print(json.dumps(document))
