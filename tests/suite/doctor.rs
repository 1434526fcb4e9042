//! `tileproof doctor` and the demo, on machines that lack something. Python's tests have the
//! command of the wheel, and the states of Triton.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use serde_json::Value;

use crate::cli::Folder;
use crate::source::has_clang;

/// With only that folder on the `PATH`, and none of our variables.
fn bare(folder: &Folder) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tileproof"));
    command.current_dir(&folder.0).env_clear();
    command.env("PATH", folder.0.path()).env("HOME", folder.0.path());
    command
}

fn script(folder: &Folder, name: &str, body: &str) {
    folder.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(folder.0.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn assert_objects(command: &mut Command, front_end: &str, cause: &str, mend: &str) {
    let Output { status, stdout, .. } =
        command.args(["doctor", "--json", front_end]).output().unwrap();
    let json: Value = serde_json::from_slice(&stdout).unwrap();
    let found = &json["front_ends"][0];
    assert_eq!((status.code(), &json["ready"]), (Some(1), &false.into()), "{json:#}");
    assert_eq!((&found["name"], &found["ready"]), (&front_end.into(), &false.into()));
    assert!(found["detail"].as_str().unwrap().contains(cause), "{json:#}");
    assert!(found["mend"].as_str().unwrap().contains(mend), "{json:#}");
}

#[test]
fn with_no_tools_only_audits_are_ready() {
    let folder = Folder::new();
    let all = bare(&folder).arg("doctor").output().unwrap();
    let text = String::from_utf8(all.stdout).unwrap();
    assert_eq!(all.status.code(), Some(1));
    assert!(text.starts_with("audits    ready"), "{text}");
    assert_eq!([text.matches("NOT READY").count(), text.matches("run: ").count()], [4, 4]);
    assert!(bare(&folder).args(["doctor", "audits"]).output().unwrap().status.success());
    assert_objects(&mut bare(&folder), "hivm", "not found", "pip install ascendnpu-ir==1.2.0");
    assert_objects(&mut bare(&folder), "triton", "no python3", "apt-get install python3");
}

#[test]
fn a_clang_that_is_old_or_cannot_build_is_not_ready() {
    let folder = Folder::new();
    script(&folder, "clang++", "echo clang version 18.1.0");
    assert_objects(&mut bare(&folder), "bang-c", "clang 19", "apt-get install clang-19");
    let mut named = bare(&folder);
    named.env("TILEPROOF_CLANG", "clang++");
    assert_objects(&mut named, "ascend-c", "TILEPROOF_CLANG", "unset TILEPROOF_CLANG");

    let headless =
        "[ $1 = --version ] && echo clang version 19.1.0 && exit\necho no cstdio >&2; exit 1";
    script(&folder, "clang++", headless);
    assert_objects(&mut bare(&folder), "bang-c", "no cstdio", "apt-get install g++");
    let mut cacheless = bare(&folder);
    cacheless.env("TILEPROOF_CACHE", "clang++");
    assert_objects(&mut cacheless, "bang-c", "cannot keep builds", "export TILEPROOF_CACHE=");
}

#[test]
fn a_vendors_compiler_or_a_python_that_fails_is_not_ready() {
    let folder = Folder::new();
    let mut named = bare(&folder);
    named.env("TILEPROOF_BISHENGIR", ".");
    assert_objects(&mut named, "hivm", "has no bishengir-compile", "unset TILEPROOF_BISHENGIR");
    script(&folder, "bishengir-compile", "echo error: no libz");
    assert_objects(&mut bare(&folder), "hivm", "no libz", "--force-reinstall ascendnpu-ir");
    for (python, cause) in [("echo no libm >&2; exit 1", "no libm"), ("true", "did not run")] {
        script(&folder, "python3", python);
        let doctor = bare(&folder).args(["doctor", "triton"]).output().unwrap();
        let text = String::from_utf8(doctor.stdout).unwrap();
        assert!(doctor.status.code() == Some(1) && text.contains(cause), "{text}");
    }
}

#[test]
fn a_working_clang_is_ready_and_the_demo_shows_its_race() {
    if !has_clang() {
        return;
    }
    let folder = Folder::new();
    assert_eq!(folder.json("doctor bang-c ascend-c", 0)["front_ends"][1]["ready"], true);
    let race = &folder.json("demo", 0)["source"]["findings"][0];
    assert_eq!([&race["kind"], &race["places"][0]["file"]], ["race", "twice.mlu"]);
    assert!(folder.run("demo").stdout.contains("__memcpy_async(tile, x, kBytes, GDRAM2NRAM);"));
}

#[test]
fn without_clang_the_demo_says_how_to_get_it() {
    let folder = Folder::new();
    let Output { status, stdout, .. } = bare(&folder).arg("demo").output().unwrap();
    let text = String::from_utf8(stdout).unwrap();
    assert!(status.success() && !text.contains("FAULTY"), "{text}");
    assert_eq!(text.lines().filter(|line| line.contains("apt-get install clang-19")).count(), 1);
}
