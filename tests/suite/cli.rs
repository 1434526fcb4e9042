//! The command line, as scripts use it.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tileproof::file::{Destination, Source};
use tileproof::{Tensor, WeightFormat, bf16, f16};
use tileproof_tensor::WeightLayout;

use crate::support::{Layer, held_by, normal, scan, tensor};

pub struct Folder(pub tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn save(&self, name: &str, tensor: &Tensor) {
        Destination::parse(self.0.path().join(name)).unwrap().write(tensor).unwrap();
    }

    pub fn load(&self, name: &str) -> Tensor {
        Source::parse(self.0.path().join(name)).unwrap().read().unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn run(&self, arguments: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tileproof"));
        let output =
            command.current_dir(&self.0).args(shlex::split(arguments).unwrap()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self, arguments: &str, status: i32) -> Value {
        let run = self.run(&format!("{arguments} --json"));
        assert_eq!(run.status, status, "{}{}", run.stdout, run.stderr);
        let json: Value = run.stdout.parse().unwrap();
        assert_eq!(json["schema"], 1);
        json
    }

    #[track_caller]
    pub fn assert_refused(&self, arguments: &str, phrases: &[&str]) {
        let run = self.run(arguments);
        assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{}", run.stderr);
        assert!(phrases.iter().all(|phrase| run.stderr.contains(phrase)), "{}", run.stderr);
    }

    fn with_scan() -> Self {
        let (folder, x) = (Self::new(), held_by::<f32>(normal(60, 3)));
        folder.save("x.npy", &tensor::<f32>(&[3, 20], &x));
        folder.save(
            "y.npy",
            &tensor::<f32>(&[3, 20], &x.chunks(20).flat_map(scan).collect::<Vec<_>>()),
        );
        folder
    }

    pub fn with_layer(layer: &Layer) -> Self {
        let folder = Self::new();
        folder.save("x.bin", &layer.x);
        folder.save("layer.safetensors:weight", &layer.weight);
        folder.save("layer.safetensors:scale", &layer.scale);
        folder.save("token.csv", &layer.pertoken_scale);
        folder.save("bias.npz", &layer.bias);
        folder.write("groups.txt", "20\n0\n28\n");
        folder.save("y.bin", &tensor::<f16>(&Layer::SHAPE, &layer.gelu()));
        folder
    }
}

pub const LAYER: &str = "--x x.bin:i8:48x64 --weight layer.safetensors:weight --group-list groups.txt \
                     --scale layer.safetensors:scale --pertoken-scale token.csv --bias bias.npz";

#[test]
fn the_demo_passes_two_kernels_and_explains_two() {
    let folder = Folder::new();
    let run = folder.run("demo");
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    assert_eq!([run.stdout.matches("PASS").count(), run.stdout.matches("FAIL").count()], [2, 2]);
    assert!(run.stdout.contains("restarts at index 147456") && run.stdout.contains("`gelu-tanh`"));
    assert_eq!(folder.json("demo --threads 1", 0)["audits"][3]["audit"]["verdict"], "fail");
}

#[test]
fn a_reference_audits_as_exact_in_every_file_format() {
    let folder = Folder::with_scan();
    let scan = "--input x.npy --dim -2 --reverse --exclusive";
    assert_eq!(
        folder.json(&format!("reference logcumsumexp {scan} --out slow.npy --mpfr-only"), 0)["shape"],
        json!([3, 20])
    );
    for (out, actual) in [
        ("r.npy", "r.npy"),
        ("r.npz:y", "r.npz"),
        ("r.safetensors", "r.safetensors"),
        ("r.csv", "r.csv"),
        ("r.bin", "r.bin:float32:3x20"),
    ] {
        assert_eq!(folder.run(&format!("--threads 3 reference lcse {scan} --out {out}")).status, 0);
        assert_eq!(
            folder.json(&format!("audit lcse {scan} --actual {actual}"), 0)["grade"],
            "exact"
        );
    }
    assert_eq!(folder.load("r.npy"), folder.load("slow.npy"));
}

#[test]
fn the_json_report_has_its_promised_fields() {
    let folder = Folder::new();
    folder.save("x.npy", &tensor::<f32>(&[1, 2], &[0.0, f64::NEG_INFINITY]));
    folder.save("y.npy", &tensor::<f32>(&[1, 2], &[0.0, f64::NAN]));
    let report = folder.json("audit lcse --input x.npy --actual y.npy", 1);
    for (field, value) in [
        ("/verdict", json!("fail")),
        ("/grade", json!("none")),
        ("/violations", json!(1)),
        ("/max_ulp", json!("inf")),
        ("/max_abs_error", json!("inf")),
        ("/worst/index", json!([0, 1])),
        ("/worst/expected", json!(0.0)),
        ("/worst/actual", json!("nan")),
        ("/worst/actual_bits", json!("0x7fc00000")),
        ("/first_violation/index", json!([0, 1])),
    ] {
        assert_eq!(report.pointer(field), Some(&value), "{field}");
    }
    assert!(report["worst"]["bound"].as_f64().unwrap() > 0.0);
    assert!(report["diagnosis"][0].is_string() && report["assumptions"][0].is_string());
}

#[test]
fn an_undecided_audit_exits_with_3() {
    let (folder, x) = (Folder::new(), held_by::<bf16>(normal(500, 1)));
    let mut y = scan(&x);
    y[400] += 0.1;
    folder.save("x.npy", &tensor::<bf16>(&[500], &x));
    folder.save("y.npy", &tensor::<bf16>(&[500], &y));
    let audit = "audit lcse --input x.npy:bf16 --actual y.npy";
    assert_eq!(folder.json(&format!("{audit} --compute bf16"), 3)["verdict"], "undecided");
    assert_eq!(folder.json(audit, 1)["verdict"], "fail");
    assert_eq!(folder.json(&format!("{audit} --max-ulp 8"), 0)["verdict"], "pass");
}

#[test]
fn a_matmul_is_audited_from_mixed_files() {
    let folder = Folder::with_layer(&Layer::new());
    let audit = format!("audit gmm {LAYER} --actual y.bin:f16:48x96");
    assert_eq!(folder.json(&audit, 0)["grade"], "bounded");
    assert_eq!(folder.json(&format!("{audit} --require exact"), 1)["grade"], "bounded");
    assert_eq!(folder.json(&format!("{audit} --act fast-gelu"), 1)["grade"], "none");

    assert_eq!(
        folder
            .run(&format!("reference grouped-matmul {LAYER} --out-dtype bf16 --out r.npy"))
            .status,
        0
    );
    assert_eq!(
        folder.json(&format!("audit gmm {LAYER} --out-dtype bf16 --actual r.npy"), 0)["grade"],
        "exact"
    );
    folder.assert_refused(
        &format!("audit gmm {LAYER} --out-dtype f16 --actual r.npy"),
        &["r.npy", "bf16", "--out-dtype"],
    );
}

#[test]
fn a_padded_nz_dump_may_be_named_by_its_logical_shape() {
    let folder = Folder::new();
    let layout = WeightLayout { groups: 1, k: 2, n: 3, format: WeightFormat::Nd };
    folder.save("w.bin", &layout.convert(&[1, 2, 3, 4, 5, 6], WeightFormat::Nz).into());
    folder.write("x.csv", "[[1, 10]]");
    folder.write("s.csv", "1,1,1");
    folder.write("g.csv", "1");
    for shape in ["1x2x3", "1x1x1x16x32"] {
        let operands = format!(
            "--x x.csv --weight w.bin:i8:{shape} --weight-format nz --group-list g.csv --scale s.csv"
        );
        assert_eq!(
            folder.run(&format!("reference gmm {operands} --act none --out y.npy")).stderr,
            ""
        );
        assert_eq!(folder.load("y.npy"), tensor::<f16>(&[1, 3], &[41.0, 52.0, 63.0]));
    }
}

#[test]
fn text_takes_its_type_from_the_other_file_or_says_what_it_guessed() {
    let folder = Folder::with_scan();
    folder.save("x.csv", &folder.load("x.npy"));
    folder.save("y.txt", &folder.load("y.npy"));
    for (input, actual, warnings) in
        [("x.csv", "y.npy", 0), ("x.npy", "y.txt", 0), ("x.csv", "y.txt", 1)]
    {
        let report = folder.json(&format!("audit lcse --input {input} --actual {actual}"), 0);
        assert_eq!(
            (&report["dtype"], report["warnings"].as_array().unwrap().len()),
            (&json!("f32"), warnings)
        );
    }
    folder.write("halves.csv", "1\n2\n3\n");
    folder.write("scanned.csv", "1\n2.3125\n3.408203125\n");
    folder.assert_refused(
        "audit lcse --input halves.csv --actual scanned.csv",
        &["add :f16 or :f32"],
    );
    assert_eq!(
        folder.json("audit lcse --input halves.csv --actual scanned.csv:f16", 0)["grade"],
        "exact"
    );
    assert_eq!(
        folder.json("audit lcse --input halves.csv --actual scanned.csv:f32", 1)["grade"],
        "none"
    );
}

#[test]
fn the_output_never_decides_the_lines_of_a_text_input() {
    let (folder, x) = (Folder::new(), held_by::<f32>(normal(24, 3)));
    let by_rows: Vec<_> = x.chunks(6).flat_map(scan).collect();
    folder.save("table.csv", &tensor::<f32>(&[4, 6], &x));
    folder.save("column.csv", &tensor::<f32>(&[24], &x));
    folder.save("flat.npy", &tensor::<f32>(&[24], &scan(&x)));
    folder.save("rows.npy", &tensor::<f32>(&[4, 6], &by_rows));
    folder.save("batch.npy", &tensor::<f32>(&[1, 24], &scan(&x)));
    folder.assert_refused(
        "audit lcse --input table.csv --actual flat.npy",
        &["table.csv", "[4, 6]", "[24]"],
    );
    folder.assert_refused("audit lcse --input column.csv --actual rows.npy", &["FILE:DTYPE:SHAPE"]);
    assert_eq!(
        folder.json("audit lcse --input column.csv:f32:4x6 --actual rows.npy", 0)["judged"],
        24
    );
    assert_eq!(folder.json("audit lcse --input column.csv --actual batch.npy", 0)["judged"], 24);
}

#[test]
fn digits_lost_in_printing_do_not_fail_a_kernel() {
    let folder = Folder::with_scan();
    let y = folder.load("y.npy");
    let print =
        |shift: f64| (0..60).map(|i| format!("{:.5}\n", y.get(i) + shift)).collect::<String>();
    folder.write("short.txt", print(0.0));
    folder.assert_refused(
        "audit lcse --input x.npy --actual short.txt",
        &["short.txt", "too few digits"],
    );
    folder.write("wrong.txt", print(1e-4));
    assert_eq!(folder.json("audit lcse --input x.npy --actual wrong.txt", 1)["violations"], 60);
}

#[test]
fn text_operands_take_the_shapes_that_the_others_imply() {
    let folder = Folder::new();
    for (name, text) in
        [("x", "1,10"), ("w", "9,9,9\n9,9,9\n1,2,3\n4,5,6"), ("s", "1,1,1\n1,1,2"), ("g", "0\n1")]
    {
        folder.write(&format!("{name}.csv"), text);
    }
    let operands = "--x x.csv --weight w.csv --group-list g.csv --scale s.csv";
    assert_eq!(folder.run(&format!("reference gmm {operands} --act none --out y.npy")).stderr, "");
    assert_eq!(folder.load("y.npy"), tensor::<f16>(&[1, 3], &[41.0, 52.0, 126.0]));
}

#[test]
fn bad_input_exits_with_2_and_names_the_file_and_the_cause() {
    let folder = Folder::with_scan();
    let whole = fs::read(folder.0.path().join("y.npy")).unwrap();
    folder.write("cut.npy", &whole[..whole.len() - 9]);
    folder.write("y.pt", include_bytes!("../../tensor/tests/fixtures/zip.pt"));
    folder.save("short.npy", &tensor::<f32>(&[2], &[1.0, 2.0]));
    folder.save("wide.npy", &folder.load("y.npy").to_dtype(tileproof::DType::F64).unwrap());
    for (rest, phrases) in [
        ("--actual absent.npy", &["absent.npy"][..]),
        ("--actual cut.npy", &["cut.npy", "truncated"]),
        ("--actual y.pt", &["y.pt", "torch.load"]),
        ("--actual short.npy", &["short.npy", "[2]", "[3, 20]"]),
        ("--actual wide.npy", &["wide.npy", "add :f32"]),
        ("--actual y.npy --dim 2", &["x.npy", "dim 2"]),
        ("--actual y.npy --require bounded", &["exact, tree, serial"]),
        ("--actual y.npy --compute i8", &["compute type"]),
        ("--actual y.npy --max-ulp -1", &["ULP limit"]),
        ("--actual y.npy --exp-ulp 0", &["exp"]),
        ("--actual y.npy --threads 0", &["--threads"]),
        ("--actual y.npy --html no/such/folder.html", &["folder.html"]),
    ] {
        folder.assert_refused(&format!("audit lcse --json --input x.npy {rest}"), phrases);
    }

    let folder = Folder::with_layer(&Layer::new());
    folder.write("groups.txt", "20 20 48");
    folder.assert_refused(
        &format!("reference gmm {LAYER} --out r.npy"),
        &["groups.txt", "88 rows", "cumulative"],
    );
    assert!(!folder.0.path().join("r.npy").exists());
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::with_scan();
    let before = [folder.load("x.npy"), folder.load("y.npy")];
    folder
        .assert_refused("reference lcse --input x.npy --out ./x.npy", &["--input is read from it"]);
    folder.assert_refused(
        "audit lcse --input x.npy --actual y.npy --html y.npy",
        &["--actual is read"],
    );
    assert_eq!([folder.load("x.npy"), folder.load("y.npy")], before);
}

#[test]
fn the_page_holds_the_hashes_and_a_command_that_repeats_it() {
    let folder = Folder::new();
    folder.write("my x.csv", "1\n");
    assert_eq!(
        folder.run("audit lcse --input 'my x.csv' --actual 'my x.csv' --html r.html").status,
        0
    );
    let page = folder.read("r.html");
    assert!(page.contains("4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865"));
    assert!(page.contains("tileproof audit lcse --input &#x27;my x.csv&#x27; --actual"));
    assert!(page.contains(env!("CARGO_PKG_VERSION")));
}
