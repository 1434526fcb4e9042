//! Shell completions, and what a new user's mistakes are answered with.

use std::process::Command;

use crate::cli::Folder;
use crate::support::announce_skip;

#[test]
fn every_shell_gets_a_script_that_names_the_flags() {
    let folder = Folder::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let run = folder.run(&format!("completions {shell}"));
        assert_eq!((run.status, run.stderr.as_str()), (0, ""));
        assert!(run.stdout.contains("lcse") && run.stdout.contains("pertoken-scale"), "{shell}");
        assert_eq!(folder.json(&format!("completions {shell}"), 0)["script"], run.stdout);
    }
    folder.assert_refused("completions csh", &["csh", "bash"]);
}

#[test]
fn bash_completes_commands_flags_and_choices() {
    if Command::new("bash").arg("--version").output().is_err() {
        return announce_skip("completion in bash: there is no bash");
    }
    let folder = Folder::new();
    folder.write("script", folder.run("completions bash").stdout);
    for (typed, offered) in [
        ("au", "audit"),
        ("audit lcse --actu", "--actual"),
        ("audit gmm --act gelu", "gelu gelu-tanh"),
        ("check lcse --device mlu5", "mlu590"),
        ("check grouped-matmul --device ascend-", "ascend-ub256"),
    ] {
        let press_tab = format!(
            "source ./script; COMP_WORDS=(tileproof {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _tileproof tileproof ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}
             echo ${{COMPREPLY[@]}}"
        );
        let bash = Command::new("bash").args(["-c", &press_tab]).current_dir(&folder.0).output();
        assert_eq!(String::from_utf8(bash.unwrap().stdout).unwrap().trim(), offered, "{typed}");
    }
}

#[test]
fn a_wrong_command_line_is_shown_a_right_one() {
    let folder = Folder::new();
    folder.assert_refused("audit x.npy y.npy", &["x.npy", "tileproof audit lcse --input"]);
    folder.assert_refused("check kernel.mlir", &["kernel.mlir", "tileproof check hivm"]);
    folder.assert_refused("plan buffers.csv", &["tileproof plan --input"]);
    folder.assert_refused("check hivm k.mlir --grid 2x3", &["whole numbers", "--grid 2,3"]);
    let missing = folder.run("check gmm --k 1").stderr;
    assert!(missing.contains("tileproof check gmm --k") && !missing.contains("lcse"), "{missing}");
}

#[test]
fn first_mistakes_are_told_what_to_do() {
    let folder = Folder::new();
    folder.write("kernel.py", "import triton");
    folder.write("x.txt", "1\n2\n");
    folder.write("buffers.csv", "id,lower,upper,size\na,0,1,1\n");
    for (command, advice) in [
        ("check hivm absent.mlir", "name a file of MLIR text"),
        ("check hivm kernel.py --compile", "pytest --tileproof"),
        ("opt -canonicalize absent.mlir", "name a file of MLIR text"),
        ("plan --input absent.csv", "check the path"),
        ("plan --input buffers.csv --output absent/plan.csv", "create it first"),
        ("cases lcse --out x.txt", "choose a new folder"),
        ("audit lcse --input x.txt --actual x.txt --require best", "a scan takes exact, tree or"),
        ("audit lcse --input 1,2 --actual x.txt", "put those numbers in a .txt"),
        ("check lcse --shape 100000x100000", "use a smaller shape"),
        ("check gmm --k 1 --n 1 --groups 1x99999 --act relu", "at most 1024"),
    ] {
        folder.assert_refused(command, &[advice]);
    }
}
