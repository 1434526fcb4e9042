//! NumPy's `.npz` format: a zip archive of `.npy` files. Only the chosen member is read, and its
//! checksum is verified.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::archive::{DEFAULT_NAME, check_distinct};
use super::argument::Argument;
use super::error::{Cause, cut};
use super::payload::Length;
use super::{npy, pickle};
use crate::Tensor;

const MEMBER_SIGNATURE: &[u8] = b"PK\x03\x04";
const END_SIGNATURE: &[u8] = b"PK\x05\x06";

/// The size of the record that ends an archive, without its comment.
const END_RECORD_BYTES: u64 = 22;

/// Members from this size on get 64-bit sizes. Some readers take the 32-bit ones as signed.
const ZIP64_BYTES: usize = 1 << 30;

pub(super) fn has_signature(head: &[u8]) -> bool {
    head.starts_with(MEMBER_SIGNATURE) || head.starts_with(END_SIGNATURE)
}

pub(super) struct Npz<R> {
    zip: ZipArchive<R>,
    /// The name of each member, by index. No two are alike.
    members: Vec<String>,
    length: u64,
}

impl<R: Read + Seek> Npz<R> {
    pub(super) fn open(mut file: R, length: u64, path: &Path) -> Result<Self, Cause> {
        check_end(&mut file, length)?;
        let zip = ZipArchive::new(file)?;
        let members: Vec<String> =
            zip.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>()?;
        if members.iter().any(|member| member.rsplit('/').next() == Some("data.pkl")) {
            return Err(pickle::torch_zip_refusal(path));
        }
        if members.iter().any(|member| member == "[Content_Types].xml" || member == "content.xml") {
            return Err(Cause::Foreign { what: "a spreadsheet", remedy: "save it as CSV" });
        }
        if zip.has_duplicate_names() {
            return Err(damaged("two members have the same name"));
        }
        // NumPy gives the members `x` and `x.npy` one name, and takes the first.
        check_distinct(members.iter().map(|member| tensor_name(member).unwrap_or(member)))?;
        if zip.offset() != 0 {
            return Err(damaged("other data comes before it"));
        }
        Ok(Self { zip, members, length })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.members.iter().filter_map(|member| tensor_name(member)).map(String::from).collect()
    }

    /// `argument` must name one of [`Self::names`].
    pub(super) fn read(&mut self, argument: &Argument) -> Result<Tensor, Cause> {
        let name = argument.name.as_deref();
        let index = self.members.iter().position(|member| tensor_name(member) == name);
        let mut member = self.zip.by_index(index.ok_or(Cause::NoTensors)?)?;
        let size = member.size();
        let is_stored = member.compression() == CompressionMethod::Stored;
        if member.compressed_size() > self.length || (is_stored && size != member.compressed_size())
        {
            return Err(damaged("a member claims more or fewer bytes than it has"));
        }
        let length = if is_stored { Length::Real } else { Length::Claimed };
        let verified = npy::read(&mut member, size, length, argument).and_then(|tensor| {
            // The checksum is compared by the read that finds the end.
            match member.read(&mut [0])? {
                0 => Ok(tensor),
                _ => Err(damaged("a member is longer than it claims")),
            }
        });
        verified.map_err(|cause| match cause {
            Cause::Read(error) if error.raw_os_error().is_none() => damaged(&error.to_string()),
            other => other,
        })
    }
}

/// Writes `tensor` uncompressed, after every other member of `existing`.
pub(super) fn write<R: Read + Seek>(
    out: &mut dyn Write,
    name: Option<&str>,
    tensor: &Tensor,
    existing: Option<Npz<R>>,
) -> io::Result<()> {
    let name = name.unwrap_or(DEFAULT_NAME);
    let mut writer = ZipWriter::new_stream(FailsOnce(Some(out)));
    if let Some(Npz { mut zip, members, .. }) = existing {
        if members.iter().any(|member| member == name && tensor_name(member).is_none()) {
            return Err(io::Error::other("a member that is no tensor has that name"));
        }
        writer.set_raw_comment(zip.comment().into())?;
        for (index, member) in members.iter().enumerate() {
            if tensor_name(member) != Some(name) {
                writer.raw_copy_file(zip.by_index_raw(index)?)?;
            }
        }
    }
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(tensor.as_bytes().len() >= ZIP64_BYTES);
    writer.start_file(format!("{name}.npy"), options)?;
    npy::write(&mut writer, tensor)?;
    writer.finish()?;
    Ok(())
}

/// Discards what is written after an error. A dropped `ZipWriter` tries to finish its archive,
/// and would print a second error to standard error.
struct FailsOnce<'a>(Option<&'a mut dyn Write>);

impl Write for FailsOnce<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(out) = self.0.take() {
            out.write_all(bytes)?;
            self.0 = Some(out);
        }
        Ok(bytes.len())
    }

    /// The owner of the stream flushes it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn tensor_name(member: &str) -> Option<&str> {
    member.strip_suffix(".npy")
}

/// Zip readers search backwards for the end record, and so pass over bytes that follow it.
fn check_end(file: &mut (impl Read + Seek), length: u64) -> Result<(), Cause> {
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(length.saturating_sub(END_RECORD_BYTES + u64::from(u16::MAX))))?;
    file.read_to_end(&mut tail)?;
    let ends_the_file = |start: usize| {
        let split = tail[start..].split_at_checked(END_RECORD_BYTES as usize);
        split.is_some_and(|(record, comment)| {
            u16::try_from(comment.len()).is_ok_and(|size| record.ends_with(&size.to_le_bytes()))
        })
    };
    if memchr::memmem::rfind_iter(&tail, END_SIGNATURE).any(ends_the_file) {
        Ok(())
    } else {
        Err(damaged("it is truncated, or bytes follow its end"))
    }
}

fn damaged(detail: &str) -> Cause {
    Cause::Damaged { part: "zip archive", detail: cut(detail, 160) }
}

impl From<ZipError> for Cause {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) if error.raw_os_error().is_some() => error.into(),
            ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
                Self::Foreign {
                    what: "a zip archive that is encrypted, split or not compressed by deflate",
                    remedy: "save it with np.savez or np.savez_compressed",
                }
            }
            other => damaged(&other.to_string()),
        }
    }
}
