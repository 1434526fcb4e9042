"""What a check has to tell a code scanner. The fields are those of the native `Alert`."""

import json
import os
from typing import TypedDict

from . import _native


class Cited(TypedDict):
    file: str
    line: int
    label: str


class Alert(TypedDict):
    rule: str
    level: str
    waiver: str | None
    message: str
    subject: str
    cited: list[Cited]
    #: Where it is shown if none of the cited lines is the user's, best first.
    homes: list[Cited]


def error(rule: str, message: str, subject: str, home: Cited) -> Alert:
    return Alert(
        rule=rule,
        level="error",
        waiver=None,
        message=message,
        subject=subject,
        cited=[],
        homes=[home],
    )


def to_sarif(alerts: list[Alert], folder: str | os.PathLike[str]) -> str:
    # A byte of a file's name that is not UTF-8 has no spelling in JSON.
    text = json.dumps(alerts, ensure_ascii=False).encode(errors="replace").decode()
    return _native.sarif_log(text, folder)
