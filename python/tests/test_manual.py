"""Runs the manual's Python page by page, with the commands that are marked as going with it."""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOL = ROOT / "target/debug/tileproof"
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if any(
        (marker, language) in {("", "python"), ("pytest", "sh")}
        for marker, language, _ in BLOCK.findall(page.read_text())
    )
]


def shell(commands: str) -> str:
    if not TOOL.exists():
        pytest.skip(f"the rest of the page needs {TOOL}; run `cargo build`")
    environment = {**os.environ, "PATH": f"{TOOL.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", commands], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{commands}{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_works(
    page: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(tmp_path)
    names: dict[str, object] = {}
    printed = ""
    for marker, language, text in BLOCK.findall(page.read_text()):
        if (language, marker) == ("python", ""):
            exec(compile(text, page.name, "exec"), names)
            for name in [name for name in names if name.startswith("test_")]:
                names.pop(name)()
            printed = capsys.readouterr().out
        elif (language, marker) == ("sh", "pytest"):
            printed = shell(text)
        elif marker == "pytest":
            assert text in printed or textwrap.indent(text, "    ") in printed
