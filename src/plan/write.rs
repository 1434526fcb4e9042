//! Writes a plan in MiniMalloc's CSV format.

use std::io::{self, Write};

use super::Problem;

impl Problem {
    /// Writes the buffers in order with a last column of `offsets`, as MiniMalloc does.
    ///
    /// An id that a spreadsheet would run as a formula gets an apostrophe before it, which
    /// [`from_csv`](Self::from_csv) takes off again.
    ///
    /// # Errors
    /// If `out` fails, or there is not one offset for each buffer.
    pub fn write_csv(&self, offsets: &[u64], out: impl Write) -> io::Result<()> {
        if offsets.len() != self.buffers.len() {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "each buffer needs one offset",
            ));
        }
        let is_aligned = self.buffers.iter().any(|buffer| buffer.alignment > 1);
        let mut writer = csv::Writer::from_writer(out);
        let names = ["id", "lower", "upper", "size", "alignment", "offset"];
        writer.write_record(names.into_iter().filter(|&name| is_aligned || name != "alignment"))?;
        for ((id, buffer), offset) in self.ids.iter().zip(&self.buffers).zip(offsets) {
            let guard: &[u8] = if is_formula(id) { b"'" } else { b"" };
            writer.write_field([guard, id].concat())?;
            writer.write_field(buffer.live.start.to_string())?;
            writer.write_field(buffer.live.end.max(buffer.live.start).to_string())?;
            writer.write_field(buffer.size.to_string())?;
            if is_aligned {
                writer.write_field(buffer.alignment.max(1).to_string())?;
            }
            writer.write_record([offset.to_string()])?;
        }
        writer.flush()
    }
}

/// An id without the apostrophe that keeps it from being a formula.
pub fn unguarded(id: &[u8]) -> &[u8] {
    id.strip_prefix(b"'").filter(|rest| is_formula(rest)).unwrap_or(id)
}

fn is_formula(id: &[u8]) -> bool {
    match id {
        [b'=' | b'@', ..] => true,
        [b'+' | b'-', rest @ ..] => !rest.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}
