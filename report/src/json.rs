//! The JSON form of a report.

use std::fmt::Display;

use serde::{Serialize, Serializer};

use super::Report;

impl Report {
    /// One JSON object with `"schema": 1` and this report's fields. Non-finite numbers are the
    /// strings `"inf"`, `"-inf"` and `"nan"`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&Versioned { schema: 1, report: self })
            .unwrap_or_else(|error| unreachable!("every key is a field name: {error}"))
    }

    #[doc(hidden)]
    pub fn json(&self) -> impl Serialize {
        Versioned { schema: 1, report: self }
    }
}

#[derive(Serialize)]
struct Versioned<'a> {
    schema: u32,
    #[serde(flatten)]
    report: &'a Report,
}

/// A number, or the string that stands for an infinity or NaN.
pub fn value(value: f64) -> serde_json::Value {
    number(&value, serde_json::value::Serializer).unwrap_or_default()
}

pub fn number<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match *value {
        f64::INFINITY => serializer.serialize_str("inf"),
        f64::NEG_INFINITY => serializer.serialize_str("-inf"),
        value if value.is_nan() => serializer.serialize_str("nan"),
        value => serializer.serialize_f64(value),
    }
}

pub fn name<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Serialises a choice by its name.
pub fn optional_name<S: Serializer>(
    value: &Option<impl Display>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.as_ref().map(ToString::to_string).serialize(serializer)
}
