//! The header of MiniMalloc's CSV format.

use tileproof_tensor::file::quote;

/// What a column holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Id,
    Lower,
    Upper,
    Size,
    Alignment,
    Offset,
    Gaps,
    /// A suggested offset, which cannot change a verdict.
    Hint,
}

/// The first name of each role is the current one.
const NAMES: [(&str, Role); 13] = [
    ("id", Role::Id),
    ("buffer", Role::Id),
    ("buffer_id", Role::Id),
    ("lower", Role::Lower),
    ("start", Role::Lower),
    ("begin", Role::Lower),
    ("upper", Role::Upper),
    ("end", Role::Upper),
    ("size", Role::Size),
    ("alignment", Role::Alignment),
    ("offset", Role::Offset),
    ("gaps", Role::Gaps),
    ("hint", Role::Hint),
];

/// To ignore a misspelt constraint could give a wrong plan, so names with these parts are refused.
const LOOKALIKES: [(&str, &str); 6] = [
    ("alig", "alignment"),
    ("alin", "alignment"),
    ("allig", "alignment"),
    ("offs", "offset"),
    ("ofset", "offset"),
    ("gap", "gaps"),
];

pub const EXPECTED: &str = "the header must name id, lower, upper and size";

pub struct Columns {
    /// In lower case.
    names: Vec<String>,
    roles: Vec<Option<Role>>,
}

impl Columns {
    pub fn new<'a>(header: impl Iterator<Item = &'a [u8]>) -> Self {
        let tidy = |cell| {
            bare(cell).trim_start_matches('#').trim().to_lowercase().replace([' ', '-'], "_")
        };
        let mut names: Vec<_> = header.map(tidy).collect();
        while names.last().is_some_and(String::is_empty) {
            names.pop();
        }
        let role =
            |name: &String| NAMES.iter().find(|(known, _)| known == name).map(|&(_, role)| role);
        Self { roles: names.iter().map(role).collect(), names }
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    pub fn known(&self) -> usize {
        self.roles.iter().flatten().count()
    }

    /// A role's position and name.
    pub fn find(&self, role: Role) -> Option<(usize, &str)> {
        let position = self.roles.iter().position(|&found| found == Some(role))?;
        Some((position, &self.names[position]))
    }

    /// The old name `end` gives the last instant of a life, where `upper` gives the one after.
    pub fn ends_are_inclusive(&self) -> bool {
        self.find(Role::Upper).is_some_and(|(_, name)| name == "end")
    }

    pub fn ignored(&self) -> impl Iterator<Item = &String> {
        let unknown = self.names.iter().zip(&self.roles).filter(|(_, role)| role.is_none());
        unknown.map(|(name, _)| name).filter(|name| !name.is_empty())
    }

    pub fn check(&self) -> Result<(), String> {
        for (position, (name, role)) in self.names.iter().zip(&self.roles).enumerate() {
            if let Some((first, earlier)) = role.and_then(|role| self.find(role))
                && first < position
            {
                return Err(format!("the columns {earlier} and {name} mean the same; keep one"));
            }
        }
        for required in [Role::Id, Role::Lower, Role::Upper, Role::Size] {
            if self.find(required).is_none() {
                let name =
                    NAMES.iter().find(|&&(_, role)| role == required).map_or("", |&(name, _)| name);
                return Err(format!("there is no column {name}; {EXPECTED}"));
            }
        }
        for name in self.ignored() {
            if let Some((_, meant)) = LOOKALIKES.iter().find(|(part, _)| name.contains(part)) {
                return Err(format!(
                    "the column {} is unknown; name it {meant}, or remove it",
                    quote(name)
                ));
            }
        }
        Ok(())
    }
}

/// A name or a number without the spaces, quotes and stray byte-order marks around it.
pub fn bare(cell: &[u8]) -> String {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}');
    String::from_utf8_lossy(cell).trim_matches(is_padding).to_owned()
}
