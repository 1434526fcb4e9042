"""Rewrite the .ttadapter.mlir files of tests/fixtures/hivm/kernels from their Triton sources.

Usage: python scripts/hivm/lower_fixtures.py
It needs the Python package, and `python -m tileproof.triton install`.
"""

import sys

from fixtures import read_fixtures

from tileproof.triton._lower import LoweringError, lower


def main() -> None:
    for fixture in read_fixtures():
        try:
            text, arguments = lower(fixture.source, fixture.name, fixture.parameters)
        except LoweringError as error:
            sys.exit(f"error: {error}")
        if arguments != list(fixture.values):
            sys.exit(f"error: launch.tsv must list {fixture.name}'s arguments as {arguments}")
        fixture.lowered.write_text(text)
        print(fixture.lowered.name)


if __name__ == "__main__":
    main()
