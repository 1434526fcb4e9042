"""`--sarif` and `to_sarif`. test_triton.py has `--tileproof-sarif`."""

import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tileproof
from scanning import COMMAND, line_of, results

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/hivm"
COPY = """// It stores without waiting for its load, if n is positive.
!gm = memref<64xf32, #hivm.address_space<gm>>
!ub = memref<64xf32, #hivm.address_space<ub>>
func.func @copy(%x: !gm, %y: !gm, %n: i64) {
  %zero = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%zero) : !ub
  %is_positive = arith.cmpi sgt, %n, %zero : i64
  scf.if %is_positive {
    hivm.hir.load ins(%x : !gm) outs(%tile : !ub)
    hivm.hir.store ins(%tile : !ub) outs(%y : !gm)
  }
  return
}
"""
KERNEL = """#include <bang.h>
__mlu_func__ void load(float *tile, float *x) {
  __memcpy_async(tile, x, 256, GDRAM2NRAM);
}
__mlu_global__ void copy(float *x) {
  __nram__ float tile[64];
  load(tile, x);
  __bang_add(tile, tile, tile, 64);
}
int main(int count, char **) {
  float host[128] = {}, *x;
  if (count > 1) return count - 2;
  cnrtMalloc((void **)&x, 512);
  cnrtMemcpy(x, host, 512, cnrtMemcpyHostToDev);
  copy<<<{1, 1, 1}, cnrtFuncTypeBlock, nullptr>>>(x);
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """It is below the root of a repository."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "ops").mkdir()
    monkeypatch.chdir(tmp_path / "ops")
    Path("copy {0}.mlir").write_text(COPY)
    Path("copy.mlu").write_text(KERNEL)


def check(status, *arguments):
    command = [COMMAND, "check", arguments[0], "--sarif", "out.sarif", *arguments[1:]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    found = results(Path("out.sarif").read_text())
    assert any(result.level == "error" for result in found) == (status != 0)
    return found


def test_a_sweep_has_its_race_once_with_both_sides():
    (race,) = check(1, "hivm", "copy {0}.mlir", "--arg", "n=0..3")
    uri = "ops/copy%20%7B0%7D.mlir"
    assert (race.rule, race.at, race.related) == ("race", (uri, 9), [(uri, 10)])
    assert r"UB\[0x0" in race.text and "[copy {{0}}.mlir:10: " in race.text


def test_what_is_allowed_is_a_suppressed_note():
    (race,) = check(0, "hivm", "copy {0}.mlir", "--arg", "n=1", "--allow", "race")
    assert (race.level, race.waivers) == ("note", ["`race` is allowed"])


def test_what_is_undecided_is_an_error_at_its_line():
    (doubt,) = check(3, "hivm", "copy {0}.mlir")
    assert (doubt.rule, doubt.at[1]) == ("undecided", 8)


def test_a_safe_check_replaces_an_old_log_and_bad_input_does_not():
    Path("out.sarif").write_text("old")
    refused = subprocess.run([COMMAND, "check", "hivm", "copy.mlu", "--sarif", "out.sarif"])
    assert (refused.returncode, Path("out.sarif").read_text()) == (2, "old")
    assert check(0, "lcse", "--shape", "4x100") == []
    assert check(0, "gmm", "--k", "64", "--n", "64", "--groups", "16", "--act", "relu") == []


def test_compiled_findings_are_on_the_lines_of_the_compilers_input():
    file = Path(shutil.copy(FIXTURES / "verdicts/one_tile_each.ttadapter.mlir", "k.mlir"))
    (overrun,) = check(1, "hivm", file, "--compile", "--blocks", "2", "--bytes", "arg3=32")
    assert (overrun.rule, overrun.at) == ("bounds", ("ops/k.mlir", line_of("materialize", file)))
    report = tileproof.check_hivm(file, blocks=2, bytes={"arg3": 32}, compile=True)
    assert [it.at for it in results(report.to_sarif())] == [overrun.at]

    shutil.copy(FIXTURES / "verdicts/ub_overflow.ttadapter.mlir", file)
    overflow = check(1, "hivm", file, "--compile", "--blocks", "1")[0]
    assert (overflow.rule, overflow.at) == ("bounds", ("ops/k.mlir", line_of("func.func", file)))


def test_source_has_its_callers_and_a_program_that_checks_nothing_is_not_clean():
    race, warning = check(1, "source", "copy.mlu")
    assert (warning.rule, warning.level) == ("discarded-race", "warning")
    assert [race.at, *race.related] == [("ops/copy.mlu", line) for line in (3, 7, 15, 8)]
    assert [it.rule for it in check(3, "source", "copy.mlu", "--", "a")] == ["undecided"]
    assert "failed" in [it.rule for it in check(1, "source", "copy.mlu", "--", "a", "b")]


def test_a_report_in_python_gives_what_the_command_writes():
    report = tileproof.check_hivm(Path("copy {0}.mlir"), args={"n": 1})
    expected = check(1, "hivm", "copy {0}.mlir", "--arg", "n=1")
    assert [it[:4] for it in results(report.to_sarif())] == [it[:4] for it in expected]
    assert pickle.loads(pickle.dumps(report)).to_sarif() == report.to_sarif()

    with pytest.raises(tileproof.KernelError) as raised:
        tileproof.build("copy.mlu").launch("copy", 1, np.zeros(128, np.float32))
    assert results(raised.value.report.to_sarif())[0].at == ("ops/copy.mlu", 3)
