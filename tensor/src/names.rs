//! Enums that the command line spells as one word each.

/// A word that names none of the choices it was parsed against.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} {name:?}; choose one of {choices}")]
pub struct UnknownName {
    what: &'static str,
    name: String,
    choices: String,
}

impl UnknownName {
    #[doc(hidden)]
    pub fn new(what: &'static str, name: &str, choices: &str) -> Self {
        Self { what, name: name.to_owned(), choices: choices.to_owned() }
    }
}

/// Gives a fieldless enum `ALL`, `name`, `Display` and `FromStr` from one table.
#[macro_export]
macro_rules! named_choices {
    ($choice:ident, $what:literal, { $($variant:ident => $name:literal),* $(,)? }) => {
        impl $choice {
            /// Every choice.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The spelling on the command line and in JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }
        }

        impl ::std::fmt::Display for $choice {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl ::std::str::FromStr for $choice {
            type Err = $crate::UnknownName;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                match name.to_ascii_lowercase().replace('_', "-").as_str() {
                    $($name => Ok(Self::$variant),)*
                    _ => Err($crate::UnknownName::new($what, name, &[$($name),*].join(", "))),
                }
            }
        }
    };
}
