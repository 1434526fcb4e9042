"""`pytest --tileproof`, run as a user runs it."""

import json
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from scanning import results

ON_MODEL = Path(__file__).parent / "on_model"
FAULTS = ON_MODEL / "faults/test_faults.py"


def run_pytest(*arguments, **options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def assert_passes(*arguments):
    """Returns how many kernels were launched."""
    done = run_pytest("--tileproof", *arguments)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr
    return int(re.search(r"launch(?:es)? of (\d+) kernel", done.stdout)[1])


def line_of(phrase):
    return next(n for n, line in enumerate(FAULTS.read_text().splitlines(), 1) if phrase in line)


def test_sound_launches_pass():
    assert assert_passes(ON_MODEL / "test_device.py", ON_MODEL / "test_launches.py") == 5


def test_sound_launches_from_threads_pass():
    assert assert_passes(ON_MODEL / "test_threads.py") == 1


def test_a_thread_that_the_model_stops_fails_its_test(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import threading, torch_npu\n"
        "def test_it():\n"
        "    thread = threading.Thread(target=torch_npu.npu_swiglu)\n"
        "    thread.start()\n"
        "    thread.join()\n"
    )
    done = run_pytest("--tileproof", cwd=tmp_path)
    assert done.returncode == 1 and "no torch_npu.npu_swiglu" in done.stdout, done.stdout


def test_a_flag_that_the_compiler_reuses_is_not_in_the_sarif_file(tmp_path):
    log = tmp_path / "out.sarif"
    assert assert_passes(ON_MODEL / "test_reused_flag.py", f"--tileproof-sarif={log}") == 1
    assert results(log.read_text()) == []


def test_each_reproducer_shows_its_finding():
    done = run_pytest(ON_MODEL / "test_findings.py")
    assert done.returncode == 0 and "6 passed" in done.stdout, done.stdout


def test_a_script_needs_no_plugin():
    done = run_pytest(ON_MODEL / "test_scripts.py")
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stdout


def test_the_kernels_of_three_libraries_agree_with_torch():
    # FlagGems changes how every kernel is compiled, so each library has a process.
    counts = [assert_passes(ON_MODEL / f"test_{name}.py") for name in ("liger", "fla", "flag_gems")]
    assert sum(counts) >= 40 and min(counts) >= 10, counts


@pytest.fixture(scope="module", params=[[], ["-n", "2"]], ids=["alone", "xdist"])
def faulty_run(request, tmp_path_factory):
    """Its folder, what it printed, and each test's failure or skip."""
    folder = tmp_path_factory.mktemp("faults")
    shutil.copy(FAULTS, folder)
    (folder / "pyproject.toml").write_text('[[tool.tileproof.allow]]\nkind = "deadlock"\n')
    flags = ["--tileproof", "--tileproof-out", "out", "--junit-xml", "junit.xml", *request.param]
    flags += ["--tileproof-sarif", "out.sarif"]
    done = run_pytest(*flags, cwd=folder)
    assert done.returncode == 1, done.stdout + done.stderr
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    outcomes = {
        case.get("name"): "".join(f"{end.tag} {end.text}" for end in case) for case in cases
    }
    return folder, done.stdout, outcomes


def test_each_fault_fails_its_test_in_the_users_terms(faulty_run):
    folder, _, outcomes = faulty_run
    store = f"{folder / FAULTS.name}:{line_of('the store of the helper')}"
    expected = {
        "test_race": [f"race in all_at_once at {store}", "`result`", "all_at_once[2, 1, 1]"],
        "test_overrun": ["bounds in unmasked", "`target`"],
        "test_shifted_in_place": ["bounds in all_at_once"],
        "test_miscompile": ["miscompile in narrowed", "`target`"],
        "test_too_large_and_caught": ["UB is"],
        "test_undecided": ["undecided in wild"],
        "test_waived_elsewhere": ["race in"],
        "test_own_device": [f"race in all_at_once at {store}"],
    }
    for test, phrases in expected.items():
        assert outcomes[test].startswith("failure"), test
        for phrase in [*phrases, "triton-ascend 3.2.0 and ascendnpu-ir 1.2.0"]:
            assert phrase in outcomes[test], outcomes[test]
    assert re.match("(?s)skipped .*torch_npu.npu_swiglu", outcomes["test_missing_operator"])
    assert outcomes["test_waived"] == outcomes["test_no_launch"] == ""
    assert outcomes["test_waived_by_own_device"] == outcomes["test_waived_around_own_device"] == ""


def test_one_summary_has_the_launches_and_the_waivers(faulty_run):
    _, printed, _ = faulty_run
    for line in (
        "11 launches of 4 kernels: 0 safe, 7 faulty, 1 undecided, 3 waived.",
        "waived 3 launches: race in all_at_* (equal values)",
        "unused waiver: race in another",
        "unused waiver: deadlock in *",
        "1 passing test launched no kernel, such as test_faults.py::test_no_launch.",
    ):
        assert printed.splitlines().count(line) == 1, printed


def test_one_sarif_file_has_each_case_once(faulty_run):
    found = results((faulty_run[0] / "out.sarif").read_text())
    assert {result.at[0] for result in found} == {FAULTS.name}
    store = line_of("store of the helper")
    errors = [(result.rule, result.at[1]) for result in found if result.level == "error"]
    assert errors.count(("race", store)) == errors.count(("bounds", store)) == 1
    assert {rule for rule, _ in errors} == {"race", "bounds", "miscompile", "undecided"}
    assert ("undecided", line_of("tl.pointer_type")) in errors
    (waived,) = (result for result in found if result.waivers)
    assert (waived.level, waived.waivers) == ("note", ["race in all_at_* (equal values)"])
    assert waived.related == [(FAULTS.name, line_of("call of the helper"))]


@pytest.mark.parametrize(
    ("body", "rule"),
    [("pass", "undecided"), ("assert False", "failed"), ("raise KeyboardInterrupt", "undecided")],
)
def test_a_run_that_checks_nothing_is_not_clean(tmp_path, body, rule):
    (tmp_path / "test_it.py").write_text(f"def test_it(): {body}\n")
    run_pytest("--tileproof", "--tileproof-sarif=out.sarif", cwd=tmp_path)
    (found,) = results((tmp_path / "out.sarif").read_text())
    assert (found.rule, found.level, found.at) == (rule, "error", ("test_it.py", 1))


@pytest.mark.parametrize("name", ["test_it.py", "link", "absent/out.sarif", "-", "junit.xml"])
def test_a_bad_destination_is_refused_before_any_test(tmp_path, name):
    (tmp_path / "test_it.py").write_text("kept")
    (tmp_path / "link").symlink_to("test_it.py")
    flags = ["--tileproof", f"--tileproof-sarif={name}", "--junit-xml=junit.xml"]
    done = run_pytest(*flags, cwd=tmp_path)
    assert done.returncode == 4 and f"{name}: " in done.stderr, done.stderr
    assert (tmp_path / "test_it.py").read_text() == "kept"


def test_a_replay_gives_the_verdict_of_its_launch(faulty_run):
    folders = list((faulty_run[0] / "out").iterdir())
    assert len(folders) >= 7
    for folder in folders:
        report = json.loads((folder / "report.json").read_text())
        done = subprocess.run([folder / "replay.sh", "--json"], capture_output=True, text=True)
        replayed = json.loads(done.stdout)["check"]
        assert replayed["verdict"] == report["verdict"], folder
        kinds = [{found["kind"] for found in it["findings"]} for it in (replayed, report)]
        assert kinds[0] == kinds[1], folder
        assert report["kernel"] in (folder / "report.html").read_text()
        if kinds[0] == {"race"}:
            lines = [place["line"] for place in report["findings"][0]["places"]]
            assert lines[:2] == [line_of("store of the helper"), line_of("call of the helper")]


def test_without_its_flag_the_plugin_does_nothing(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, sys\n"
        "@pytest.mark.tileproof_allow('race')\n"
        "def test_it(): assert not {'torch', 'torch_npu', 'triton'} & sys.modules.keys()\n"
    )
    done = run_pytest("--strict-markers", cwd=tmp_path)
    assert done.returncode == 0 and "launch" not in done.stdout, done.stdout
    assert "need --tileproof" in run_pytest("--tileproof-out=x", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("entry", "cause"), [('kind = "races"', "no kind of finding"), ('kernel = "k"', "has a kind")]
)
def test_a_bad_waiver_is_refused_with_its_file(tmp_path, entry, cause):
    (tmp_path / "pyproject.toml").write_text(f"[[tool.tileproof.allow]]\n{entry}\n")
    done = run_pytest("--tileproof", cwd=tmp_path)
    assert done.returncode == 4 and "pyproject.toml: " in done.stderr and cause in done.stderr


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["triton"], "is not triton-ascend 3.2.0"),
        (["triton/backends/ascend", "triton_ascend-3.1.0.dist-info"], "triton-ascend is 3.1.0"),
    ],
)
def test_another_triton_is_refused_with_the_fix(tmp_path, folders, cause):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "triton/__init__.py").touch()
    (tmp_path / folders[-1] / "METADATA").write_text("Name: triton-ascend\nVersion: 3.1.0\n")
    script = "import sys, pytest; sys.path.insert(0, '.'); sys.exit(pytest.main(['--tileproof']))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 4 and cause in done.stderr.decode()
    assert b"python -m tileproof.triton install" in done.stderr


def test_tritons_interpreter_would_bypass_the_model_and_is_refused(tmp_path):
    done = run_pytest("--tileproof", cwd=tmp_path, env=os.environ | {"TRITON_INTERPRET": "1"})
    assert done.returncode == 4 and "TRITON_INTERPRET" in done.stderr


def test_a_kernel_can_still_be_lowered_by_hand(tmp_path):
    examples = Path(__file__).parents[2] / "examples"
    parameters = ["a=*fp16", "b=*fp16", "c=*fp32", "k=i32", "T=16"]
    command = [sys.executable, "-m", "tileproof.triton", "lower", examples / "k_loop.py", "k_loop"]
    subprocess.run([*command, *parameters], cwd=tmp_path, check=True)
    name = "k_loop.ttadapter.mlir"
    assert (tmp_path / name).read_text() == (examples / name).read_text()
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 2 and "a is missing" in refused.stderr
