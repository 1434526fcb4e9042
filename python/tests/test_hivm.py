"""`check_hivm`."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tileproof

ROOT = Path(__file__).parents[2]
RUNNING_SUM = ROOT / "fuzz/kit/src/properties/hivm/running_sum.mlir"


def test_a_sweep_is_safe_until_it_leaves_its_buffer():
    assert tileproof.check_hivm(RUNNING_SUM, 2, {"rows": range(5)}, {"x": 2048}).launches == 5
    report = tileproof.check_hivm(RUNNING_SUM.read_text(), 2, {"rows": [4, 5]}, {"x": 2048})
    assert not report and report.verdict == "faulty"
    (finding,) = report.findings
    assert (finding.kind, finding.lines) == ("bounds", [23])
    assert finding.launch == "--blocks 2 --arg rows=5"


def test_an_alias_shows_a_race_which_can_be_allowed():
    in_place = {"blocks": 2, "args": {"rows": 2}, "alias": {"y": "x"}}
    assert {found.kind for found in tileproof.check_hivm(RUNNING_SUM, **in_place).findings} == {
        "race"
    }
    allowed = tileproof.check_hivm(RUNNING_SUM, allow=["race"], **in_place)
    assert allowed and "race" in {found.kind for found in allowed.warnings}
    with pytest.raises(ValueError, match="discarded-read"):
        tileproof.check_hivm(RUNNING_SUM, allow=["races"], **in_place)


def test_one_assumed_block_is_no_pass():
    assert tileproof.check_hivm(RUNNING_SUM, args={"rows": 1}).verdict == "undecided"


def test_a_missing_scalar_is_undecided_and_bad_text_is_located():
    report = tileproof.check_hivm(RUNNING_SUM, 1)
    assert not report and 'args={"arg2": VALUE}' in report.obstacles[0]
    with pytest.raises(ValueError, match="text:1:"):
        tileproof.check_hivm("func.func (")
    with pytest.raises(ValueError, match="pass Path"):
        tileproof.check_hivm("kernel.mlir")
    with pytest.raises(ValueError, match="takes no grid"):
        tileproof.check_hivm(RUNNING_SUM, grid=(2, 3))
    with pytest.raises(ValueError, match="10000 launches"):
        tileproof.check_hivm(RUNNING_SUM, args={"rows": range(10**12)})


# The check has 900 million instructions, and would take minutes.
INTERRUPTED = """
import pathlib, signal, sys, threading, tileproof
# A job in the background starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
kernel = pathlib.Path(sys.argv[1])
threading.Timer(0.3, print, ["started"], {"flush": True}).start()
try:
    tileproof.check_hivm(kernel, 65_535, {"rows": 1000})
except KeyboardInterrupt:
    print("stopped, then", tileproof.check_hivm(kernel, 2, {"rows": 1}).verdict)
"""


def test_ctrl_c_stops_a_long_check_and_the_next_call_works():
    command = [sys.executable, "-c", INTERRUPTED, RUNNING_SUM]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped, then safe\n"
        finally:
            child.kill()
