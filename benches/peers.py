"""Time tileproof beside torch, JAX and Triton's interpreter, in one run and on the same threads.

Usage: pip install . -r scripts/requirements.txt; python benches/peers.py [--simd avx2] [SECTION...]
Each time is a median of calls that alternate between the sides, and includes making the output.
"""

import argparse
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OF_PACKAGE = ("shapes", "types", "data", "matmul", "audits", "growth", "limits")
OF_OPERATORS = ("softmaxes", "gradients", "int8_forms", "float_forms")
OF_COMMAND = ("checking", "running")
SECTIONS = (*OF_PACKAGE, *OF_OPERATORS, *OF_COMMAND, "checker")
# What holds each library to AVX2. They read these when they are imported.
AVX2 = {
    "TILEPROOF_SIMD": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--simd", choices=["avx2"], help="hold every side to this instruction set")
    options = parser.parse_args()
    for unknown in set(options.sections) - set(SECTIONS):
        parser.error(f"{unknown} is no section; choose from {', '.join(SECTIONS)}")
    if options.simd:
        os.environ.update(AVX2)

    import commands
    import sections

    import operators

    sections.describe_machine()
    for name in options.sections or SECTIONS:
        print(f"\n{name}", flush=True)
        if name == "checker":
            subprocess.run(
                ["cargo", "bench", "--quiet", "--bench", "launches"], cwd=ROOT, check=True
            )
        else:
            module = (
                commands if name in OF_COMMAND else operators if name in OF_OPERATORS else sections
            )
            getattr(module, name)()


if __name__ == "__main__":
    main()
