//! `tileproof cases` and `audit cases`, as someone with a device in another room uses them.

use std::fs;

use serde_json::{Value, json};
use tileproof::file::Source;
use tileproof::{DType, GroupListType, GroupedMatmul, Scan, Tensor, WeightFormat};

use crate::cli::Folder;

const SMALL: &str = "--max-elements 600 --random-cases 5";

fn manifest(folder: &Folder) -> Value {
    folder.read("c/manifest.json").parse().unwrap()
}

/// Reads a file by what the manifest says of it, and nothing else.
fn load(folder: &Folder, entry: &Value) -> Tensor {
    let shape: Vec<usize> = serde_json::from_value(entry["shape"].clone()).unwrap();
    let source = Source::parse(folder.0.path().join("c").join(entry["file"].as_str().unwrap()));
    let dtype = entry["dtype"].as_str().unwrap().parse().unwrap();
    source.unwrap().with_dtype(dtype).with_shape(&shape).read().unwrap()
}

fn run_scans(folder: &Folder, scan: impl Fn(Scan) -> Scan) {
    for case in manifest(folder)["cases"].as_array().unwrap() {
        let (input, dim) = (load(folder, &case["inputs"]["input"]), case["dim"].as_i64().unwrap());
        let scan = scan(Scan::along(dim as isize));
        let output = tileproof::logcumsumexp(&input, scan, &Default::default()).unwrap();
        folder.save(&format!("c/{}", case["output"]["file"].as_str().unwrap()), &output);
    }
}

fn finished_scans() -> Folder {
    let folder = Folder::new();
    folder.json(&format!("cases lcse --out c {SMALL}"), 0);
    run_scans(&folder, |scan| scan);
    folder
}

#[test]
fn a_pass_says_that_large_cases_were_left_out() {
    let assumptions = finished_scans().json("audit cases c", 0)["assumptions"].to_string();
    assert!(assumptions.contains("No case has a tensor of over"), "{assumptions}");
}

#[test]
fn right_outputs_pass_and_wrong_ones_fail() {
    for flags in ["--dtype f16", "--dtype bf16 --format bin", "--dtype f64 --finite --seed 9"] {
        let folder = Folder::new();
        let count =
            &folder.json(&format!("cases lcse --reverse --out c {SMALL} {flags}"), 0)["count"];
        assert_eq!(&folder.json("audit cases c", 3)["counts"]["missing"], count);
        run_scans(&folder, |scan| scan.reverse(true));
        assert_eq!(&folder.json("audit cases c/manifest.json", 0)["counts"]["pass"], count);
        run_scans(&folder, |scan| scan);
        let report = folder.json("audit cases c", 1);
        assert_eq!(report["first_failure"]["name"], "0000");
        assert!(
            report["first_failure"]["audit"]["diagnosis"][0]
                .as_str()
                .unwrap()
                .contains("direction")
        );
    }
}

#[test]
fn a_matmul_gets_its_operands_in_the_form_that_was_asked_for() {
    let folder = Folder::new();
    let form = "--act silu --group-list-type sparse --weight-format nz --out-dtype bf16 --bias true \
         --scale-dtype bf16";
    folder.json(&format!("cases gmm --out c --max-elements 3000 --random-cases 5 {form}"), 0);
    for case in manifest(&folder)["cases"].as_array().unwrap() {
        let [x, weight, list, scale, bias] = ["x", "weight", "group_list", "scale", "bias"]
            .map(|role| load(&folder, &case["inputs"][role]));
        assert_eq!(scale.dtype(), DType::BF16);
        let token = case["inputs"].get("pertoken_scale").map(|entry| load(&folder, entry));
        let mut matmul = GroupedMatmul::new(&x, &weight, &list, &scale);
        (matmul.bias, matmul.pertoken_scale) = (Some(&bias), token.as_ref());
        (matmul.activation, matmul.out_dtype) = (tileproof::Activation::Silu, DType::BF16);
        (matmul.group_list_type, matmul.weight_format) = (GroupListType::Sparse, WeightFormat::Nz);
        let output = tileproof::grouped_matmul(&matmul, &Default::default()).unwrap().output;
        folder.save(&format!("c/{}", case["output"]["file"].as_str().unwrap()), &output);
    }
    assert_eq!(folder.json("audit cases c --require exact", 0)["verdict"], "pass");
}

#[test]
fn a_sound_kernel_that_loses_small_results_passes_a_whole_folder() {
    let folder = finished_scans();
    let is_faint = |case: &&Value| case["description"].as_str().unwrap().contains("[0.0, -20.0]");
    let manifest = manifest(&folder);
    let faint = manifest["cases"].as_array().unwrap().iter().find(is_faint).unwrap();
    let [input, output] = [&faint["inputs"]["input"], &faint["output"]]
        .map(|entry| format!("c/{}", entry["file"].as_str().unwrap()));
    folder.save(&output, &vec![0.0_f32; 2].into());
    let alone = folder.json(&format!("audit lcse --input {input} --actual {output}"), 3);
    assert_eq!(alone["doubt"], "trivial");
    assert_eq!(folder.json("audit cases c", 0)["counts"]["pass"], manifest["count"]);
}

#[test]
fn cases_that_were_built_for_a_finer_compute_type_cannot_pass() {
    let folder = finished_scans();
    let report = folder.json("audit cases c --compute f16", 3);
    assert!(report["warnings"][0].as_str().unwrap().contains("Write them again"));
    folder.json("audit cases c --compute f64", 0);
}

#[test]
fn a_folder_whose_long_lines_hide_drift_cannot_pass_a_kernel_that_drifts() {
    let folder = Folder::new();
    folder.json("cases lcse --require serial --max-elements 33000 --random-cases 0 --out c", 0);
    run_scans(&folder, |scan| scan);
    let mut stored = manifest(&folder);
    let cases = stored["cases"].as_array().unwrap();
    let is_short = |case: &&Value| case["description"] == "[2048] along dim 0, normal values";
    let output = &cases.iter().find(is_short).unwrap()["output"];
    let mut y = load(&folder, output).into_values::<f32>().unwrap();
    y[2047] += 3e-4;
    folder.save(&format!("c/{}", output["file"].as_str().unwrap()), &y.into());
    folder.json("audit cases c", 0);
    stored.as_object_mut().unwrap().remove("shows_drift");
    folder.write("c/manifest.json", stored.to_string());
    assert!(folder.json("audit cases c", 3)["warnings"][0].as_str().unwrap().contains("drifts"));
    run_scans(&folder, |scan| scan);
    folder.json("audit cases c", 0);
}

#[test]
fn a_missing_output_is_named_and_never_passed() {
    let folder = finished_scans();
    let output = folder.load("c/0020/output.npy");
    fs::remove_file(folder.0.path().join("c/0020/output.npy")).unwrap();
    let run = folder.run("audit cases c");
    assert!(run.status == 3 && run.stdout.contains("0020/output.npy is missing"), "{}", run.stdout);
    folder.save("c/0020/output.bin", &output);
    folder.json("audit cases c", 0);
    folder.save("c/0020/output.npy", &output);
    assert!(folder.run("audit cases c").stderr.contains("remove the stale one"));
}

#[test]
fn a_changed_input_or_a_damaged_output_is_unusable_and_the_rest_are_judged() {
    let folder = finished_scans();
    let (input, output) = (folder.load("c/0000/input.npy"), folder.load("c/0000/output.npy"));
    folder.save("c/0000/input.npy", &input.to_dtype(DType::F64).unwrap());
    folder.json("audit cases c", 0);
    folder.save("c/0000/input.npy", &output);
    folder.write("c/0001/output.npy", "");
    folder.save("c/0002/output.npy", &output);
    let run = folder.run("audit cases c");
    assert!(
        run.status == 2 && run.stderr.contains("0000/input.npy: it has changed"),
        "{}",
        run.stderr
    );
    let report = folder.json("audit cases c", 2);
    assert_eq!(
        (&report["verdict"], &report["counts"]["unusable"]),
        (&json!("undecided"), &json!(3))
    );
}

#[test]
fn the_same_seed_gives_the_same_folder_and_nothing_is_overwritten() {
    let (first, second) = (finished_scans(), finished_scans());
    assert_eq!(manifest(&first), manifest(&second));
    let run = first.run("cases lcse --out c --seed 1");
    assert!(run.status == 2 && run.stderr.contains("c: it is not empty"), "{}", run.stderr);
    first.json("audit cases c", 0);
    for bad in ["lcse --dtype i8", "gmm --require tree", "lcse --max-elements 3"] {
        assert_eq!(first.run(&format!("cases {bad} --out d")).status, 2);
        assert!(!first.0.path().join("d").exists());
    }
}

#[test]
fn a_manifest_that_was_edited_into_a_lie_is_refused() {
    let folder = finished_scans();
    let sound = manifest(&folder);
    for (pointer, value, cause) in [
        ("/cases", json!([]), "it lists 0 cases"),
        ("/schema", json!(2), "upgrade tileproof"),
        ("/cases/0/output/file", json!("../output.npy"), "inside the folder"),
        ("/cases/0/output/file", json!("0000/input.npy"), "a file of its own"),
        ("/cases/0/inputs/input/sha256", Value::Null, "no sha256"),
        ("/dtype", json!("f8"), "unknown type"),
    ] {
        let mut edited = sound.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        folder.write("c/manifest.json", edited.to_string());
        let run = folder.run("audit cases c");
        assert_eq!(run.status, 2);
        assert!(
            run.stderr.contains("manifest.json: ") && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
    let text = format!("\u{feff}{sound:#}").replace('\n', "\r\n");
    folder.write(
        "c/manifest.json",
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    folder.json("audit cases c", 0);
    assert!(folder.run("audit cases nowhere").stderr.contains("`tileproof cases` wrote"));
}

/// The folder is as schema 1 wrote it, and every later release must read it.
#[test]
fn a_stored_folder_is_judged_from_its_own_files() {
    for (operator, passes) in [("lcse", 2), ("gmm", 1)] {
        let stored = format!("{}/tests/fixtures/cases-1/{operator}", env!("CARGO_MANIFEST_DIR"));
        let report = Folder::new().json(&format!("audit cases '{stored}'"), 0);
        assert_eq!(report["counts"]["pass"], passes);
    }
}
