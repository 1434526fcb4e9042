//! Reads MiniMalloc's CSV format, however it was saved. No row that could be a buffer is passed over.

use std::borrow::Cow;
use std::collections::HashMap;

use csv::{ByteRecord, ReaderBuilder};
use tileproof_tensor::file::decode_text;

use super::columns::{Columns, EXPECTED, Role, bare, quote};
use super::write::unguarded;
use super::{Buffer, Problem};
use crate::InputError;
use crate::launch::refuse;
use crate::report::count;

const MAX_BUFFERS: usize = 1_000_000;
const MAX_LINE_BYTES: usize = 1 << 16;

/// Titles and comments may take this many lines before the header.
const MAX_TITLE_LINES: usize = 100;

const DELIMITERS: [u8; 5] = *b",;\t| ";

/// A line number and a cause.
type Fault = (usize, String);

impl Problem {
    /// Reads a table with the columns `id`, `lower`, `upper` and `size`, and optionally `alignment`
    /// and `offset`. `name` stands for it in messages. `docs/plan.md` has the whole format.
    ///
    /// # Errors
    /// With the line and the cause, if it is not such a table or is past a limit.
    pub fn from_csv(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self, InputError> {
        let bytes = bytes.as_ref();
        if bytes.len() > Self::MAX_CSV_BYTES {
            let limit = Self::MAX_CSV_BYTES >> 20;
            return Err(refuse(format!(
                "{name}: it is longer than {limit} MiB, which is the limit"
            )));
        }
        parse(&decode(bytes)).map_err(|(line, cause)| refuse(format!("{name}:{line}: {cause}")))
    }
}

/// The text in UTF-8 or its own 8-bit encoding, with each line ending in a line feed alone.
fn decode(bytes: &[u8]) -> Vec<u8> {
    let from_utf16 =
        |mark: &[u8]| Cow::from(decode_text(&[mark, bytes].concat()).into_owned().into_bytes());
    let text = match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => from_utf16(&[]),
        [1..=127, 0, 1..=127, 0, ..] => from_utf16(&[0xFF, 0xFE]),
        [0, 1..=127, 0, 1..=127, ..] => from_utf16(&[0xFE, 0xFF]),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => rest.into(),
    };
    // DOS ends a file with Ctrl-Z.
    let mut rest = text.strip_suffix(b"\x1a").unwrap_or(&text).iter().copied().peekable();
    let unify = || match rest.next()? {
        b'\r' => rest.next_if_eq(&b'\n').or(Some(b'\n')),
        other => Some(other),
    };
    std::iter::from_fn(unify).collect()
}

fn parse(text: &[u8]) -> Result<Problem, Fault> {
    for (line, number) in lines(text) {
        if line.contains(&0) {
            return Err((number, "it is not text; save it as CSV".to_owned()));
        } else if line.len() > MAX_LINE_BYTES {
            let limit = count(MAX_LINE_BYTES as u64);
            return Err((number, format!("the line has over {limit} bytes, which is the limit")));
        }
    }
    let (header_line, delimiter, columns) = find_header(text)?;
    columns.check().map_err(|cause| (header_line, cause))?;

    let mut problem = Problem::new(Vec::new());
    problem.ignored_columns = columns.ignored().cloned().collect();
    let (mut line_of_id, mut offsets) = (HashMap::new(), Vec::new());
    let body: usize = lines(text).take(header_line).map(|(line, _)| line.len() + 1).sum();
    // A quote that is never closed takes in the lines after it, so each record must be one line.
    let filled = || lines(text).skip(header_line).filter(|(line, _)| !line.is_empty());
    for (cells, (line, number)) in
        records(text.get(body..).unwrap_or_default(), delimiter).zip(filled())
    {
        let at = |cause| (number, cause);
        if cells.iter().any(|cell| cell.contains(&b'\n')) {
            return Err(at("a quote is not closed on this line".to_owned()));
        }
        let is_comment = line.starts_with(b"#") && !looks_like_a_buffer(line);
        if is_comment || cells.iter().all(|cell| bare(cell).is_empty()) {
            continue;
        }
        if problem.buffers.len() == MAX_BUFFERS {
            return Err(at(format!(
                "there are over {} buffers, which is the limit",
                count(MAX_BUFFERS as u64)
            )));
        }
        let row = Row { cells: &cells, columns: &columns };
        let (id, buffer, offset) = row.read().map_err(at)?;
        if let Some(earlier) = line_of_id.insert(id.clone(), number) {
            return Err(at(format!(
                "the id {} is also on line {earlier}",
                quote(&String::from_utf8_lossy(&id))
            )));
        }
        offsets.extend(offset);
        problem.ids.push(id);
        problem.buffers.push(buffer);
        if !offsets.is_empty() && offsets.len() != problem.buffers.len() {
            return Err(at("only some buffers have an offset; give all of them one to check a plan, or none to make one".to_owned()));
        }
    }
    problem.fixed = Some(offsets).filter(|offsets| !offsets.is_empty());
    Ok(problem)
}

fn lines(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    text.split(|&byte| byte == b'\n').zip(1..)
}

/// Reading bytes from memory, with any number of cells, cannot fail.
fn records(text: &[u8], delimiter: u8) -> impl Iterator<Item = ByteRecord> {
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text);
    reader.into_byte_records().flatten().map(move |cells| match delimiter {
        b' ' => cells.iter().filter(|cell| !cell.is_empty()).collect(),
        _ => cells,
    })
}

/// The header's line number, delimiter and columns. Of the lines before the first buffer, it is the
/// last that names the most columns.
fn find_header(text: &[u8]) -> Result<(usize, u8, Columns), Fault> {
    let titles =
        lines(text).filter(|(line, _)| !line.trim_ascii().is_empty()).take(MAX_TITLE_LINES);
    let (mut best, mut last_line) = (None::<(usize, u8, Columns)>, 1);
    for (line, number) in titles {
        last_line = number;
        let reading = |delimiter| {
            Some((number, delimiter, Columns::new(records(line, delimiter).next()?.iter())))
        };
        let found =
            DELIMITERS.into_iter().rev().filter_map(reading).max_by_key(|found| found.2.known());
        let to_beat = best.as_ref().map_or(2, |best| best.2.known());
        match found {
            Some(found) if found.2.known() >= to_beat => best = Some(found),
            _ if looks_like_a_buffer(line) => break,
            _ => {}
        }
    }
    best.ok_or_else(|| (last_line, format!("no header comes before this; {EXPECTED}")))
}

/// Whether three or more of its cells are numbers.
fn looks_like_a_buffer(line: &[u8]) -> bool {
    let cells = line.split(|byte| DELIMITERS.contains(byte));
    cells.filter(|cell| whole_number(&bare(cell)).is_some()).count() >= 3
}

/// Decimal or hexadecimal. A table that went through floats ends in `.0`, but `4.000` may be 4000.
fn whole_number(text: &str) -> Option<i128> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i128::from_str_radix(digits, 16).ok();
    }
    text.strip_suffix(".0").or(text.strip_suffix(".00")).unwrap_or(text).parse().ok()
}

struct Row<'a> {
    cells: &'a ByteRecord,
    columns: &'a Columns,
}

impl Row<'_> {
    /// Its id, its buffer and its fixed offset.
    fn read(&self) -> Result<(Vec<u8>, Buffer, Option<u64>), String> {
        let width = self.columns.width();
        if self.cells.iter().skip(width).any(|cell| !bare(cell).is_empty()) {
            return Err(format!("it has {} cells, but the header has {width}", self.cells.len()));
        }
        let id = unguarded(self.cell(Role::Id).0.trim_ascii()).to_vec();
        if id.is_empty() {
            return Err("the id is missing".to_owned());
        }
        if !bare(self.cell(Role::Gaps).0).is_empty() {
            return Err("gaps in a lifetime are not supported; without them the buffer is planned as live throughout, which is safe but may need more room".to_owned());
        }
        let (earliest, latest, most) = (i64::MIN.into(), i64::MAX.into(), u64::MAX.into());
        let inclusive = i128::from(self.columns.ends_are_inclusive());
        let lower = self.required(Role::Lower, earliest, latest)?;
        let upper = self.required(Role::Upper, earliest, latest - inclusive)?;
        if upper + inclusive < lower {
            return Err(format!("the buffer ends at {upper}, before it starts at {lower}"));
        }
        let size = self.required(Role::Size, 0, most)?;
        let alignment = self.number(Role::Alignment, 1, most)?.unwrap_or(1);
        let offset = self.number(Role::Offset, 0, most)?;
        let buffer =
            Buffer::new(lower as i64..(upper + inclusive) as i64, size as u64, alignment as u64);
        Ok((id, buffer, offset.map(|offset| offset as u64)))
    }

    /// A cell, empty if there is none, and its column's name.
    fn cell(&self, role: Role) -> (&[u8], &str) {
        let Some((position, name)) = self.columns.find(role) else { return (&[], "") };
        (self.cells.get(position).unwrap_or_default(), name)
    }

    fn required(&self, role: Role, least: i128, most: i128) -> Result<i128, String> {
        self.number(role, least, most)?
            .ok_or_else(|| format!("the value of {} is missing", self.cell(role).1))
    }

    fn number(&self, role: Role, least: i128, most: i128) -> Result<Option<i128>, String> {
        let (cell, name) = self.cell(role);
        let text = bare(cell);
        match whole_number(&text) {
            None if text.is_empty() => Ok(None),
            None => {
                Err(format!("{name} is {}; write a whole number in plain digits", quote(&text)))
            }
            Some(value) if value < least => Err(format!("{name} is {value}; the least is {least}")),
            Some(value) if value > most => Err(format!("{name} is {value}; the most is {most}")),
            value => Ok(value),
        }
    }
}
