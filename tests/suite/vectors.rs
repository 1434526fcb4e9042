//! Answers computed independently with Arb.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use tileproof::campaign::{AnyOperator, Inputs};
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

fn tensor_of(stored: &Value) -> Tensor {
    let shape: Vec<usize> = serde_json::from_value(stored["shape"].clone()).unwrap();
    let dtype: DType = parsed(&stored["dtype"]);
    let flat = match dtype {
        DType::I64 => Tensor::from(
            stored["values"].as_array().unwrap().iter().map(parsed).collect::<Vec<i64>>(),
        ),
        _ => Tensor::from(numbers(&stored["values"])),
    };
    flat.to_dtype(dtype).unwrap().reshape(&shape).unwrap()
}

#[test]
fn every_call_matches_on_every_path() {
    let mut operators = BTreeSet::new();
    for vector in vectors("calls.jsonl") {
        let operands = vector["inputs"].as_object().unwrap().iter();
        let call = Inputs {
            operator: serde_json::from_value(vector["settings"].clone()).unwrap(),
            tensors: operands
                .map(|(role, stored)| (role.parse().unwrap(), tensor_of(stored)))
                .collect(),
            dim: vector["dim"].as_i64().unwrap_or(0) as isize,
        };
        operators.insert(call.operator.name());
        let expected: Vec<_> =
            vector["expected"].as_array().unwrap().iter().map(tensor_of).collect();
        let spelt = |tensors: &[Tensor]| format!("{tensors:?}");
        for (path, options) in every_path() {
            let outputs = call.reference(&options).unwrap().outputs;
            assert_eq!(spelt(&outputs), spelt(&expected), "{} on {path}", vector["name"]);
        }
    }
    // The scan and the matmul that dequantises have files of their own.
    assert_eq!(operators.len() + 2, AnyOperator::registry().len());
}
