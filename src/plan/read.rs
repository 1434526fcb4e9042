//! Reads MiniMalloc's CSV format, however it was saved. No row that could be a buffer is passed over.

use std::collections::HashMap;

use csv::ByteRecord;
use tileproof_report::count;
use tileproof_tensor::file::csv::{Delimiter, Lines};
use tileproof_tensor::file::quote;

use super::Problem;
use super::columns::{Columns, EXPECTED, bare};
use super::row::{Row, whole_number};
use crate::InputError;
use crate::refusal::refuse;

const MAX_BUFFERS: usize = 1_000_000;
const MAX_LINE_BYTES: usize = 1 << 16;

/// Titles and comments may take this many lines before the header.
const MAX_TITLE_LINES: usize = 100;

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
        parse(bytes).map_err(|(line, cause)| refuse(format!("{name}:{line}: {cause}")))
    }
}

fn parse(file: &[u8]) -> Result<Problem, Fault> {
    let Header { line: header_line, delimiter, columns } = find_header(file)?;
    columns.check().map_err(|cause| (header_line, cause))?;

    let mut problem = Problem::new(Vec::new());
    problem.ignored_columns = columns.ignored().cloned().collect();
    let mut line_of_id = HashMap::new();
    let mut offsets = Vec::new();
    for line in lines(file).skip(header_line) {
        let (number, line) = line?;
        if line.is_empty() {
            continue;
        }
        let cells = cells(&line, delimiter);
        let at = |cause| (number, cause);
        let numbers = || cells.iter().filter(|cell| whole_number(&bare(cell)).is_some()).count();
        let is_comment = line.starts_with(b"#") && (cells.len() < 4 || numbers() < 2);
        let has_open_quote = cells.iter().any(|cell| cell.contains(&b'\n'));
        // An open quote hides cells, so a buffer whose id starts with `#` could pass for a comment.
        if has_open_quote && (!is_comment || looks_like_a_buffer(&line)) {
            return Err(at("a quote is not closed on this line".to_owned()));
        }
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
    let id = problem.ids.last()?;
    let (last, others) = problem.buffers.split_last()?;
    let sum: u128 = others.iter().map(|buffer| u128::from(buffer.size)).sum();
    let is_named_so =
        matches!(bare(id).to_lowercase().as_str(), "total" | "totals" | "grand total");
    (is_named_so && sum == u128::from(last.size)).then_some(id)
}

/// Each line, after its number.
fn lines(file: &[u8]) -> impl Iterator<Item = Result<(usize, Vec<u8>), Fault>> {
    let mut lines = Lines::new(file);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let cause = match lines.read(&mut line) {
            Ok(false) => return None,
            Ok(true) if line.len() <= MAX_LINE_BYTES => return Some(Ok((lines.number(), line))),
            Ok(true) => {
                let limit = count(MAX_LINE_BYTES as u64);
                format!("the line has over {limit} bytes, which is the limit")
            }
            Err(error) => error.to_string(),
        };
        Some(Err((lines.number(), cause)))
    })
}

/// A run of spaces is one delimiter.
fn cells(line: &[u8], delimiter: Delimiter) -> ByteRecord {
    let cells = delimiter.split(line);
    match delimiter {
        Delimiter::Space => cells.iter().filter(|cell| !cell.is_empty()).collect(),
        _ => cells,
    }
}

struct Header {
    line: usize,
    delimiter: Delimiter,
    columns: Columns,
}

/// Of the lines before the first buffer, the header is the last that names the most columns.
fn find_header(file: &[u8]) -> Result<Header, Fault> {
    let filled =
        lines(file).filter(|line| !matches!(line, Ok((_, line)) if line.trim_ascii().is_empty()));
    let mut best: Option<Header> = None;
    let mut last_line = 1;
    for line in filled.take(MAX_TITLE_LINES) {
        let (number, line) = line?;
        last_line = number;
        if looks_like_a_buffer(&line) {
            break;
        }
        // The last of equals wins, and that should be the most usual delimiter.
        for delimiter in Delimiter::ALL.into_iter().rev() {
            let columns = Columns::new(cells(&line, delimiter).iter());
            if columns.known() >= best.as_ref().map_or(2, |best| best.columns.known()) {
                best = Some(Header { line: number, delimiter, columns });
            }
        }
    }
    best.ok_or_else(|| (last_line, format!("no header comes before this; {EXPECTED}")))
}

/// Whether three or more of its cells are numbers.
fn looks_like_a_buffer(line: &[u8]) -> bool {
    let cells = line.split(|byte| Delimiter::ALL.map(Delimiter::byte).contains(byte));
    cells.filter(|cell| whole_number(&bare(cell)).is_some()).count() >= 3
}
