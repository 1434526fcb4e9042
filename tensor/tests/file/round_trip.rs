//! What is written reads back with the same bits, in every format and type.

use proptest::prelude::*;
use proptest::sample::select;
use tileproof_tensor::DType::{self, BF16, F16, F32, F64, I8, I32, I64};
use tileproof_tensor::Tensor;
use tileproof_tensor::file::{decode, encode};

use crate::support::{counts, fixture_bytes, reals, seeded};

/// Any bits, or small integers, which are the likeliest to look like a header.
fn tensors() -> impl Strategy<Value = Tensor> {
    let dtypes = select(&[F16, BF16, F32, F64, I8, I32, I64]);
    (dtypes, prop::collection::vec(0..5_usize, 0..4)).prop_flat_map(|(dtype, shape)| {
        let count: usize = shape.iter().product();
        let any_bits = prop::collection::vec(any::<u8>(), count * dtype.size())
            .prop_map(move |bytes| decode(&format!("x.bin:{dtype}:{count}"), &bytes).unwrap());
        let small = prop::collection::vec(0..3, count)
            .prop_map(move |values| Tensor::from(values).to_dtype(dtype).unwrap());
        prop_oneof![any_bits, small].prop_map(move |flat| flat.reshape(&shape).unwrap())
    })
}

fn bits(tensor: &Tensor) -> (DType, &[usize], &[u8]) {
    (tensor.dtype(), tensor.shape(), tensor.as_bytes())
}

/// Text keeps the sign of a NaN but not its payload.
fn values(tensor: &Tensor) -> Vec<u64> {
    let plain = |value: f64| if value.is_nan() { f64::NAN.copysign(value) } else { value };
    (0..tensor.len()).map(|index| plain(tensor.get(index)).to_bits()).collect()
}

fn type_and_shape(tensor: &Tensor) -> String {
    let extents: Vec<_> = tensor.shape().iter().map(usize::to_string).collect();
    format!(
        "{}:{}",
        tensor.dtype(),
        if extents.is_empty() { "1".into() } else { extents.join("x") }
    )
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn binary_formats_keep_every_bit(tensor in tensors()) {
        for argument in ["x.npy", "x.npz", "x.npz:é/b:c", "x.safetensors", "x.safetensors:\"b\""] {
            let back = decode(argument, &encode(argument, &tensor).unwrap()).unwrap();
            prop_assert_eq!(bits(&back), bits(&tensor));
        }
        let raw = encode("x.bin", &tensor).unwrap();
        let back = decode(&format!("x.bin:{}", type_and_shape(&tensor)), &raw).unwrap();
        prop_assert_eq!(back.as_bytes(), tensor.as_bytes());
    }

    #[test]
    fn text_keeps_every_value(tensor in tensors(), file in select(&["x.csv", "x.txt", "x.tsv"])) {
        let text = encode(file, &tensor).unwrap();
        let back = decode(&format!("{file}:{}", type_and_shape(&tensor)), &text).unwrap();
        prop_assert_eq!(values(&back), values(&tensor));
        prop_assert_eq!(back.values::<i64>(), tensor.values::<i64>());
        for suffix in ["", ":f64"].iter().filter(|_| !tensor.is_empty()) {
            let untyped = decode(&format!("{file}{suffix}"), &text).unwrap();
            prop_assert_eq!(values(&untyped), values(&tensor));
        }
    }
}

#[test]
fn a_short_f64_does_not_come_back_as_a_nearby_f32() {
    let tensor = Tensor::from(vec![0.01, 1e22, 0.5]);
    assert_eq!(decode("x.txt", &encode("x.txt", &tensor).unwrap()).unwrap(), tensor);
}

#[test]
fn an_npy_is_what_numpy_would_write() {
    for (name, tensor) in
        [("f32.npy", reals(F32)), ("bf16.npy", reals(BF16)), ("int8.npy", counts(I8))]
    {
        assert_eq!(encode(name, &tensor).unwrap(), fixture_bytes(name), "{name}");
    }
}
