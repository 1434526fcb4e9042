//! The error for a setting or a text, which no tensor is to blame for.

use crate::InputError;

pub(crate) fn refuse(cause: impl ToString) -> InputError {
    InputError::new(None, cause)
}
