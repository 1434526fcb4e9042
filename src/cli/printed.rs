//! Keeps digits that were lost in printing, as by `%g` or `%.6f`, from failing a kernel.

use super::Error;
use super::operands::Files;
use crate::file::Source;
use crate::{DType, JudgedElement, Operand, Report, Verdict};

/// With fewer digits than this, text is taken to be typed in, and exact.
const FEWEST_PRINTED_DIGITS: i32 = 4;

/// The most digits that any number of a text file has.
#[derive(Clone, Copy, Default)]
struct Printing {
    significant: i32,
    decimals: i32,
    largest: f64,
}

impl Printing {
    fn of(source: &Source) -> Option<Self> {
        let numbers =
            source.is_text().then(|| source.clone().with_dtype(DType::F64).read())?.ok()?;
        let mut printing = Self::default();
        for &number in numbers.values::<f64>()?.iter().filter(|number| number.is_normal()) {
            let shortest = format!("{:e}", number.abs());
            let (mantissa, exponent) = shortest.split_once('e')?;
            let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
            printing.significant = printing.significant.max(digits);
            printing.decimals = printing.decimals.max(digits - 1 - exponent.parse::<i32>().ok()?);
            printing.largest = printing.largest.max(number.abs());
        }
        Some(printing).filter(|printing| printing.significant >= FEWEST_PRINTED_DIGITS)
    }

    /// One unit in the last printed place of a number this size.
    fn unit(self, size: f64) -> f64 {
        let by_digits = libm::log10(size.abs()).floor() + 1.0 - f64::from(self.significant);
        libm::exp10(by_digits.max(-f64::from(self.decimals)))
    }
}

/// Refuses a failed audit whose worst errors are no more than the text could have lost.
pub fn check_digits(report: &Report, files: &Files) -> Result<(), Error> {
    let (Verdict::Fail, Some(format)) = (report.verdict, report.dtype.format()) else {
        return Ok(());
    };
    for source in [Operand::Actual, Operand::ActualScales, Operand::Input, Operand::Grad]
        .into_iter()
        .filter_map(|role| files.source(role))
    {
        let Some(printing) = Printing::of(source) else { continue };
        let violations = || report.worst_elements.iter().filter(|element| element.load > 1.0);
        let is_lost = |element: &JudgedElement| {
            let unit = printing.unit(element.expected);
            unit > format.ulp(element.expected)
                && (element.actual - element.expected).abs() <= unit + element.bound
        };
        let widest = violations().map(|element| element.bound).fold(0.0, f64::max);
        let largest_allowed =
            printing.unit(printing.largest).max(format.ulp(printing.largest)) + widest;
        if violations().all(is_lost) && report.max_abs_error <= largest_allowed {
            return Err(format!(
                "{source}: it is printed with too few digits to judge {format}, and that could \
                 explain the errors; save it as .npy, or print it with %.17g"
            )
            .into());
        }
    }
    Ok(())
}
