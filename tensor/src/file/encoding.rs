//! Turns bytes into text, for every reader of text in the toolkit.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Why a file with a zero byte is refused, and what to do if it was meant as text.
pub const NOT_TEXT: &str =
    "it is not text, but binary data or UTF-16 with no byte-order mark; save it as UTF-8";

/// Gives UTF-16 with a byte-order mark as UTF-8, and anything else as it is, without the mark.
/// Bytes of a legacy encoding are kept, so two names that differ in the file still differ.
pub(super) fn decoded<R: Read>(file: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

/// A whole file as text: UTF-8, or what its byte-order mark says. Anything else becomes U+FFFD.
pub fn decode_text(bytes: &[u8]) -> String {
    let mut text = Vec::with_capacity(bytes.len());
    decoded(bytes).read_to_end(&mut text).expect("reading from memory cannot fail");
    String::from_utf8_lossy(&text).into_owned()
}
