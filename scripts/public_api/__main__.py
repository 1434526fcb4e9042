"""Hold the public API of the crate and of the Python package to tests/public-api.txt.

Exits 1 and shows the difference if the listing is out of date.
"""

import argparse
import difflib
import sys
from pathlib import Path

from python_api import python_api
from rust_api import rust_api

ROOT = Path(__file__).resolve().parents[2]
LISTING = ROOT / "tests/public-api.txt"
REWRITE = "python scripts/public_api --write"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python scripts/public_api", description=__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite the listing instead")
    options = parser.parse_args()
    lines = [f"# The public API. To rewrite this file: {REWRITE}"]
    lines += ["", "# Rust. `..` marks private or hidden parts, and `_` says that all are listed."]
    lines += rust_api(ROOT)
    lines += ["", "# Python", *python_api(ROOT / "python/tileproof")]
    if options.write:
        LISTING.write_text("\n".join(lines) + "\n")
        return
    listed = LISTING.read_text().splitlines()
    if listed != lines:
        print(*difflib.unified_diff(listed, lines, "listed", "found", n=0, lineterm=""), sep="\n")
        sys.exit(f"error: the public API has changed. If that is meant, run: {REWRITE}")
    print("The public API is as listed.")


if __name__ == "__main__":
    main()
