//! The CSV reader of tensors and plans: [`Lines`] streams a file, and [`Delimiter`] splits a line.
//!
//! A record is one line. So titles and comments need not be valid CSV, and a quote that is never
//! closed cannot take in the rows below it.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Cursor, Read, SeekFrom};

use csv::{ByteRecord, Position, Reader, ReaderBuilder};

use super::encoding::decoded;

/// Streams lines that end in LF, CRLF or CR.
pub struct Lines<'a> {
    text: BufReader<Box<dyn Read + 'a>>,
    number: usize,
    /// The last line ended in CR, so a LF that follows belongs to it.
    ended_in_return: bool,
}

/// Why a line could not be read.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    /// It holds a zero byte.
    #[error("{}", super::NOT_TEXT)]
    NotText,
    /// The file or the memory failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl<'a> Lines<'a> {
    /// Starts before the first line.
    pub fn new(file: impl Read + 'a) -> Self {
        let text: Box<dyn Read> = Box::new(decoded(file));
        Self { text: BufReader::with_capacity(1 << 16, text), number: 0, ended_in_return: false }
    }

    /// The number of the line that was last asked for, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Puts the next line in `line`, without its ending, or says that there is none.
    pub fn read(&mut self, line: &mut Vec<u8>) -> Result<bool, LineError> {
        line.clear();
        self.number += 1;
        if std::mem::take(&mut self.ended_in_return) && self.text.fill_buf()?.starts_with(b"\n") {
            self.text.consume(1);
        }
        loop {
            let available = self.text.fill_buf()?;
            if available.is_empty() {
                // DOS ends a file with Ctrl-Z.
                line.pop_if(|last| *last == 0x1a);
                return Ok(!line.is_empty());
            }
            let ending = memchr::memchr3(b'\n', b'\r', 0, available);
            let taken = ending.unwrap_or(available.len());
            line.try_reserve(taken).map_err(io::Error::from)?;
            line.extend_from_slice(&available[..taken]);
            match ending.map(|at| available[at]) {
                None => self.text.consume(taken),
                Some(0) => return Err(LineError::NotText),
                Some(ending) => {
                    self.ended_in_return = ending == b'\r';
                    self.text.consume(taken + 1);
                    return Ok(true);
                }
            }
        }
    }
}

/// What parts the cells of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Delimiter {
    Comma,
    Semicolon,
    Tab,
    Bar,
    Space,
}

type LineReader = Reader<Cursor<Vec<u8>>>;

thread_local! {
    /// One for each delimiter, since building a reader costs far more than splitting a line.
    static READERS: RefCell<[Option<LineReader>; 5]> = RefCell::default();
}

impl Delimiter {
    /// The most usual comes first.
    pub const ALL: [Self; 5] = [Self::Comma, Self::Semicolon, Self::Tab, Self::Bar, Self::Space];

    /// Its ASCII code.
    pub fn byte(self) -> u8 {
        b",;\t| "[self as usize]
    }

    /// The cells of a line, without their quotes. If a quote is not closed, the last cell ends
    /// in a line feed.
    pub fn split(self, line: &[u8]) -> ByteRecord {
        READERS.with_borrow_mut(|readers| {
            let reader = readers[self as usize].get_or_insert_with(|| self.reader());
            // The reader skips the empty line, and would take a U+FEFF at its start for a mark.
            *reader.get_mut() = Cursor::new([b"\n", line, b"\n"].concat());
            let mut cells = ByteRecord::with_capacity(line.len() + 2, 8);
            let rewound = reader.seek_raw(SeekFrom::Start(0), Position::new());
            let read = rewound.and_then(|()| reader.read_byte_record(&mut cells));
            read.expect("reading any number of cells from memory cannot fail");
            *reader.get_mut() = Cursor::default();
            cells
        })
    }

    fn reader(self) -> LineReader {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.byte()).has_headers(false).flexible(true);
        let mut reader = builder.from_reader(Cursor::default());
        // Otherwise the first seek reads a record as the header.
        reader.set_byte_headers(ByteRecord::new());
        reader
    }
}
