//! Reads MiniMalloc's CSV format, however it was saved. No row that could be a buffer is passed over.

use std::borrow::Cow;
use std::collections::HashMap;

use csv::{ByteRecord, ReaderBuilder};
use tileproof_report::count;
use tileproof_tensor::file::decode_text;

use super::Problem;
use super::columns::{Columns, EXPECTED, bare, quote};
use super::row::{Row, whole_number};
use crate::InputError;
use crate::refusal::refuse;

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
        let numbers = || cells.iter().filter(|cell| whole_number(&bare(cell)).is_some()).count();
        let is_comment = line.starts_with(b"#") && (cells.len() < 4 || numbers() < 2);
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
    if let Some(id) = total_row(&problem) {
        let cause = "it looks like a row of totals; remove it, or give the buffer another id";
        return Err((line_of_id[id], cause.to_owned()));
    }
    problem.fixed = Some(offsets).filter(|offsets| !offsets.is_empty());
    Ok(problem)
}

/// The id of the last row, if a spreadsheet summed the others into it.
fn total_row(problem: &Problem) -> Option<&Vec<u8>> {
    let (id, (last, others)) = (problem.ids.last()?, problem.buffers.split_last()?);
    let sum: u128 = others.iter().map(|buffer| u128::from(buffer.size)).sum();
    let is_named_so =
        matches!(bare(id).to_lowercase().as_str(), "total" | "totals" | "grand total");
    (is_named_so && sum == u128::from(last.size)).then_some(id)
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
        if looks_like_a_buffer(line) {
            break;
        }
        let reading = |delimiter| {
            Some((number, delimiter, Columns::new(records(line, delimiter).next()?.iter())))
        };
        let found =
            DELIMITERS.into_iter().rev().filter_map(reading).max_by_key(|found| found.2.known());
        let to_beat = best.as_ref().map_or(2, |best| best.2.known());
        best = found.filter(|found| found.2.known() >= to_beat).or(best);
    }
    best.ok_or_else(|| (last_line, format!("no header comes before this; {EXPECTED}")))
}

/// Whether three or more of its cells are numbers.
fn looks_like_a_buffer(line: &[u8]) -> bool {
    let cells = line.split(|byte| DELIMITERS.contains(byte));
    cells.filter(|cell| whole_number(&bare(cell)).is_some()).count() >= 3
}
