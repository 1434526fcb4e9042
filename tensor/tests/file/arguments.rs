//! How an argument splits into a path, a name, a type and a shape.

use std::fs;
use std::path::Path;

use tileproof_tensor::DType::{BF16, F16, F32, F64, I8};
use tileproof_tensor::file::{FileError, Source, decode};

use crate::support::{assert_refused, fixture, fixture_bytes, read, reals};

#[test]
fn arguments_split_at_the_extension() {
    for (typed, path, dtype, shape) in [
        ("x.npy", "x.npy", None, None),
        ("X.NPY:BFloat16", "X.NPY", Some(BF16), None),
        ("x.bin:i8:1024x512", "x.bin", Some(I8), Some(&[1024, 512][..])),
        ("dump:f32:7", "dump", Some(F32), Some(&[7])),
        ("x.csv:f16:2x3", "x.csv", Some(F16), Some(&[2, 3])),
        ("x.npz:a.b/c:0", "x.npz", None, None),
        ("x.npz:inner.npy:f32", "x.npz", Some(F32), None),
        (r"C:\my runs\x.safetensors:w", r"C:\my runs\x.safetensors", None, None),
        ("12:30:00/x.npy", "12:30:00/x.npy", None, None),
        ("a.csv:b.npy:f16", "a.csv:b.npy", Some(F16), None),
    ] {
        let source = Source::parse(typed).unwrap();
        assert_eq!(
            (source.path(), source.dtype(), source.shape()),
            (Path::new(path), dtype, shape)
        );
        assert_eq!(source.to_string(), typed);
    }
}

#[test]
fn an_argument_says_whether_its_file_records_a_type() {
    for (typed, is_text, is_raw) in [
        ("x.npy:f32:4", false, false),
        ("x.TSV", true, false),
        ("x.txt:f32:4", true, false),
        ("x.dat", false, true),
        ("x.out:f32:4", false, true),
        ("x.out", false, false),
    ] {
        let source = Source::parse(typed).unwrap();
        assert_eq!((source.is_text(), source.is_raw()), (is_text, is_raw), "{typed}");
    }
}

#[test]
fn a_type_and_a_shape_can_be_added_afterwards() {
    let source = Source::parse(fixture("f16.bin")).unwrap().with_dtype(F16).with_shape(&[2, 3]);
    assert_eq!(source.read().unwrap(), reals(F16));
    assert!(source.to_string().ends_with("f16.bin"));
    let described = Source::parse(fixture("f32.npy")).unwrap();
    assert_refused(described.with_shape(&[3, 2]).read(), "has shape [2, 3], not [3, 2]");
}

#[test]
fn a_tensor_may_be_named_like_a_type() {
    let source = Source::parse(fixture("stored.npz:half")).unwrap();
    assert_eq!(source.read().unwrap(), reals(F64));
    assert_eq!(source.with_dtype(F16).read().unwrap(), reals(F16));
    assert_eq!(read(fixture("stored.npz:half:f32")).unwrap(), reals(F32));
}

#[cfg(target_os = "linux")]
#[test]
fn the_disk_settles_where_a_path_ends() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("old.npz:1")).unwrap();
    for name in [&b"old.npz:1/x.npy"[..], b"a.npz:b.npy", b"caf\xe9 1.npy", b"no extension"] {
        let mut path = folder.path().join(OsStr::from_bytes(name)).into_os_string();
        fs::copy(fixture("f32.npy"), &path).unwrap();
        path.push(":f64");
        assert_eq!(read(&path).unwrap(), reals(F64));
    }
    assert_refused(read("/dev/null"), "a device");
}

#[test]
fn mistaken_arguments_are_explained() {
    assert_refused(Source::parse(""), "no file is named");
    assert_refused(Source::parse("x.npz:"), "after the colon is empty");
    assert_refused(read(fixture("f32.npy:bf17")), "\"bf17\" is not DTYPE");
    assert_refused(read(fixture("f16.bin:u8:12")), "\"u8:12\" is not DTYPE");
    assert_refused(read(fixture("f16.bin:f16:2y3")), "a shape looks like 128x64");
    assert_refused(read(fixture("absent.npy")), "absent.npy: no such file");
    assert_refused(read(fixture("two\nlines.npy")), "two\\nlines.npy");
    assert_refused(read(fixture("")), "this is a folder");
    let deep = format!("x.bin:f32:{}1", "1x".repeat(64));
    assert_refused(decode(&deep, &[0; 4]), "more than 64 dimensions");
    assert_refused(decode("x.bin:f64:4294967296x4294967296", &[0; 8]), "too large");
}

#[test]
fn a_signature_outranks_the_extension() {
    for argument in ["x.npz", "x.csv", "x.bin", "x.bin:f32", "x.bin:f32:2x3", "x.pt", "x"] {
        for name in ["f32.npy", "single.npz"] {
            assert_eq!(decode(argument, &fixture_bytes(name)).unwrap(), reals(F32), "{argument}");
        }
    }
    let model = fixture_bytes("model.safetensors");
    assert_eq!(decode("model.bin:layer.0/w:0", &model).unwrap(), reals(BF16));
}

#[test]
fn an_error_can_cross_threads() {
    let error: FileError = Source::parse("").unwrap_err();
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert!(boxed.to_string().contains("give a path"));
}
