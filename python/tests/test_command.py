"""The `tileproof` command of the wheel behaves as the executable does."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import tileproof
from scanning import COMMAND


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


@pytest.mark.parametrize("start", [[COMMAND], [sys.executable, "-m", "tileproof"]])
def test_statuses_and_provenance(start, tmp_path):
    assert run(*start, "--version").stdout == f"tileproof {tileproof.__version__}\n"
    wrong = run(*start, "audit", "--nonsense")
    assert wrong.returncode == 2 and "Usage: tileproof audit" in wrong.stderr
    (tmp_path / "x.txt").write_text("0\n0\n")
    words = "audit lcse --input x.txt:f32 --actual x.txt:f32 --html page.html"
    assert run(*start, *words.split(), cwd=tmp_path).returncode == 1
    assert f">tileproof {words}<" in (tmp_path / "page.html").read_text()


def test_it_imports_no_array_library():
    imported = run(sys.executable, "-X", "importtime", COMMAND, "--version").stderr
    assert "_tileproof_command" in imported and "numpy" not in imported


def test_an_argument_need_not_be_utf8(tmp_path):
    (tmp_path / "x.txt").write_text("0\n")
    done = run(COMMAND, "reference", "lcse", "--input", "x.txt", "--out", b"\xff.npy", cwd=tmp_path)
    assert done.returncode == 0 and b"\xff.npy" in os.listdir(bytes(tmp_path)), done.stderr


def test_closed_streams_do_not_spoil_a_file(tmp_path):
    script = '"$0" check lcse --shape 100 --sarif out.sarif <&- >&- 2>&-'
    assert run("sh", "-c", script, COMMAND, cwd=tmp_path).returncode == 0
    assert json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_kills_it_and_its_work_is_undone(number, tmp_path):
    os.mkfifo(tmp_path / "never.txt")
    operands = [f"--{name}=never.txt" for name in ("x", "weight", "group-list", "scale")]
    command = [COMMAND, "run", "gmm", *operands, "--out", "y.npy", "--profile", "made"]
    # A job in the background inherits an ignored SIGINT.
    child = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "made").exists():
        assert child.poll() is None, child.stderr.read()
        time.sleep(0.01)
    child.send_signal(number)
    assert child.communicate(timeout=30) == (None, b"")
    assert (child.returncode, os.listdir(tmp_path)) == (-number, ["never.txt"])


def doctor(*front_ends, **variables):
    """The environment is not activated, and no variable names the vendor's compiler."""
    environment = os.environ | {"PATH": os.defpath, "TILEPROOF_BISHENGIR": ""} | variables
    done = run(COMMAND, "doctor", "--json", *front_ends, env=environment)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ready"] else 1)
    return report


def test_the_doctor_finds_the_compilers_of_its_own_environment():
    report = doctor("hivm", "triton")
    assert report["ready"], report
    assert "triton-ascend 3.2.0" in report["front_ends"][1]["detail"]


def doctor_after(folder, statement):
    """What it says of Triton, if every Python starts with this statement."""
    (folder / "sitecustomize.py").write_text(f"import sys; {statement}")
    (found,) = doctor("triton", PYTHONPATH=str(folder))["front_ends"]
    assert not found["ready"]
    return found


@pytest.mark.parametrize("package", ["torch", "pytest"])
def test_the_doctor_objects_to_a_missing_package(tmp_path, package):
    found = doctor_after(tmp_path, f"sys.modules[{package!r}] = None")
    assert found["detail"] == f"{package} is not installed"
    assert found["mend"].endswith(" -m tileproof.triton install")


@pytest.mark.parametrize(
    ("package", "cause", "mend"),
    [
        ("triton", "is not triton-ascend 3.2.0", "-m tileproof.triton install"),
        ("torch", "no library", "--force-reinstall torch"),
        ("numpy", "tileproof cannot be imported", "--force-reinstall ."),
    ],
)
def test_the_doctor_objects_to_a_broken_package(tmp_path, package, cause, mend):
    (tmp_path / f"{package}.py").write_text("raise ImportError('no library')")
    found = doctor_after(tmp_path, f"sys.path.insert(0, {str(tmp_path)!r})")
    assert cause in found["detail"] and mend in found["mend"], found


def test_the_doctor_names_a_variable_that_is_at_fault():
    (found,) = doctor("triton", TRITON_INTERPRET="1")["front_ends"]
    assert found["mend"] == "unset TRITON_INTERPRET"
