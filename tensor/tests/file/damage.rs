//! Files that are cut short, extended, corrupted or lying.

use std::io::{Cursor, Write};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use tileproof_tensor::DType::{F32, I64};
use tileproof_tensor::Tensor;
use tileproof_tensor::file::{decode, encode};
use zip::CompressionMethod::{self, Deflated, Stored};
use zip::write::SimpleFileOptions;

use crate::support::*;

/// Each is a fixture's name and a suffix.
const BINARY: [(&str, &str); 7] = [
    ("f32.npy", ""),
    ("version3.npy", ":bf16"),
    ("fortran.npy", ""),
    ("single.npz", ""),
    ("compressed.npz", ":counts"),
    ("model.safetensors", ":counts"),
    ("f16.bin", ":f16:2x3"),
];

const TEXT: [(&str, &str); 3] =
    [("savetxt_f32.txt", ""), ("savetxt_f64.csv", ":bf16"), ("savetxt_counts.tsv", ":i8:2x3")];

pub fn zip_of(members: &[(&str, &[u8])], method: CompressionMethod) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn position_of(bytes: &[u8], wanted: &[u8]) -> usize {
    bytes.windows(wanted.len()).rposition(|window| window == wanted).unwrap()
}

#[test]
fn every_truncation_and_extension_is_refused() {
    for (name, suffix) in BINARY {
        let (argument, bytes) = (format!("{name}{suffix}"), fixture_bytes(name));
        for length in 0..bytes.len() {
            assert_refused(decode(&argument, &bytes[..length]), name);
        }
        assert_refused(decode(&argument, &[&bytes[..], b"\0"].concat()), "bytes");
        assert_refused(decode(&argument, &bytes.repeat(2)), name);
    }
    assert_refused(decode("x.npy", &fixture_bytes("f32.npy")[..150]), "24 bytes of data and 22");
    assert_refused(decode("x.npy", &fixture_bytes("f32.npy").repeat(2)), "152 bytes follow");
    assert_refused(decode("x.npz", &fixture_bytes("single.npz")[..200]), "truncated");
}

#[test]
fn no_flipped_bit_changes_what_an_npz_reads_as() {
    for name in ["stored.npz", "compressed.npz"] {
        let bytes = fixture_bytes(name);
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            match decode("x.npz:counts", &flipped) {
                Ok(tensor) => assert_eq!(tensor, counts(I64), "bit {bit} of {name}"),
                Err(error) => assert_one_line(&error.to_string()),
            }
        }
    }
}

#[test]
fn a_lying_npy_header_is_refused() {
    for (shape, cause) in [
        ("(1000000000000,)", "promises 4000000000000 bytes"),
        ("(4294967296, 4294967296)", "too large"),
        ("(4611686018427387904,)", "too large"),
        ("(0, 9223372036854775807, 4)", "too large"),
        ("(99999999999999999999999,)", "too large"),
        ("(-1,)", "expected an extent"),
        (&"(".repeat(60_000), "expected an extent"),
        (&format!("({})", "1,".repeat(65)), "more than 64 dimensions"),
        ("(1,), 'shape': (1,)", "repeated key"),
    ] {
        assert_refused(decode("x.npy", &npy_of("<f4", shape, &[0; 4])), cause);
    }
    assert_refused(decode("x.npy", &npy("{'descr': '<f4'}", &[])), "is missing");
    assert_refused(decode("x.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"), "over the limit");
    assert_refused(decode("x.npy", b"\x93NUMPY\x04\x00\x00\x00"), "unknown version 4.0");
    assert_refused(decode("x.npy", &npy_of("\u{1b}[2J\n", "()", &[])), r"\u{1b}[2J\n");
}

#[test]
fn a_lying_zip_is_refused() {
    let member = npy_of("|i1", "(4000000000,)", &[0; 16]);
    let claimed = u32::try_from(member.len() - 16).unwrap() + 4_000_000_000;
    for (method, cause) in [(Stored, "claims more or fewer bytes"), (Deflated, "truncated")] {
        let mut bytes = zip_of(&[("a.npy", &member)], method);
        let size = position_of(&bytes, b"PK\x01\x02") + 24;
        bytes[size..size + 4].copy_from_slice(&claimed.to_le_bytes());
        assert_refused(decode("x.npz", &bytes), cause);
    }

    let mut corrupt = fixture_bytes("single.npz");
    let last_element = position_of(&corrupt, &7.5_f32.to_le_bytes());
    corrupt[last_element] ^= 1;
    assert_refused(decode("x.npz", &corrupt), "checksum");

    let valid = fixture_bytes("f32.npy");
    let mut twins = zip_of(&[("a.npy", &valid), ("b.npy", &valid)], Stored);
    let second_name = position_of(&twins, b"b.npy");
    twins[second_name] = b'a';
    assert_refused(decode("x.npz:a", &twins), "the same name");
    assert_refused(decode("x.csv", &zip_of(&[("[Content_Types].xml", b"")], Stored)), "as CSV");
}

#[test]
fn a_compressed_member_grows_to_its_full_size() {
    let tensor = Tensor::from((0..300_001).collect::<Vec<i32>>());
    let bytes = zip_of(&[("a.npy", &encode("a.npy", &tensor).unwrap())], Deflated);
    assert_eq!(decode("x.npz", &bytes).unwrap(), tensor);
}

#[test]
fn a_lying_safetensors_header_is_refused() {
    let file = |shape: &str, offsets: &str| {
        let json = format!(r#"{{"a":{{"dtype":"F32","shape":{shape},"data_offsets":{offsets}}}}}"#);
        decode("x.safetensors", &safetensors(&json, &[0; 8]))
    };
    assert_eq!(file("[2]", "[0,8]").unwrap().dtype(), F32);
    assert_refused(file("[3]", "[0,8]"), "header is damaged");
    assert_refused(file("[1]", "[4,8]"), "header is damaged");
    assert_refused(file("[2]", "[8,0]"), "header is damaged");
    assert_refused(file("[4294967296,4294967296]", "[0,8]"), "header is damaged");
    assert_refused(file(&"[".repeat(100_000), "[0,8]"), "header is damaged");
    assert_refused(file("[1]", "[0,4]"), "4 bytes follow");
    assert_refused(file("[1000000000000]", "[0,4000000000000]"), "truncated");
    assert_refused(
        decode("x.safetensors", b"\xff\xff\xff\xff\xff\xff\xff\xff{}"),
        "over the limit",
    );
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_mutated_file_gives_a_tensor_or_one_line(
        (name, suffix) in select([&BINARY[..], &TEXT].concat()),
        edits in prop::collection::vec((any::<Index>(), any::<u8>(), 0..3), 1..6),
    ) {
        let mut bytes = fixture_bytes(name);
        for (index, byte, kind) in edits {
            let at = index.index(bytes.len());
            match kind {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => drop(bytes.remove(at)),
            }
        }
        match decode(&format!("{name}{suffix}"), &bytes) {
            Ok(tensor) => prop_assert!(tensor.len() <= bytes.len()),
            Err(error) => assert_one_line(&error.to_string()),
        }
    }

    #[test]
    fn scrambled_text_gives_a_tensor_or_one_line(
        text in "([0-9]{1,3}|[-−.,;\t\n\r \"#\\[\\]ex]|0,1\n|nan|sep=;\n){0,14}",
        suffix in select(&["", ":f16", ":i8", ":f32:2", ":f64:0x2"]),
    ) {
        match decode(&format!("x.csv{suffix}"), text.as_bytes()) {
            Ok(tensor) => prop_assert!(tensor.len() <= text.len()),
            Err(error) => assert_one_line(&error.to_string()),
        }
    }
}
