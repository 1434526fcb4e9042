//! Fixtures and assertions that the test modules share.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use tileproof_tensor::file::{FileError, Source};
use tileproof_tensor::{DType, Tensor};

pub fn fixture(argument: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(argument)
}

pub fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

pub fn read(argument: impl AsRef<Path>) -> Result<Tensor, FileError> {
    Source::parse(argument.as_ref())?.read()
}

/// The table that the floating-point fixtures hold.
pub fn reals(dtype: DType) -> Tensor {
    let values = vec![0.5, -1.25, 3.0, 96.0, -0.0078125, 7.5];
    Tensor::new::<f64>(&[2, 3], values).unwrap().to_dtype(dtype).unwrap()
}

/// The table that the integer fixtures hold.
pub fn counts(dtype: DType) -> Tensor {
    Tensor::new(&[2, 3], vec![5, 0, 127, 1, 64, 3]).unwrap().to_dtype(dtype).unwrap()
}

/// A version 1 `.npy` file with any header.
pub fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let size = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\x00", &size[..], header.as_bytes(), data].concat()
}

pub fn npy_of(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy(&format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n"), data)
}

pub fn safetensors(json: &str, data: &[u8]) -> Vec<u8> {
    [&(json.len() as u64).to_le_bytes(), json.as_bytes(), data].concat()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, FileError>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
    assert_one_line(&message);
}

#[track_caller]
pub fn assert_one_line(message: &str) {
    assert!(!message.contains(char::is_control) && message.len() < 2000, "{message:?}");
}
