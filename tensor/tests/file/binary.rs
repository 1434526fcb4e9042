//! Binary files as NumPy, `ml_dtypes`, safetensors and torch write them.

use tileproof_tensor::DType::{BF16, F16, F32, F64, I8, I32, I64};
use tileproof_tensor::Tensor;
use tileproof_tensor::file::{decode, encode};

use crate::support::*;

#[test]
fn fixtures_hold_what_was_saved() {
    for (argument, expected) in [
        ("f16.npy", reals(F16)),
        ("f32.npy", reals(F32)),
        ("f64.npy", reals(F64)),
        ("bf16.npy", reals(BF16)),
        ("version2.npy", reals(F32)),
        ("version3.npy", reals(F32)),
        ("big_endian.npy", reals(F64)),
        ("int8.npy", counts(I8)),
        ("int16.npy", counts(I32)),
        ("int32.npy", counts(I32)),
        ("int64.npy", counts(I64)),
        ("uint8.npy", counts(I32)),
        ("uint16.npy", counts(I32)),
        ("uint32.npy", counts(I64)),
        ("uint64.npy", counts(I64)),
        ("fortran.npy", Tensor::new(&[2, 3, 1, 4], (0..24).collect()).unwrap()),
        ("scalar.npy", Tensor::new(&[], vec![2.5_f32]).unwrap()),
        ("empty.npy", Tensor::new::<f32>(&[0, 3], vec![]).unwrap()),
        ("single.npz", reals(F32)),
        ("stored.npz:layer.0/w:0", reals(F32)),
        ("compressed.npz:layer.0/w:0", reals(F32)),
        ("compressed.npz:counts", counts(I64)),
        ("model.safetensors:layer.0/w:0", reals(BF16)),
        ("model.safetensors:counts", counts(I64)),
        ("f16.bin:f16:2x3", reals(F16)),
        ("f16.bin:f16", reals(F16).reshape(&[6]).unwrap()),
    ] {
        assert_eq!(read(fixture(argument)).unwrap(), expected, "{argument}");
    }
}

#[test]
fn a_named_type_takes_two_opaque_bytes_as_bits_and_all_else_by_value() {
    for (argument, expected) in [
        ("bf16_as_uint16.npy:bf16", reals(BF16)),
        ("f16_as_int16.npy:f16", reals(F16)),
        ("bf16.npy:bf16", reals(BF16)),
        ("bf16.npy:f32", reals(F32)),
        ("f32.npy:bf16", reals(BF16)),
        ("f16.npy:bf16", reals(BF16)),
        ("uint8.npy:i8", counts(I8)),
        ("uint16.npy:f32", counts(F32)),
        ("single.npz:f64", reals(F64)),
        ("model.safetensors:counts:i32", counts(I32)),
    ] {
        assert_eq!(read(fixture(argument)).unwrap(), expected, "{argument}");
    }
}

#[test]
fn integers_widen_with_their_sign() {
    for (descr, expected) in
        [("|u1", 255.0), ("<i2", -1.0), ("<u2", 65535.0), ("<u4", 4294967295.0)]
    {
        let ones = vec![0xff; descr[2..].parse().unwrap()];
        assert_eq!(decode("x.npy", &npy_of(descr, "(1,)", &ones)).unwrap().get(0), expected);
    }
}

#[test]
fn a_conversion_that_would_change_a_value_is_refused() {
    let tenth = encode("x.npy", &Tensor::from(vec![1.0, 0.1_f64])).unwrap();
    assert_refused(decode("x.npy:f32", &tenth), "element 1 is 0.1, which f32 cannot hold");
    assert_refused(decode("x.npy:bf16", &npy_of("<f2", "(1,)", &[1, 0x3c])), "viewed as uint16");
    assert_refused(decode("x.npy:i8", &npy_of("|u1", "(1,)", &[200])), "element 0 is 200");
    assert_refused(decode("x.npy", &npy_of("<u8", "(1,)", &[0xff; 8])), "18446744073709551615");
}

#[test]
fn other_writers_headers_are_read() {
    let data = encode("x.bin", &reals(F32)).unwrap();
    for header in [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }  \n",
        r#"{"shape":(2,3,),"fortran_order":False,"descr":"f4"}"#,
    ] {
        assert_eq!(decode("x.npy", &npy(header, &data)).unwrap(), reals(F32));
    }
    let json = r#"{"a":{"dtype":"I8","shape":[1],"data_offsets":[0,1]},
                   "b":{"dtype":"F32","shape":[2,3],"data_offsets":[1,25]}}"#;
    let unaligned = safetensors(json, &[&[7], &data[..]].concat());
    assert_eq!(decode("x.safetensors:b", &unaligned).unwrap(), reals(F32));
}

#[test]
fn fortran_order_is_undone_across_tiles() {
    for shape in [&[70, 33][..], &[33, 2, 3, 65], &[1, 40, 1], &[3, 0, 2]] {
        let count: usize = shape.iter().product();
        let row_major_position = |mut column_major: usize| {
            shape.iter().fold(0, |position, extent| {
                let index = column_major % extent;
                column_major /= extent;
                position * extent + index
            }) as i32
        };
        let data: Vec<u8> = (0..count).map(row_major_position).flat_map(i32::to_le_bytes).collect();
        let tuple = format!("{shape:?}").replace('[', "(").replace(']', ")");
        let header = format!("{{'descr': '<i4', 'fortran_order': True, 'shape': {tuple}}}");
        let expected = Tensor::new(shape, (0..count as i32).collect()).unwrap();
        assert_eq!(decode("x.npy", &npy(&header, &data)).unwrap(), expected);
    }
}

#[test]
fn unsupported_element_types_are_named() {
    for (argument, cause) in [
        ("bool.npy", "are bool"),
        ("complex.npy", "are complex"),
        ("structured.npy", "are structured"),
        ("float8_e4m3.npy", "are float8"),
        ("float8_e5m2.npy:i8", "are float8"),
        ("model.safetensors:mask", "are bool"),
        ("model.safetensors:eight", "are float8"),
    ] {
        assert_refused(read(fixture(argument)), cause);
    }
    assert_refused(decode("x.npy", &npy_of("<f16", "(1,)", &[0; 16])), "float128");
    assert_refused(decode("x.npy", &npy_of("|V4", "(1,)", &[0; 4])), "NumPy type \"V4\"");
}

#[test]
fn an_archive_lists_its_names() {
    assert_refused(read(fixture("stored.npz")), r#"one of "counts", "half", "layer.0/w:0""#);
    assert_refused(read(fixture("single.npz:x")), r#"no tensor named "x"; choose one of "arr_0""#);
    assert_refused(read(fixture("model.safetensors")), r#""counts", "eight""#);
    assert_refused(decode("x.safetensors", &safetensors("{}", &[])), "holds no tensors");
}

#[test]
fn a_raw_dump_must_have_the_size_of_its_shape() {
    assert_refused(read(fixture("f16.bin:f32:2x3")), "12 bytes, but f32 of shape [2, 3] needs 24");
    assert_refused(read(fixture("f16.bin:f64")), "12 bytes, which is not a multiple of the 8");
    assert_refused(read(fixture("f16.bin")), "does not record its type");
    for text in ["1.5\n2.5\n".into(), "1.5 ".repeat(200), format!("x,y\n{}", "1,2\n".repeat(9))] {
        assert_refused(decode("x.dat:f32", text.as_bytes()), "looks like text");
    }
}

#[test]
fn pickles_are_refused_under_any_name() {
    for argument in ["x.pt", "x.bin", "x.bin:i8", "x.bin:f32:2x3", "x.npy", "x.npz:a", "x.csv"] {
        assert_refused(decode(argument, &fixture_bytes("zip.pt")), "t = torch.load('x.");
        assert_refused(decode(argument, &fixture_bytes("legacy.pt")), "t = torch.load('x.");
        assert_refused(decode(argument, &fixture_bytes("array.pkl")), "t = pickle.load(open('x.");
    }
    assert_refused(read(fixture("objects.npy")), "allow_pickle=True");
    assert_refused(decode(r"it's\x.pth", b"anything"), r"torch.load('it\'s\\x.pth'");
}

#[test]
fn a_raw_dump_may_begin_like_anything() {
    for name in ["legacy.pt", "zip.pt", "array.pkl", "f32.npy"] {
        let bytes = fixture_bytes(name);
        let tensor = decode(&format!("x.bin:i8:{}", bytes.len()), &bytes).unwrap();
        assert_eq!(tensor.as_bytes(), bytes);
    }
    for bytes in [b"\x80\x02\x01\x2e", b"\x80\x04\x95\x00"] {
        assert_eq!(decode("x.bin:i8", bytes).unwrap().as_bytes(), bytes);
    }
}

#[test]
fn files_that_hold_no_tensor_say_what_they_are() {
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    for argument in ["x.npy", "x.safetensors", "x.csv", "x.bin:i8", "x.pt"] {
        assert_refused(decode(argument, pointer), "git lfs pull");
        assert_refused(decode(argument, b""), "the file is empty");
    }
    assert_refused(decode("x.npy", b"1 2\n3 4\n"), "looks like text");
    assert_refused(decode("x.npy", &fixture_bytes("f16.bin")), "if this is a raw dump");
    assert_refused(decode("x.csv.gz", b"\x1f\x8b\x08\x08rest"), "a gzip file");
}
