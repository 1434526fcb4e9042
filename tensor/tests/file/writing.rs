//! What a write does to the disk.

use std::{fs, io};

use tileproof_tensor::DType::{BF16, F16, F32, F64, I8, I64};
use tileproof_tensor::Tensor;
use tileproof_tensor::file::{Destination, FileError, encode, write_atomically};

use crate::support::{assert_refused, counts, fixture, fixture_bytes, read, reals};

fn write(argument: impl AsRef<std::ffi::OsStr>, tensor: &Tensor) -> Result<(), FileError> {
    Destination::parse(argument)?.write(tensor)
}

#[test]
fn a_bad_destination_is_refused_before_there_is_a_tensor() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.npy")).unwrap();
    fs::copy(fixture("stored.npz"), folder.path().join("full.npz")).unwrap();
    fs::write(folder.path().join("notes.npz"), "not an archive").unwrap();
    for (argument, cause) in [
        ("x.mat", "unknown extension"),
        ("x.pt", "unknown extension"),
        ("absent/x.npy", "absent does not exist"),
        ("folder.npy", "this is a folder"),
        ("x.npy:name", "only .npz and .safetensors"),
        ("x.safetensors:__metadata__", "cannot be used"),
        ("full.npz", "already holds \"counts\""),
        ("notes.npz:a", "could not be kept"),
    ] {
        assert_refused(Destination::parse(folder.path().join(argument)), cause);
    }
    let sound = Destination::parse(folder.path().join("x.npz:a")).unwrap();
    assert_eq!(sound.path(), folder.path().join("x.npz"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn a_named_type_and_shape_must_agree() {
    assert_eq!(encode("x.bin:f16:2x3", &reals(F16)).unwrap(), fixture_bytes("f16.bin"));
    assert_refused(encode("x.bin:f32", &reals(F16)), "is f16, not f32");
    assert_refused(encode("x.bin:f16:3x2", &reals(F16)), "shape [2, 3], not [3, 2]");
}

#[test]
fn an_archive_keeps_its_other_tensors() {
    let folder = tempfile::tempdir().unwrap();
    for (name, kept) in [("stored.npz", F32), ("compressed.npz", F32), ("model.safetensors", BF16)]
    {
        fs::copy(fixture(name), folder.path().join(name)).unwrap();
        let member = |member: &str| folder.path().join(format!("{name}:{member}"));
        write(member("added"), &reals(F64)).unwrap();
        assert_eq!(read(member("counts")).unwrap(), counts(I64));
        write(member("counts"), &counts(I8)).unwrap();
        assert_eq!(read(member("counts")).unwrap(), counts(I8));
        assert_eq!(read(member("added")).unwrap(), reals(F64));
        assert_eq!(read(member("layer.0/w:0")).unwrap(), reals(kept));
    }
    let model = fs::read(folder.path().join("model.safetensors")).unwrap();
    let model = String::from_utf8_lossy(&model);
    assert!(model.contains(r#""__metadata__":{"format":"pt"}"#) && model.contains("F8_E4M3"));
}

#[test]
fn a_second_run_replaces_the_first() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["x.npy", "x.npz", "x.safetensors", "x.csv"] {
        write(folder.path().join(name), &counts(I64)).unwrap();
        write(folder.path().join(name), &reals(F32)).unwrap();
        assert_eq!(read(folder.path().join(name)).unwrap(), reals(F32));
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report");
    fs::write(&path, "old").unwrap();
    let failed = write_atomically(&path, |out| {
        out.write_all(&vec![0; 1 << 20])?;
        Err(io::Error::other("disk full"))
    });
    assert_refused(failed, "report: cannot write it: disk full");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::path::Path;

    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn permissions_are_ordinary_or_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (ordinary, path) = (folder.path().join("ordinary"), folder.path().join("x.npy"));
        fs::write(&ordinary, "").unwrap();
        write(&path, &reals(F32)).unwrap();
        assert_eq!(mode(&path), mode(&ordinary));
        for kept in [0o600, 0o666] {
            fs::set_permissions(&path, fs::Permissions::from_mode(kept)).unwrap();
            write(&path, &reals(F32)).unwrap();
            assert_eq!(mode(&path), kept);
        }
        fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
        assert_refused(write(&path, &reals(F32)), "read-only");
    }

    #[test]
    fn a_link_is_written_through_even_if_it_dangles() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link.npy");
        symlink("target.npy", &link).unwrap();
        for tensor in [reals(F32), counts(I8)] {
            write(&link, &tensor).unwrap();
            assert!(link.is_symlink());
            assert_eq!(read(folder.path().join("target.npy")).unwrap(), tensor);
        }
    }

    #[test]
    fn a_pipe_carries_a_tensor_and_stays_a_pipe() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe.npz");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        std::thread::scope(|scope| {
            scope.spawn(|| write(&pipe, &reals(BF16)).unwrap());
            assert_eq!(read(&pipe).unwrap(), reals(BF16));
        });
        assert!(pipe.metadata().unwrap().file_type().is_fifo());
    }
}
