//! `run`, `check` and `tune`, as scripts use them.

use serde_json::{Value, json};
use tileproof::f16;

use crate::cli::Folder;
use crate::support::{Layer, normal, tensor};

fn with_input() -> Folder {
    let folder = Folder::new();
    folder.save("x.npy", &tensor::<f32>(&[3, 700, 5], &normal(10_500, 1)));
    folder
}

#[test]
fn a_run_writes_an_output_that_a_plain_audit_accepts() {
    let (folder, scan) = (with_input(), "lcse --input x.npy --dim 1 --reverse --exclusive");
    let run =
        folder.json(&format!("run {scan} --out y.npy --trace t.json --html r.html --team 3"), 0);
    assert_eq!(
        [&run["verdict"], &run["check"]["verdict"], &run["audit"]["verdict"]],
        ["pass", "safe", "pass"]
    );
    assert_eq!((&run["audit"]["grade"], &run["input_range"]), (&json!("tree"), &Value::Null));
    assert!(run["audit"]["worst"]["bound"].as_f64() <= run["max_bound"].as_f64());
    folder.json(&format!("audit {scan} --actual y.npy"), 0);
    let trace: Value = folder.read("t.json").parse().unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().len() > 20);
    assert!(folder.read("r.html").contains("own bound"));

    folder.json(&format!("run {scan} --out z.npy --team 3 --seed 9 --threads 1"), 0);
    assert_eq!(folder.load("y.npy"), folder.load("z.npy"));
    folder.json(&format!("run {scan} --out z.npy --team 3 --perturb down"), 0);
    assert_ne!(folder.load("y.npy"), folder.load("z.npy"));
}

#[test]
fn the_papers_variant_states_its_range_and_fails_outside_it() {
    let folder = Folder::new();
    folder.save("x.npy", &tensor::<f16>(&[2], &[0.0, 12.0]));
    let run = folder.json("run lcse --input x.npy --out y.npy --variant paper", 1);
    assert_eq!([&run["check"]["verdict"], &run["audit"]["verdict"]], ["safe", "fail"]);
    assert_eq!(run["audit"]["worst"]["actual"], "inf");
    let [low, high] = [0, 1].map(|end| run["input_range"][end].as_f64().unwrap());
    assert!((-9.71..-9.6).contains(&low) && (10.2..10.4).contains(&high), "{low} {high}");
    assert!(
        folder
            .run("run lcse --input x.npy --out y.npy --variant paper")
            .stdout
            .contains("accurate range")
    );
    folder.json("run lcse --input x.npy --out y.npy", 0);
}

#[test]
fn text_is_read_as_f32_with_a_warning() {
    let folder = Folder::new();
    folder.write("x.csv", "1,2,3,4\r\n");
    let run = folder.json("run lcse --input x.csv --out y.npy", 0);
    assert!(run["audit"]["warnings"][0].as_str().unwrap().contains("read as f32"));
    assert!((folder.load("y.npy").get(3) - 4.440_190).abs() < 1e-5);
}

#[test]
fn a_check_has_the_documented_fields() {
    let folder = Folder::new();
    let check =
        folder.json("check lcse --shape 1048576 --variant paper --device mlu590 --strict", 0);
    assert_eq!(
        (&check["verdict"], &check["findings"], &check["warnings"]),
        (&json!("safe"), &json!([]), &json!([]))
    );
    assert!(
        check["instructions"].as_u64() > Some(1000)
            && check["modelled_time_us"].as_f64() > Some(1.0)
    );
    assert!((1..=393_216).contains(&check["peak_bytes"]["NRAM"].as_u64().unwrap()));
    assert_eq!(check["capacity_bytes"]["SRAM"], 1_966_080);
    assert!(check["assumptions"].to_string().contains("modelled"));
}

#[test]
fn a_shape_may_be_spelled_as_python_prints_it() {
    let folder = Folder::new();
    let check =
        |shape: &str| folder.json(&format!("check logcumsumexp --shape '{shape}' --dim 0"), 0);
    for spelling in ["21,41", "[21, 41]", "(21, 41,)", "21×41"] {
        assert_eq!(check(spelling), check("21x41"));
    }
    assert_eq!(check("0x5")["instructions"], 0);
}

#[test]
fn the_flags_of_a_tuning_give_its_time() {
    let (folder, shape) = (Folder::new(), "lcse --shape 648x50 --dim 1");
    let tuning = folder.json(&format!("tune {shape} --variant paper --clusters 5"), 0);
    assert!(
        tuning["best"]["modelled_time_us"].as_f64()
            < tuning["default"]["modelled_time_us"].as_f64()
    );
    for tuned in [&tuning["best"], &tuning["default"]] {
        let flags: Vec<_> =
            tuned["flags"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()).collect();
        let check = folder.json(&format!("check {shape} {}", flags.join(" ")), 0);
        assert_eq!(check["modelled_time_us"], tuned["modelled_time_us"]);
    }
    assert_eq!(
        tuning,
        folder.json(&format!("tune {shape} --variant paper --clusters 5 --threads 1"), 0)
    );
}

#[test]
fn impossible_and_malformed_requests_are_refused() {
    let folder = with_input();
    folder.save("wide.npy", &vec![1.0_f64].into());
    for (arguments, phrases) in [
        ("check lcse --shape 9388608 --tile 100000", &["NRAM is", "bytes short", "--tile"][..]),
        ("check lcse --shape 100000x100000", &["GDRAM is", "bytes short"]),
        ("check lcse --shape 4x-1", &["joined by x"]),
        ("check lcse --shape 4 --dim 1", &["dim 1 is out of range"]),
        ("check lcse --shape 4 --dtype bf16", &["f32 or f16"]),
        ("check lcse --shape 4 --clusters 0", &["1 to 8"]),
        ("check lcse --shape 4 --variant paper --reverse", &["forward"]),
        ("tune lcse --shape 4 --device mlu270", &["mlu370-x4, mlu590"]),
        ("run lcse --input wide.npy --out y.npy", &["wide.npy", "f32 or f16"]),
        ("run lcse --input x.npy --out x.npy", &["--input is read from it"]),
        ("run lcse --input x.npy --out y.npy --trace ./y.npy", &["--out is written to it"]),
        ("run lcse --input x.npy --out y.npy --exp-ulp 0", &["exp"]),
    ] {
        folder.assert_refused(arguments, phrases);
    }
    assert!(!folder.0.path().join("y.npy").exists());
}

const OPERANDS: &str = "gmm --x x.npy --weight w.npy --group-list g.npy --scale s.npy \
    --pertoken-scale t.npy --bias b.npy";

#[test]
fn a_matmul_run_writes_an_output_a_trace_and_a_profile() {
    let (folder, layer) = (Folder::new(), Layer::sized(100, 300, &[130, 0, 7]));
    let Layer { x, weight, counts, scale, pertoken_scale, bias } = &layer;
    for (name, tensor) in
        ["x", "w", "g", "s", "t", "b"].iter().zip([x, weight, counts, scale, pertoken_scale, bias])
    {
        folder.save(&format!("{name}.npy"), tensor);
    }
    let run = folder.json(
        &format!("run {OPERANDS} --act silu --out y.npy --trace t.json --profile p --strict"),
        0,
    );
    assert_eq!([&run["check"]["verdict"], &run["audit"]["verdict"]], ["safe", "pass"]);
    assert_eq!(run["check"]["workspace_bytes"], 4 * 24 * 128 * 1024);
    folder.json(&format!("audit {OPERANDS} --act silu --actual y.npy"), 0);
    assert!(folder.read("p/PipeUtilization.csv").contains("aiv_vec_ratio"));
    assert!(folder.read("p/ArithmeticUtilization.csv").contains("aic_cube_ratio"));
    assert!(folder.read("t.json").contains(r#""ph":"s""#));

    let first_stage = "--cores 1 --ratio 1:1 --slots 1 --vector-buffers 1 --seed 5";
    folder.json(&format!("run {OPERANDS} --act silu --out z.npy {first_stage}"), 0);
    assert_eq!(folder.load("y.npy"), folder.load("z.npy"));
    folder.assert_refused(&format!("run {OPERANDS} --out never.npy"), &["no erf", "fast-gelu"]);
    folder.assert_refused(
        &format!("run {OPERANDS} --act silu --out z.npy --div-ulp 0"),
        &["division"],
    );
}

#[test]
fn a_matmul_is_checked_and_tuned_from_its_shape() {
    let (folder, shape) = (Folder::new(), "gmm --k 1024 --n 2048 --act fast-gelu --cores 2");
    let check =
        |groups: &str| folder.json(&format!("check {shape} --groups '{groups}' --strict"), 0);
    for spelling in ["128x2,0,77", "[128, 128, 0, 77]", "[128 128   0  77]"] {
        assert_eq!(check(spelling), check("128,128,0,77"));
    }
    assert_eq!(check("0,0")["verdict"], "safe");
    for groups in ["", "1,,2", "-1", "1x99999999999"] {
        folder.assert_refused(&format!("check {shape} --groups '{groups}'"), &["--groups"]);
    }
    folder.assert_refused("check gmm --k 64 --n 64 --groups 4", &["--act"]);
    folder.assert_refused(
        &format!("check {shape} --groups 4 --vector-rows 64"),
        &["UB is", "bytes short"],
    );

    let slow = format!("{shape} --groups 128,128 --ratio 1:1");
    assert!(folder.json(&format!("check {slow}"), 0)["advice"].to_string().contains("--ratio 1:2"));
    let best = &folder.json(&format!("tune {slow}"), 0)["best"];
    let flags: Vec<_> =
        best["flags"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()).collect();
    let again =
        format!("check gmm --k 1024 --n 2048 --act fast-gelu --groups 128,128 {}", flags.join(" "));
    assert_eq!(folder.json(&again, 0)["modelled_time_us"], best["modelled_time_us"]);
}
