//! BANG C as it is written: kernels through a library, and whole programs through the command line.

mod ascend;
mod operators;
mod verdicts;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tileproof::kernel::Safety;
use tileproof::source::{
    Argument, BuildOptions, Library, Number, SourceError, SourceOptions, TaskType,
};

use crate::cli::Folder;
use crate::support::announce_skip;

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), name].iter().collect()
}

/// Otherwise the tests of source are skipped, loudly. Where `TILEPROOF_CLANG` is set, none is.
pub fn has_clang() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        let built =
            Library::build(&[path("examples/bang/logcumsumexp.mlu")], &BuildOptions::default());
        !matches!(built, Err(SourceError::NoCompiler(_)))
            || std::env::var_os("TILEPROOF_CLANG").is_some()
    });
    if !*HAS {
        announce_skip("BANG C: there is no clang 19 or later");
    }
    *HAS
}

#[test]
fn a_library_takes_rusts_values_and_says_what_does_not_suit() {
    if !has_clang() {
        return;
    }
    let folder = Folder::new();
    folder.write(
        "scale.mlu",
        r#"enum Sign { MINUS = -1, PLUS = 1 };
        struct Scale { float by; Sign sign; };
        template <class T> __mlu_global__ void scale(T *y, Scale how) { y[taskIdY * taskDimX + taskIdX] *= how.by * how.sign; }
        int calls;
        double run(float *y, void *spare, const char *name, const Scale &how) {
          scale<<<{2, 2, 1}, cnrtFuncTypeBlock, nullptr>>>(y, how);
          return ++calls + strlen(name) / 10.0;
        }"#,
    );
    let mut library =
        Library::build(&[folder.0.path().join("scale.mlu")], &BuildOptions::default()).unwrap();
    let options = SourceOptions::default();
    let how = || Argument::members([2.into(), Argument::enumerator("MINUS")]);
    let mut y = [1.0_f32, 2.0, 3.0, 4.0];
    for result in [1.3, 2.3] {
        let called = library
            .call(
                "run",
                [Argument::in_out(&mut y), Argument::workspace(8), Argument::bytes(b"abc"), how()],
                &options,
            )
            .unwrap();
        assert_eq!(
            (called.report.check.verdict, called.result),
            (Safety::Safe, Some(Number::Float(result)))
        );
    }
    let launched = library.launch(
        "scale<float>",
        [3, 1, 1],
        TaskType::Block,
        [Argument::in_out(&mut y), how()],
        &options,
    );
    assert!(launched.unwrap().has_returned);
    assert_eq!(y, [-8.0, -16.0, -24.0, 16.0]);
    let mut error = |name, arguments: Vec<Argument>| {
        library.call(name, arguments, &options).unwrap_err().to_string()
    };
    assert!(error("absent", vec![]).contains("no function `absent`"));
    assert!(error("run", vec![1.into()]).contains("4 arguments (y, spare, name, how), not 1"));
    assert!(
        error("scale", vec![Argument::input(&[0.0_f64]), how()])
            .contains("`y` of `scale` points to float")
    );
    assert!(
        error("scale", vec![Argument::input(&[0.0_f32]), 1.into()])
            .contains("a tuple of 2 members")
    );
    assert!(error("scale", vec![Argument::input(&[0.0_f32]), how()]).contains("is a kernel"));
}

/// `body` is the rest of `main`, on line 9. It has `y`, of 4 floats on the device, and `host`.
fn program(body: &str) -> Folder {
    let folder = Folder::new();
    folder.write(
        "p.mlu",
        format!(
            "#include <bang.h>
            __mlu_global__ void fill(float *y) {{ y[taskId] = taskId; }}
            __mlu_global__ void twice(float *y) {{ y[taskId] *= 2; }}
            #define RUN(kernel, tasks, queue) kernel<<<{{tasks, 1, 1}}, cnrtFuncTypeBlock, queue>>>(y)
            #define READ cnrtQueueSync(queue); cnrtMemcpy(host, y, 16, cnrtMemcpyDevToHost)
            int main(int count, char **arguments) {{
              cnrtQueue_t queue, other; cnrtQueueCreate(&queue); cnrtQueueCreate(&other);
              float host[8], *y; cnrtMalloc((void **)&y, 16);
              {body}
            }}"
        ),
    );
    folder
}

#[track_caller]
fn assert_program(body: &str, status: i32, fields: Value) -> Value {
    let json = program(body).json("check source p.mlu", status);
    for (name, expected) in fields.as_object().unwrap() {
        assert_eq!(json.pointer(name), Some(expected), "{name} of {body}: {json:#}");
    }
    json
}

#[test]
fn launches_share_the_devices_memory() {
    if !has_clang() {
        return;
    }
    let fields = serde_json::json!({ "/verdict": "safe", "/launches": 2, "/program_status": 0, "/findings": [], "/warnings": [] });
    assert_program(
        "RUN(fill, 4, queue); RUN(twice, 4, queue); READ; return host[3] != 6;",
        0,
        fields,
    );
    assert_program(
        "RUN(fill, 3, queue); READ;",
        0,
        serde_json::json!({ "/warnings/0/kind": "unwritten" }),
    );
    let fields =
        serde_json::json!({ "/findings/0/kind": "uninitialised", "/findings/0/places/0/line": 3 });
    assert_program("RUN(fill, 3, queue); RUN(twice, 4, queue); READ;", 1, fields);
    // What the host never reads does no harm.
    assert_program(
        "RUN(twice, 4, queue); cnrtMemsetAsync(y, 0, 16, queue); READ;",
        0,
        serde_json::json!({ "/warnings": [] }),
    );
}

#[test]
fn what_goes_wrong_in_host_code_is_a_finding_with_its_place() {
    if !has_clang() {
        return;
    }
    for (body, kind, words) in [
        ("return 1 / (count - 1);", "crash", "by zero"),
        ("return y[0];", "crash", "device's memory"),
        ("throw 1;", "crash", "exception"),
        ("cnrtMemcpy(y, host, 32, cnrtMemcpyHostToDev);", "bounds", "bytes 0..32"),
        ("cnrtFree(y); RUN(fill, 1, queue);", "bounds", "no buffer"),
        ("y = host; RUN(fill, 1, queue);", "bounds", "the host's"),
        ("for (int batch = 0; batch < 2; batch) RUN(fill, 4, queue);", "deadlock", "never ends"),
        ("while (count) continue;", "deadlock", "never ends"),
    ] {
        let json = assert_program(
            body,
            1,
            serde_json::json!({ "/findings/0/kind": kind, "/program_status": null }),
        );
        let finding = &json["findings"][0];
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
        assert!(
            finding["places"]
                .as_array()
                .unwrap()
                .contains(&serde_json::json!({ "file": "p.mlu", "line": 9 })),
            "{finding}"
        );
    }
}

#[test]
fn what_cannot_be_told_is_undecided() {
    if !has_clang() {
        return;
    }
    for (body, words) in [
        ("return 0;", "launched no kernel"),
        ("RUN(fill, 4, queue); cnrtUnheardOf(y);", "p.mlu:9: `cnrtUnheardOf` is not modelled"),
        ("RUN(fill, 4, queue); RUN(twice, 4, other);", "cnrtQueueSync"),
        ("RUN(fill, 4, other); READ;", "cnrtQueueSync"),
    ] {
        let json = assert_program(body, 3, serde_json::json!({ "/verdict": "undecided" }));
        assert!(json["obstacles"].to_string().contains(words), "{json:#}");
    }
    // The rest of the program is not run, so a waiver gives no pass.
    assert_eq!(
        program("RUN(fill, 4, queue); abort();").run("check source p.mlu --allow crash").status,
        3
    );
    assert_eq!(
        program("RUN(fill, 0, queue);").run("check source p.mlu --allow invalid-launch").status,
        3
    );
}

#[test]
fn a_program_has_its_arguments_its_output_and_its_status() {
    if !has_clang() {
        return;
    }
    let folder =
        program(r#"RUN(fill, 4, queue); printf("%s %d\n", arguments[2], STATUS); return STATUS;"#);
    let run = folder.run("check source p.mlu --json -DSTATUS=7 -- --json 'two words'");
    let json: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.status, run.stderr.as_str()), (1, "two words 7\n"));
    assert_eq!((&json["verdict"], &json["program_status"]), (&"faulty".into(), &7.into()));
    assert!(folder.run("check source p.mlu -D STATUS=0 -- a b").stdout.starts_with("b 0\nSAFE"));
}

#[test]
fn host_code_sees_the_hosts_macros_and_the_chosen_card() {
    if !has_clang() {
        return;
    }
    let folder = Folder::new();
    std::fs::create_dir(folder.0.path().join("my headers")).unwrap();
    folder.write("my headers/arch.h", "#ifdef __BANG_ARCH__\nconst int arch = __BANG_ARCH__;\n#else\nconst int arch = 0;\n#endif\n");
    // With a byte-order mark, Windows's line ends, and a comment in GBK.
    let source = "#include \"arch.h\"\r\n__mlu_entry__ void k() { __bang_printf(\"%d \", arch); }\r\nint main() {\r\n\
        int clusters; cnrtDeviceGetAttribute(&clusters, cnrtAttrClusterCount, 0);\r\n\
        k<<<{1, 1, 1}, CNRT_FUNC_TYPE_BLOCK, 0>>>(); printf(\"%d %d\\n\", arch, clusters); }";
    folder.write("-核.mlu", [b"\xef\xbb\xbf// \xd6\xd0\xce\xc4\r\n", source.as_bytes()].concat());
    let printed =
        |flags| folder.run(&format!("check source ./-核.mlu -I 'my headers' {flags}")).stdout;
    assert!(printed("").starts_with("372 0 8\nSAFE"), "{}", printed(""));
    assert!(printed("--device mlu590 --clusters 3").starts_with("592 0 3\nSAFE"));
    // A header that has changed is not taken from the cache.
    folder.write("my headers/arch.h", "const int arch = 5;\n");
    assert!(printed("").starts_with("5 5 8\nSAFE"));
}

#[test]
fn what_cannot_be_built_is_refused_with_the_cause_and_the_fix() {
    let folder = program("void elsewhere(); elsewhere();");
    let mut command = Command::new(env!("CARGO_BIN_EXE_tileproof"));
    command
        .args(["check", "source", "p.mlu"])
        .current_dir(&folder.0)
        .env("PATH", "")
        .env_remove("TILEPROOF_CLANG");
    let refused = command.output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("apt install clang-19"));
    if !has_clang() {
        return;
    }
    folder.write("typo.mlu", "\nint main() { return undeclared; }");
    folder.write("header.mlu", "#include \"absent.h\"");
    folder.write("kernel.mlu", "__mlu_global__ void k() {}");
    folder.write("k.h", "");
    folder.assert_refused("check source typo.mlu", &["typo.mlu:2", "undeclared"]);
    folder.assert_refused("check source header.mlu", &["absent.h", "-I"]);
    folder
        .assert_refused("check source kernel.mlu", &["kernel.mlu", "no `main`", "tileproof.build"]);
    folder.assert_refused("check source p.mlu", &["no file defines `elsewhere()`"]);
    folder.assert_refused("check source k.h", &["k.h", ".mlu"]);
    folder.assert_refused("check source absent.mlu", &["absent.mlu"]);
    folder.assert_refused("check source p.mlu --clusters 9", &["1 to 8"]);
    folder.assert_refused("check source p.mlu --html p.mlu", &["source is read from it"]);
}

#[test]
fn the_example_is_safe_and_its_twin_passes_its_own_test_but_races() {
    let [sound, racy] = ["logcumsumexp", "racy"]
        .map(|name| std::fs::read_to_string(path(&format!("examples/bang/{name}.mlu"))).unwrap());
    assert!(sound.replace("    __sync_compute();\n", "").lines().skip(1).eq(racy.lines().skip(1)));
    if !has_clang() {
        return;
    }
    let folder = Folder::new();
    folder.write("sound.mlu", sound);
    folder.write("<b>racy.mlu", racy);
    folder.write("main.cpp", std::fs::read(path("examples/bang/main.cpp")).unwrap());
    assert_eq!(
        folder.json("check source sound.mlu main.cpp --strict --perturb down", 0)["program_status"],
        0
    );
    let json = folder.json("check source '<b>racy.mlu' main.cpp --html page.html", 1);
    assert_eq!(
        (&json["program_status"], &json["findings"][0]["kind"]),
        (&0.into(), &"race".into())
    );
    assert_eq!(json["findings"][0]["places"][5]["file"], "main.cpp");
    let message = json["findings"][0]["message"].as_str().unwrap();
    assert!(message.contains("put `__sync_compute()` before <b>racy.mlu:47"), "{message}");
    let page = std::fs::read_to_string(folder.0.path().join("page.html")).unwrap();
    assert!(
        page.contains("missing order")
            && page.contains("__memcpy_async")
            && !page.contains("<b>racy")
    );
    assert_eq!(
        folder.json("check source '<b>racy.mlu' main.cpp --allow race", 0)["warnings"][0]["kind"],
        "race"
    );
}
