//! Makes sure that the points and commas in a table's numbers are decimal marks. `1,234` is 1234
//! in some countries, so a number of that form needs another that settles the matter.

use super::decimal::Decimal;
use super::fault::{Place, TextFault};
use crate::DType;
use crate::file::csv::Delimiter;
use crate::file::error::{Cause, quote};

pub(super) struct Marks {
    /// The mark that needs no proof in a table with this delimiter.
    customary: Option<u8>,
    /// Every mark so far has been this one.
    seen: Option<u8>,
    /// Some number has had its mark where no thousands separator could be.
    proved: bool,
    first_doubt: Option<(Place, String)>,
}

impl Marks {
    pub(super) fn new(delimiter: Delimiter, dtype: DType) -> Self {
        let customary = match delimiter {
            // Whole numbers are far more often grouped than given three decimal places.
            Delimiter::Semicolon => dtype.format().map(|_| b','),
            _ => Some(b'.'),
        };
        Self { customary, seen: None, proved: false, first_doubt: None }
    }

    pub(super) fn note(&mut self, number: &Decimal<'_>, place: Place) -> Result<(), Cause> {
        let Some(mark) = number.mark else { return Ok(()) };
        if *self.seen.get_or_insert(mark) != mark {
            return Err(place.fault(TextFault::MixedMarks(quote(number.text))));
        }
        self.proved = self.proved || self.customary == Some(mark) || !number.could_be_grouped();
        if !self.proved && self.first_doubt.is_none() {
            self.first_doubt = Some((place, quote(number.text)));
        }
        Ok(())
    }

    pub(super) fn any_seen(&self) -> bool {
        self.seen.is_some()
    }

    pub(super) fn finish(self) -> Result<(), Cause> {
        match self.first_doubt {
            Some((place, cell)) if !self.proved => Err(place.fault(TextFault::AmbiguousMark(cell))),
            _ => Ok(()),
        }
    }
}
