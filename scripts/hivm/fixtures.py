"""The launch table of our own Triton kernels.

In its `arguments` column, `x=*fp32:200` is a buffer of 200 elements, `n=i32:5` a scalar and `W=64`
a compile-time constant. `fault` lists the finding kinds of confirmed compiler faults, as in
`default=race mb=race,overlap`, or is `-`.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "tests/fixtures/hivm/kernels"


@dataclass(frozen=True)
class Fixture:
    name: str
    source: Path
    grid: tuple[int, ...]
    # The Triton type of each run-time argument, in order, and the value of each constant.
    parameters: dict[str, str]
    # The length of each buffer and the value of each scalar, in order.
    values: dict[str, str]
    # Finding kinds, by option set.
    faults: dict[str, set[str]]

    @property
    def lowered(self) -> Path:
        return FOLDER / f"{self.name}.ttadapter.mlir"


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def assignments(cell: str) -> dict[str, str]:
    """Reads `a=1 b=2`, or `-` for none."""
    return {} if cell == "-" else dict(word.split("=", 1) for word in cell.split())


def read_fixtures() -> list[Fixture]:
    fixtures = []
    for row in read_table(FOLDER / "launch.tsv"):
        parts = {name: text.split(":") for name, text in assignments(row["arguments"]).items()}
        faults = assignments(row["fault"])
        fixtures.append(
            Fixture(
                name=row["kernel"],
                source=FOLDER / row["source"],
                grid=tuple(map(int, row["grid"].split("x"))),
                parameters={name: part[0] for name, part in parts.items()},
                values={name: part[1] for name, part in parts.items() if len(part) > 1},
                faults={variant: set(kinds.split(",")) for variant, kinds in faults.items()},
            )
        )
    return fixtures
