"""Writes tests/fixtures/vectors/calls.jsonl: calls and their correctly rounded answers.

It needs `python-flint`, and shares nothing with tileproof. A result is a rational plus a ball of
Arb, so that a term of any smallness can break a tie. An exact zero is +0 and an underflow keeps
its sign, but every zero of the gradient is +0.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from lines import line_calls
from matmuls import matmul_calls
from numerics import FORMATS, Json

TARGET = Path(__file__).parents[2] / "tests/fixtures/vectors/calls.jsonl"


def calls() -> Iterator[Json]:
    for dtype in FORMATS:
        yield from line_calls(dtype)
    yield from matmul_calls()


if __name__ == "__main__":
    TARGET.write_text("".join(json.dumps(it, separators=(",", ":")) + "\n" for it in calls()))
