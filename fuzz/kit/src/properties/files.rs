//! Properties of the tensor file readers.

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof_tensor::file::{decode, encode};

const ARGUMENTS: [&str; 12] = [
    "t.npy",
    "t.npz",
    "t.safetensors",
    "t.csv",
    "t.npy:bf16",
    "t.npz:x",
    "t.safetensors:x:f32",
    "t.txt:f16",
    "t.csv:i32",
    "t.csv:f64:2x3",
    "t.bin:f32",
    "t.bin:i8:4x4",
];

/// A tensor argument, chosen by the first byte, and the bytes of its file.
#[derive(Clone, Debug)]
pub struct FileCase<'a> {
    argument: &'static str,
    bytes: &'a [u8],
}

impl<'a> Arbitrary<'a> for FileCase<'a> {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        Ok(Self { argument: source.choose(&ARGUMENTS)?, bytes: source.bytes(source.len())? })
    }
}

/// Any bytes are either refused in one line that names the file, or give a tensor that every
/// self-describing format stores and reads back unchanged.
pub fn files_are_read_or_refused(case: &FileCase) {
    match decode(case.argument, case.bytes) {
        Err(error) => {
            let message = error.to_string();
            assert!(message.contains("t.") && !message.contains('\n'), "{message}");
        }
        Ok(tensor) => {
            for argument in ["t.npy", "t.npz", "t.safetensors"] {
                let copy = encode(argument, &tensor).and_then(|bytes| decode(argument, &bytes));
                let copy = copy.unwrap_or_else(|error| panic!("{error}"));
                assert_eq!((copy.dtype(), copy.shape()), (tensor.dtype(), tensor.shape()));
                assert_eq!(copy.as_bytes(), tensor.as_bytes());
            }
        }
    }
}
