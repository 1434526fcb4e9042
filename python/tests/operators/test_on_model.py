"""The tests of these operators that need `pytest --tileproof`, and so a process of their own."""

import subprocess
import sys
from pathlib import Path

ON_MODEL = Path(__file__).parents[1] / "on_model"


def test_the_stand_ins_and_the_campaigns_of_two_triton_kernels():
    files = [ON_MODEL / "test_stand_ins.py", ON_MODEL / "test_campaigns.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tileproof"]
    done = subprocess.run([*command, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
    assert "launches of 2 kernels" in done.stdout
