//! The header of an `.npy` file, versions 1 to 3: a Python dictionary with three keys.
//!
//! The parser takes that dictionary and no other Python, in one pass and without recursion.

use std::io::Read;

use super::MAX_RANK;
use super::error::{Cause, quote};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// NumPy pads the header so that the data starts at a multiple of this.
const ALIGNMENT: usize = 64;

pub(super) struct Header {
    /// NumPy's code for the element type, such as `<f4`.
    pub descr: String,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

impl Header {
    /// Reads the header of a stream of `length` bytes, and says how many bytes follow it.
    pub(super) fn read(file: &mut dyn Read, length: u64) -> Result<(Self, u64), Cause> {
        let mut start = [0; MAGIC.len() + 2];
        file.read_exact(&mut start)?;
        let size_bytes = match start.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => {
                return Err(damaged(format!("unknown version {major}.{minor}")));
            }
            _ => return Err(damaged("no NumPy signature".into())),
        };
        let mut size = [0; 8];
        file.read_exact(&mut size[..size_bytes])?;
        let size = u64::from_le_bytes(size);
        if size > MAX_HEADER_BYTES {
            return Err(Cause::LongHeader { claimed: size, limit: MAX_HEADER_BYTES });
        }
        let end = (start.len() + size_bytes) as u64 + size;
        let following = length.checked_sub(end).ok_or(Cause::Truncated)?;
        let mut text = vec![0; size as usize];
        file.read_exact(&mut text)?;
        Ok((Parser { rest: &String::from_utf8_lossy(&text) }.dictionary()?, following))
    }

    /// Version 1, whose 16-bit length is ample for a shape of at most [`MAX_RANK`] extents.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let extents: Vec<String> = self.shape.iter().map(usize::to_string).collect();
        let dictionary = format!(
            "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
            self.descr,
            if self.fortran_order { "True" } else { "False" },
            extents.join(", "),
            if extents.len() == 1 { "," } else { "" },
        );
        let before = MAGIC.len() + 4;
        let size = (before + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - before;
        let text = format!("{dictionary:width$}\n", width = size - 1);
        [MAGIC, &[1, 0], &(size as u16).to_le_bytes(), text.as_bytes()].concat()
    }
}

fn damaged(detail: String) -> Cause {
    Cause::Damaged { part: "NumPy header", detail }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn dictionary(mut self) -> Result<Header, Cause> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        self.expect("{")?;
        while !self.eat("}") {
            let key = self.string()?;
            self.expect(":")?;
            match key {
                "descr" if self.eat("[") => return Err(Cause::ElementType("structured".into())),
                "descr" if descr.is_none() => descr = Some(self.string()?.to_owned()),
                "fortran_order" if fortran_order.is_none() => fortran_order = Some(self.boolean()?),
                "shape" if shape.is_none() => shape = Some(self.tuple()?),
                _ => return Err(damaged(format!("unknown or repeated key {}", quote(key)))),
            }
            if !self.eat(",") {
                self.expect("}")?;
                break;
            }
        }
        if !self.rest.trim_ascii().is_empty() {
            return Err(self.unexpected("its end"));
        }
        match (descr, fortran_order, shape) {
            (Some(descr), Some(fortran_order), Some(shape)) => {
                Ok(Header { descr, fortran_order, shape })
            }
            _ => Err(damaged("descr, fortran_order or shape is missing".into())),
        }
    }

    fn string(&mut self) -> Result<&'a str, Cause> {
        let mark = ["'", "\""].into_iter().find(|mark| self.eat(mark));
        let split = mark.and_then(|mark| self.rest.split_once(mark));
        let (string, rest) = split.ok_or_else(|| self.unexpected("a string"))?;
        self.rest = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool, Cause> {
        if self.eat("True") { Ok(true) } else { self.expect("False").map(|()| false) }
    }

    fn tuple(&mut self) -> Result<Vec<usize>, Cause> {
        let mut extents = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            if extents.len() == MAX_RANK {
                return Err(Cause::Rank);
            }
            extents.push(self.extent()?);
            if !self.eat(",") {
                self.expect(")")?;
                break;
            }
        }
        Ok(extents)
    }

    fn extent(&mut self) -> Result<usize, Cause> {
        let count = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        if count == 0 {
            return Err(self.unexpected("an extent"));
        }
        let (digits, rest) = self.rest.split_at(count);
        // Python 2 wrote long integers as `3L`.
        self.rest = rest.strip_prefix('L').unwrap_or(rest);
        digits.parse().map_err(|_| Cause::HugeShape(format!("with the extent {}", quote(digits))))
    }

    /// Skips white space, and then `token` if it is next.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Cause> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(token)) }
    }

    fn unexpected(&self, expected: &str) -> Cause {
        damaged(format!("expected {expected} at {}", quote(self.rest.trim_ascii())))
    }
}
