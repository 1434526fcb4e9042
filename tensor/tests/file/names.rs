//! Archives in which one name stands for two entries.

use std::fs;

use tileproof_tensor::DType::F32;
use tileproof_tensor::file::{Destination, decode};
use zip::CompressionMethod::Stored;

use crate::damage::zip_of;
use crate::support::{assert_refused, fixture_bytes, reals, safetensors};

fn with_second_key(key: &str) -> Vec<u8> {
    let floats = r#"{"dtype":"F32","shape":[2],"data_offsets":[0,8]}"#;
    let halves = r#"{"dtype":"F16","shape":[4],"data_offsets":[0,8]}"#;
    safetensors(&format!(r#"{{"x":{floats},"{key}":{halves}}}"#), &[0; 8])
}

#[test]
fn a_name_twice_in_a_header_is_refused_however_it_is_spelt() {
    for key in ["x", r"\u0078"] {
        for argument in ["a.safetensors", "a.safetensors:x"] {
            assert_refused(decode(argument, &with_second_key(key)), "the same name, \"x\"");
        }
    }
    let header = r#"{"x":{"dtype":"F32","dtype":"I32","shape":[2],"data_offsets":[0,8]}}"#;
    assert_refused(decode("a.safetensors", &safetensors(header, &[0; 8])), "duplicate field");
}

#[test]
fn a_member_with_and_without_its_extension_is_one_name() {
    let valid = fixture_bytes("f32.npy");
    let archive = zip_of(&[("x", &valid), ("x.npy", &valid)], Stored);
    assert_refused(decode("a.npz:x", &archive), "the same name, \"x\"");
}

#[test]
fn a_write_neither_drops_a_repeated_name_nor_makes_one() {
    let folder = tempfile::tempdir().unwrap();
    for (file, contents, name, cause) in [
        ("a.safetensors", with_second_key("x"), "y", "the same name"),
        ("a.npz", zip_of(&[("notes", b"text")], Stored), "notes", "has that name"),
    ] {
        fs::write(folder.path().join(file), &contents).unwrap();
        let destination = Destination::parse(folder.path().join(format!("{file}:{name}")));
        assert_refused(destination.and_then(|to| to.write(&reals(F32))), cause);
        assert_eq!(fs::read(folder.path().join(file)).unwrap(), contents);
    }
}
