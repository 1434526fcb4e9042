"""The report of one launch on the model."""

import json
from typing import Any

from .._report import CheckReport

_SAFETY = {"pass": "safe", "fail": "faulty", "undecided": "undecided"}


class LaunchReport(CheckReport):
    """A check in the terms of a kernel's Python source. It is true only if the launch is safe."""

    kernel: str
    #: The file and the line where the kernel is defined, and where it was launched.
    defined_at: str
    launched_at: str
    grid: list[int]
    compilers: str
    #: What went wrong as it ran. Its findings mostly say the same.
    faults: list[str]

    @classmethod
    def of_run(cls, json_text: str, text: str, **facts: Any) -> "LaunchReport":
        run = json.loads(json_text)
        check = run["check"]
        fields = check | facts
        fields["verdict"] = _SAFETY[run["verdict"]]
        fields["faults"] = run["faults"]
        fields["obstacles"] = list(dict.fromkeys(check["obstacles"] + run["obstacles"]))
        origin = f"Launched at {facts['launched_at']}. Compiled by {facts['compilers']}."
        return cls(json.dumps(fields, indent=2), f"{text.rstrip()}\n\n{origin}\n")

    @property
    def kinds(self) -> list[str]:
        """The kinds of its findings, each once."""
        return sorted({finding.kind for finding in self.findings})

    @property
    def trouble(self) -> str:
        """Those kinds, or else its verdict."""
        return ", ".join(self.kinds) or self.verdict

    @property
    def place(self) -> str:
        """The file and the line of its first finding, or else of the kernel."""
        places = (f"{it.file}:{it.line}" for finding in self.findings for it in finding.places)
        return next(places, self.defined_at)
