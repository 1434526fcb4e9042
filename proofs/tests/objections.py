"""`proofs/check` accepts sound theories, and objects to each kind of unsound one. Needs Coq."""

import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[1] / "check"
THEOREM = "Theorem same : forall n : nat, n = n. Proof. reflexivity. Qed.\n"
EXAMPLE = "Example same_example : 1 = 1. Proof. apply same. Qed.\n"
IMPORTER = "From Tileproof.Lower Require Import Base.\n"


def check(folder: Path, files: dict[str, str]) -> tuple[int, str]:
    for name, text in files.items():
        path = folder / "theories" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    command = [CHECK, "--theories", folder / "theories", "--build", folder / "build"]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_folders_import_each_other_and_comments_are_not_code(tmp_path: Path) -> None:
    lower = "(* (* nested *) Admitted. Theorem no : False. *)\nDefinition one := 1.\n"
    upper = f"{IMPORTER}Module Inner.\n{THEOREM}{EXAMPLE}End Inner.\n"
    status, printed = check(tmp_path, {"lower/Base.v": lower, "above/Top.v": upper})
    assert status == 0 and "1 theorems in 2 files" in printed


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no theorem"),
        (THEOREM, "has no `Example same_example`"),
        (f"{THEOREM}(* {EXAMPLE} *)", "has no `Example same_example`"),
        (f"{THEOREM}Example same_example : True. Proof. exact I. Qed.", "does not use `same`"),
        (f"{THEOREM}{EXAMPLE}Lemma no : False. Admitted.", "A.v:3: `Admitted`"),
        (f"{THEOREM}{EXAMPLE}Lemma no : False. Proof. admit. Qed.", "`admit`"),
        (f"{THEOREM}{EXAMPLE}Axiom no : False.", "`Axiom`"),
        (f"{THEOREM}{EXAMPLE}Unset Guard Checking.", "Guard Checking"),
        (f"{THEOREM}{EXAMPLE}Corollary yes : True. Proof. exact I. Qed.", "not `Corollary`"),
        (f"{THEOREM}{EXAMPLE}Lemma no : 0 = 1. Proof. reflexivity. Qed.", "Unable to unify"),
        (
            f"{THEOREM}{EXAMPLE}Variable no : False.\n"
            "Theorem wrong : 0 = 1. Proof. destruct no. Qed.\n"
            "Example wrong_example : 0 = 1. Proof. exact wrong. Qed.",
            "A.wrong assumes",
        ),
        (
            f"Require Import ProofIrrelevance.\n{THEOREM}"
            "Example same_example : 1 = 1 /\\ forall p q : 0 = 0, p = q.\n"
            "Proof. split. apply same. apply proof_irrelevance. Qed.",
            "same_example assumes ProofIrrelevance.proof_irrelevance",
        ),
    ],
)
def test_it_objects(tmp_path: Path, text: str, reason: str) -> None:
    status, printed = check(tmp_path, {"part/A.v": text})
    assert status == 1 and reason in printed, printed


def test_an_earlier_build_hides_no_change(tmp_path: Path) -> None:
    upper = f"{IMPORTER}{THEOREM}{EXAMPLE}Lemma is_one : one = 1. Proof. reflexivity. Qed."
    files = {"lower/Base.v": "Definition one := 1.", "above/Top.v": upper}
    assert check(tmp_path, files)[0] == 0
    assert check(tmp_path, {"lower/Base.v": "Definition one := 2."})[0] == 1
    assert check(tmp_path, files)[0] == 0
    (tmp_path / "theories/lower/Base.v").unlink()
    assert check(tmp_path, {})[0] == 1
