//! No command loses a file, whether it is refused, fails late or is interrupted.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tileproof::Tensor;

use crate::cli::{Folder, LAYER};
use crate::hivm::SUM;
use crate::support::Layer;

const HIVM: &str = "hivm k.mlir --blocks 1 --arg rows=2 --data x=x.npy";
const GMM: &str = "gmm --k 64 --n 96 --groups 20 --act relu";
const SIGNALS: [(&str, i32); 3] = [("INT", 2), ("TERM", 15), ("HUP", 1)];

fn folder() -> Folder {
    let folder = Folder::with_layer(&Layer::new());
    folder.write("k.mlir", SUM);
    folder.write("in.csv", "id,lower,upper,size\na,0,3,4096\n");
    folder.save("x.npy", &Tensor::from(vec![1.0_f32; 128]));
    folder.save("old.npy", &Tensor::from(vec![7.0_f32]));
    folder.save("old.npz:kept", &Tensor::from(vec![7.0_f32]));
    fs::create_dir(folder.0.path().join("sub")).unwrap();
    folder
}

/// Every path below `root`, with the contents of those that are files.
fn snapshot(root: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            found.extend(snapshot(&entry.path()));
        }
        found.insert(entry.path(), kind.is_file().then(|| fs::read(entry.path()).unwrap()));
    }
    found
}

#[track_caller]
fn assert_unchanged(folder: &Folder, act: impl FnOnce()) {
    let before = snapshot(folder.0.path());
    act();
    let after = snapshot(folder.0.path());
    assert_eq!(after.keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
    assert!(after == before, "the contents of a file changed");
}

/// Runs `tileproof ARGUMENTS` from a shell, after `setup`. The child has the command's process id.
fn spawn(folder: &Folder, setup: &str, arguments: &str) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}\nexec \"$0\" {arguments}")]);
    shell.arg(env!("CARGO_BIN_EXE_tileproof")).current_dir(&folder.0);
    shell.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_fails(child: Child, phrase: &str) {
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && stderr.contains(phrase), "{stderr}");
}

fn signal_when(child: &mut Child, name: &str, is_ready: impl Fn() -> bool) {
    while !is_ready() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before the signal");
        std::thread::yield_now();
    }
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// A job in the background ignores SIGINT, and so do its children.
fn catchable_signals() -> impl Iterator<Item = (&'static str, i32)> {
    SIGNALS.into_iter().filter(|(name, _)| {
        let suicide = Command::new("sh").args(["-c", &format!("kill -{name} $$")]).status();
        suicide.unwrap().signal().is_some()
    })
}

#[test]
fn no_destination_replaces_an_input_under_any_name() {
    let commands = [
        ("reference lcse --input x.npy --out".to_owned(), "x.npy"),
        (format!("reference gmm {LAYER} --out"), "token.csv"),
        ("audit lcse --input old.npy --actual x.npy --html".to_owned(), "x.npy"),
        (format!("audit gmm {LAYER} --actual y.bin:f16 --html"), "bias.npz"),
        ("run lcse --input x.npy:f32 --out y.npy --trace".to_owned(), "x.npy"),
        (format!("run gmm {LAYER} --act relu --out"), "groups.txt"),
        (format!("run {HIVM} --html"), "k.mlir"),
        (format!("check {HIVM} --compile --dump"), "x.npy"),
        (format!("check {HIVM} --sarif"), "k.mlir"),
        ("check source k.mlir --sarif".to_owned(), "k.mlir"),
        ("opt -canonicalize k.mlir --verify-each --data x=x.npy -o".to_owned(), "x.npy"),
        ("opt -canonicalize k.mlir -o".to_owned(), "k.mlir"),
        ("plan --input in.csv --output".to_owned(), "in.csv"),
    ];
    for (command, input) in commands {
        let folder = folder();
        let root = folder.0.path();
        symlink(input, root.join(format!("soft-{input}"))).unwrap();
        symlink(".", root.join("here")).unwrap();
        fs::hard_link(root.join(input), root.join(format!("hard-{input}"))).unwrap();
        for prefix in ["", "sub/../", "here/", "soft-", "hard-", &format!("{}/", root.display())] {
            let command = format!("{command} '{prefix}{input}'");
            assert_unchanged(&folder, || folder.assert_refused(&command, &["is read from it"]));
        }
    }
}

#[test]
fn a_file_on_standard_input_is_an_input() {
    let folder = folder();
    let opt = || spawn(&folder, "", "opt -canonicalize -o k.mlir < k.mlir");
    assert_unchanged(&folder, || assert_fails(opt(), "is read from it"));
}

#[test]
fn no_destination_replaces_another() {
    let folder = folder();
    symlink("new.npy", folder.0.path().join("dangling.npy")).unwrap();
    symlink("new.npz", folder.0.path().join("alias.safetensors")).unwrap();
    let pairs = [
        ("new.csv", "new.csv:f32"),
        ("new.dat", "./new.dat"),
        ("new.npy", "dangling.npy"),
        ("old.npy", "sub/../old.npy"),
        ("new.npz", "new.npz:f32"),
        ("new.npz", "new.npz:arr_0"),
        ("new.npz:a", "new.npz"),
        ("new.npz:a", "./new.npz:a"),
        ("new.safetensors:a", "new.safetensors:a:f32"),
        ("new.npz:a", "alias.safetensors:b"),
    ];
    let saves = pairs.map(|(x, y)| format!("run {HIVM} --save x={x} --save y={y}"));
    let others = [
        format!("run {HIVM} --save y=new.npz:a --html new.npz"),
        format!("check {GMM} --profile new/p --trace new/p/../p/PipeUtilization.csv"),
    ];
    for command in saves.iter().chain(&others) {
        assert_unchanged(&folder, || folder.assert_refused(command, &["is written to it"]));
    }
}

#[test]
fn destinations_may_share_an_archive_a_device_or_a_new_folder() {
    let folder = folder();
    folder.json(&format!("run {HIVM} --save x=old.npz:x --save y=./old.npz:y"), 0);
    assert_eq!(folder.load("old.npz:x"), folder.load("x.npy"));
    assert_ne!(folder.load("old.npz:y"), folder.load("x.npy"));
    assert_eq!(folder.load("old.npz:kept"), folder.load("old.npy"));
    folder.json("check lcse --shape 8 --trace /dev/null --html /dev/null", 0);
    folder.json(&format!("check {GMM} --profile new/p --trace new/t.json"), 0);
    assert!(folder.read("new/t.json").contains("traceEvents"));
    let is_hidden = |path: &PathBuf| path.file_name().unwrap().as_encoded_bytes().starts_with(b".");
    assert_eq!(snapshot(folder.0.path()).into_keys().find(is_hidden), None);
}

#[test]
fn a_destination_is_refused_before_an_input_is_read() {
    let folder = folder();
    folder.write("locked.csv", "old");
    let read_only = fs::Permissions::from_mode(0o444);
    fs::set_permissions(folder.0.path().join("locked.csv"), read_only).unwrap();
    for command in [
        "reference lcse --input absent.npy --out",
        "audit lcse --input absent.npy --actual absent.npy --html",
        "run lcse --input absent.npy --out old.npy --html",
        "run lcse --input absent.npy --out old.npy --trace",
        "run hivm absent.mlir --save y=old.npy --html",
        "check hivm absent.mlir --compile --dump",
        "opt absent.mlir -o",
        "plan --input absent.csv --output",
    ] {
        for (destination, cause) in [
            ("missing/h.csv", "missing does not exist"),
            ("x.npy/h.csv", "cannot write it"),
            ("locked.csv", "read-only"),
            ("sub", "this is a folder"),
        ] {
            let command = format!("{command} {destination}");
            assert_unchanged(&folder, || folder.assert_refused(&command, &[destination, cause]));
        }
    }
}

#[test]
fn a_late_failure_leaves_every_file_as_it_was() {
    let folder = folder();
    let saves = "--save x=old.npy --save x=old.npz:a --save y=old.npz:b --save x=new.npy";
    let mut failures = vec![
        ("", format!("run {HIVM} {saves} --save y=z.npy:f32:5x5"), "a shape that suit it"),
        ("", format!("run gmm {LAYER} --act relu --profile new/p --out z.npy:f64"), "not f64"),
        ("", "cases lcse --out new/../sub/..".to_owned(), "not empty"),
        ("ulimit -f 4", "run lcse --input x.npy --out old.npy --html h".to_owned(), "cannot write"),
        ("ulimit -f 4", "cases lcse --out new/cases".to_owned(), "cannot write"),
        ("ulimit -f 4", "cases lcse --out sub".to_owned(), "cannot write"),
    ];
    if cfg!(target_os = "linux") {
        failures.push(("", format!("run {HIVM} {saves} --html /dev/full"), "/dev/full"));
        failures.push(("", format!("run {HIVM} {saves} > /dev/full"), "standard output"));
    }
    for (setup, command, cause) in failures {
        assert_unchanged(&folder, || assert_fails(spawn(&folder, setup, &command), cause));
    }
}

/// Starts a command that replaces `old.npy`, makes `new.json`, and then waits for a reader of `pipe`.
fn stalled_in_its_writes(folder: &Folder, setup: &str, signal: &str) -> Child {
    let command = "run lcse --input x.npy --out old.npy --trace new.json --html pipe";
    let mut child = spawn(folder, setup, command);
    signal_when(&mut child, signal, || folder.0.path().join("new.json").exists());
    child
}

fn folder_with_pipe() -> Folder {
    let folder = folder();
    assert!(Command::new("mkfifo").arg(folder.0.path().join("pipe")).status().unwrap().success());
    folder
}

#[test]
fn a_signal_undoes_the_writes_so_far() {
    let folder = folder_with_pipe();
    for (name, number) in catchable_signals() {
        assert_unchanged(&folder, || {
            let status = stalled_in_its_writes(&folder, "", name).wait().unwrap();
            assert_eq!(status.signal(), Some(number));
        });
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = folder_with_pipe();
    let mut child = stalled_in_its_writes(&folder, "trap '' HUP", "HUP");
    assert!(folder.read("pipe").contains("<html"));
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.load("old.npy").len(), 128);
}

#[test]
fn a_signal_leaves_no_part_of_a_cases_folder() {
    let folder = folder();
    for ((name, number), out) in catchable_signals().zip(["new/cases", "sub", "cases"]) {
        assert_unchanged(&folder, || {
            let command = format!("cases lcse --random-cases 20000 --out {out}");
            let mut child = spawn(&folder, "", &command);
            signal_when(&mut child, name, || folder.0.path().join(out).join("0003").exists());
            assert_eq!(child.wait().unwrap().signal(), Some(number));
        });
    }
}

#[test]
fn a_signal_removes_the_compilers_folder() {
    let folder = folder();
    let tools = Folder::new();
    // This compiler runs for as long as its source is there.
    let script = "#!/bin/sh\n: > \"$TMPDIR/its-own\"\n: > \"$0.started\"\n\
                  while [ -e kernel.mlir ]; do sleep 0.05; done\n";
    tools.write("script", script);
    // A file that this process wrote may still be open in another test's child, and could not be run.
    let setup = format!(
        "export TMPDIR=\"$PWD/sub\" TILEPROOF_BISHENGIR='{}'\n\
         install \"$TILEPROOF_BISHENGIR/script\" \"$TILEPROOF_BISHENGIR/bishengir-compile\"",
        tools.0.path().display()
    );
    assert_unchanged(&folder, || {
        let mut child = spawn(&folder, &setup, "check hivm k.mlir --compile --dump old.npy");
        let started = tools.0.path().join("bishengir-compile.started");
        signal_when(&mut child, "TERM", || started.exists());
        assert_eq!(child.wait().unwrap().signal(), Some(15));
    });
}
