//! The timing model.

/// The constants of the timing model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {}

impl Rates {
    /// For both MLU cards.
    pub fn mlu() -> Self {
        Self {}
    }
}
