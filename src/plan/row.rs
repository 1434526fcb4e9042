//! One row of MiniMalloc's CSV format.

use csv::ByteRecord;
use tileproof_tensor::file::quote;

use super::Buffer;
use super::columns::{Columns, Role, bare};
use super::write::unguarded;

pub struct Row<'a> {
    pub cells: &'a ByteRecord,
    pub columns: &'a Columns,
}

impl Row<'_> {
    /// Its id, its buffer and its fixed offset.
    pub fn read(&self) -> Result<(Vec<u8>, Buffer, Option<u64>), String> {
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
        let earliest = i64::MIN.into();
        let latest = i64::MAX.into();
        let most = u64::MAX.into();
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

/// Hexadecimal, or decimal with every digit given. A table that went through floats may have `4.0`
/// or `4.096e+03`. But `4.000` may mean 4000, and `1.05E+06` has lost its last digits.
pub fn whole_number(text: &str) -> Option<i128> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i128::from_str_radix(digits, 16).ok();
    }
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else {
        return text.strip_suffix(".0").or(text.strip_suffix(".00")).unwrap_or(text).parse().ok();
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (shifted, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    format!("{whole}{shifted}").parse().ok().filter(|_| rest.bytes().all(|digit| digit == b'0'))
}
