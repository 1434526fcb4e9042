//! Answers computed independently with Arb.

use std::path::Path;

use serde_json::Value;
use tileproof::{
    Activation, DType, GroupedMatmul, ReferenceOptions, Scan, Tensor, grouped_matmul, logcumsumexp,
};
use tileproof_kit::properties::fast_paths;

fn vectors(name: &str) -> Vec<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/vectors").join(name);
    let text = std::fs::read_to_string(&path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
    assert!(!text.is_empty());
    text.lines().map(|line| line.parse().unwrap()).collect()
}

fn every_path() -> impl Iterator<Item = (String, ReferenceOptions)> {
    fast_paths().chain([("mpfr".to_owned(), ReferenceOptions::default().mpfr_only(true))])
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Debug>>(value: &Value) -> T {
    value.as_str().unwrap().parse().unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(parsed).collect()
}

#[test]
fn every_scan_matches_on_every_path() {
    for vector in vectors("lcse.jsonl") {
        let values = numbers(&vector["input"]);
        let input = Tensor::from(values.clone()).to_dtype(parsed(&vector["dtype"])).unwrap();
        for (path, options) in every_path() {
            let output = logcumsumexp(&input, Scan::default(), &options).unwrap();
            for (i, expected) in numbers(&vector["expected"]).into_iter().enumerate() {
                // After an input of zero the exact result is positive, though two vectors say -0.
                let expected = if values[..=i].contains(&0.0) { expected + 0.0 } else { expected };
                let name = &vector["name"];
                assert_eq!(output.get(i).to_bits(), expected.to_bits(), "{name} [{i}] on {path}");
            }
        }
    }
}

#[test]
fn every_epilogue_matches_on_every_path() {
    for vector in vectors("gmm-epilogue.jsonl") {
        let zero = Tensor::new(&[1, 1], vec![0_i8]).unwrap();
        let (one_row, sum) =
            (Tensor::from(vec![1_i64]), Tensor::from(vec![vector["sum"].as_i64().unwrap()]));
        let [scale, token_scale] =
            ["scale", "pertoken_scale"].map(|key| Tensor::from(vec![parsed::<f64>(&vector[key])]));
        let mut matmul = GroupedMatmul::new(&zero, &zero, &one_row, &scale);
        (matmul.bias, matmul.pertoken_scale) = (Some(&sum), Some(&token_scale));
        matmul.out_dtype = parsed::<DType>(&vector["out_dtype"]);
        for &activation in Activation::ALL {
            matmul.activation = activation;
            let expected: f64 = parsed(&vector["expected"][activation.name()]);
            for (path, options) in every_path() {
                let actual = grouped_matmul(&matmul, &options).unwrap().output.get(0);
                assert_eq!(
                    actual.to_bits(),
                    expected.to_bits(),
                    "{activation} on {path}: {vector}"
                );
            }
        }
    }
}
