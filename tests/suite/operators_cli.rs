//! The commands that the registry gives each operator.

use serde_json::Value;
use tileproof::campaign::AnyOperator;
use tileproof::npu::Form;
use tileproof::{Tensor, f16};

use crate::cli::Folder;
use crate::support::{normal, tensor};

/// Writes a few cases, runs `reference` on each as a kernel would, and audits the folder.
fn pass_cases(name: &str, settings: &str, formula: &str) -> (Folder, Value) {
    let folder = Folder::new();
    folder.json(
        &format!("cases {name} {settings} --max-elements 64 --random-cases 0 --out cases"),
        0,
    );
    let mut manifest: Value = folder.read("cases/manifest.json").parse().unwrap();
    let cases = manifest["cases"].as_array_mut().unwrap();
    cases.truncate(3);
    for case in &*cases {
        let mut command = format!(
            "reference {name} {formula} --out cases/{}",
            case["output"]["file"].as_str().unwrap()
        );
        for (role, stored) in case["inputs"].as_object().unwrap() {
            command += &format!(
                " --{} cases/{}",
                role.replace('_', "-"),
                stored["file"].as_str().unwrap()
            );
        }
        if let Some(dim) = case["dim"].as_i64() {
            command += &format!(" --dim {dim}");
        }
        if let Some(file) = case["more_outputs"][0]["file"].as_str() {
            command += &format!(" --out-scales cases/{file}");
        }
        folder.json(&command, 0);
    }
    manifest["count"] = 3.into();
    folder.write("cases/manifest.json", manifest.to_string());
    assert_eq!(folder.json("audit cases cases", 0)["counts"]["pass"], 3, "{name} {settings}");
    (folder, manifest)
}

#[test]
fn every_operator_has_its_three_commands() {
    for (name, _) in AnyOperator::registry() {
        let formula = if name == "npu-grouped-matmul" { "--out-dtype f16" } else { "" };
        pass_cases(name, "", formula);
        assert!(Folder::new().run(&format!("audit {name} --help")).stdout.contains("--actual"));
    }
}

#[test]
fn every_form_goes_through_a_folder() {
    for &form in Form::ALL {
        let formula = match form {
            Form::RawSum => "--out-dtype i32",
            Form::Requantise => "",
            Form::SplitK => "--split-k",
            _ => "--out-dtype f16",
        };
        pass_cases("npu-gmm", &format!("--form {form}"), formula);
    }
}

#[test]
fn a_second_output_is_needed_and_judged() {
    let (folder, manifest) = pass_cases("swiglu", "", "");
    let stored = &manifest["cases"][0]["more_outputs"][0];
    let file = format!("cases/{}", stored["file"].as_str().unwrap());
    folder.save(&file, &vec![1e9_f32; stored["shape"][0].as_u64().unwrap() as usize].into());
    assert_eq!(folder.json("audit cases cases", 1)["first_failure"]["audit"]["output"], "scales");

    let operands = ["x", "weight", "group-list", "weight-scale", "x-scale"];
    let operands = operands
        .map(|role| format!("--{role} cases/0000/{}.npy", role.replace('-', "_")))
        .join(" ");
    let report = folder.json(&format!("audit swiglu {operands} --actual cases/0000/output.npy --actual-scales {file} --html a.html"), 1);
    assert_eq!(report["other_outputs"][0]["verdict"], "pass");
    assert!(
        folder.read("a.html").contains("(scales)") && folder.read("a.html").contains("(values)")
    );
    folder.assert_refused(
        &format!("reference swiglu {operands} --out y.npy --out-scales y.npy"),
        &["is written to it"],
    );

    std::fs::remove_file(folder.0.path().join(&file)).unwrap();
    assert_eq!(folder.json("audit cases cases", 3)["counts"]["missing"], 1);
}

#[test]
fn text_and_raw_files_take_their_type_and_shape_from_the_others() {
    let folder = Folder::new();
    folder.save("x.npy", &tensor::<f16>(&[3, 20], &normal(60, 1)));
    folder.save("x.csv", &folder.load("x.npy"));
    folder.save("g.bin", &tensor::<f16>(&[3, 20], &normal(60, 2)));
    folder.json("reference lcse-backward --input x.npy --grad g.bin:f16 --reverse --out dx.npy", 0);
    folder.save("dx.txt", &folder.load("dx.npy"));
    for files in ["--input x.csv --actual dx.npy", "--input x.npy --actual dx.txt"] {
        let command = format!("audit lcse-backward {files} --grad g.bin:f16");
        assert_eq!(folder.json(&format!("{command} --reverse"), 0)["grade"], "exact");
        assert!(
            folder.json(&command, 1)["diagnosis"][0].as_str().unwrap().contains("wrong direction")
        );
    }
    folder.assert_refused(
        "audit softmax --input x.csv --actual dx.txt",
        &["x.csv", "does not record a type"],
    );
}

#[test]
fn a_call_that_is_no_form_is_refused_with_its_cause() {
    let folder = Folder::new();
    folder.save("x.npy", &Tensor::new(&[1, 1], vec![1_i8]).unwrap());
    folder.save("s.npy", &Tensor::new(&[1, 1], vec![1.0_f32]).unwrap());
    folder.write("g.txt", "1");
    let call = "reference npu-gmm --x x.npy --group-list g.txt --out y.npy";
    for (rest, cause) in [
        ("--weight s.npy", "no form multiplies"),
        ("--weight x.npy", "needs it"),
        ("--weight x.npy --scale s.npy --pertoken-scale s.npy", "name the output's type"),
        ("--weight x.npy --out-dtype i32 --act silu", "has no activation"),
        ("--weight x.npy --act swish", "unknown activation"),
    ] {
        folder.assert_refused(&format!("{call} {rest}"), &[cause]);
    }
    folder.assert_refused(
        "cases npu-gmm --form w4a8 --weight-format nz --out cases",
        &["has no NZ weights"],
    );
    folder.assert_refused("reference softmax --input s.npy --out s.npy", &["is read from it"]);
}
