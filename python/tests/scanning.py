"""Reads SARIF as a code scanner does, once it has been held to the schema."""

import json
import os
import sysconfig
from collections import namedtuple
from pathlib import Path

import jsonschema
import pytest

#: The wheel's, whatever is first on the PATH.
COMMAND = Path(sysconfig.get_path("scripts"), "tileproof")
Result = namedtuple("Result", "rule level at related text waivers")


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def results(text):
    schema = os.environ.get("TILEPROOF_SARIF_SCHEMA")
    if not schema:
        pytest.skip("TILEPROOF_SARIF_SCHEMA does not name the schema of SARIF 2.1.0")
    log = json.loads(text)
    formats = jsonschema.FormatChecker(["uri", "uri-reference"])
    jsonschema.validate(log, json.loads(Path(schema).read_text()), format_checker=formats)
    (run,) = log["runs"]
    return [
        Result(
            rule=result["ruleId"],
            level=result["level"],
            at=place(*result["locations"]),
            related=[place(location) for location in result["relatedLocations"]],
            text=result["message"]["text"],
            waivers=[suppression["justification"] for suppression in result["suppressions"]],
        )
        for result in run["results"]
    ]


def line_of(phrase, file):
    return next(n for n, line in enumerate(file.read_text().splitlines(), 1) if phrase in line)
