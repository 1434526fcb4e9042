//! Group lists: which rows of `x` meet which weight.

use std::ops::Range;

/// How a group list is written. The examples give groups of 5, 0 and 7 rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupListType {
    /// The rows in each group: `5, 0, 7`.
    #[default]
    Counts,
    /// Running totals: `5, 5, 12`.
    Cumulative,
    /// Pairs of group index and count, which take rows in the order listed: `0 5, 2 7, 1 0`.
    /// Empty groups may be left out.
    Sparse,
}

crate::named_choices!(GroupListType, "group list type", {
    Counts => "counts",
    Cumulative => "cumulative",
    Sparse => "sparse",
});

/// A non-empty run of rows and the weight that they meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// The index into the first dimension of the weight, scale and bias.
    pub index: usize,
    /// The rows of `x` and of the output.
    pub rows: Range<usize>,
}

/// Why a group list cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum GroupListError {
    #[error("it has {entries} entries, but the weight has {groups} groups")]
    Length { entries: usize, groups: usize },
    #[error("a sparse list holds (group, count) pairs, but it has {entries} entries")]
    Unpaired { entries: usize },
    #[error("entry {entry} is {value}; a group cannot have a negative number of rows")]
    Negative { entry: usize, value: i64 },
    #[error("running totals cannot fall, but entry {entry} is {value} after {previous}")]
    Falls { entry: usize, value: i64, previous: i64 },
    #[error("pair {entry} names group {value}, but the weight has {groups} groups")]
    NoSuchGroup { entry: usize, value: i64, groups: usize },
    #[error("pair {entry} gives rows to group {group} a second time")]
    Repeated { entry: usize, group: usize },
    #[error("its groups take {total} rows, but x has {rows}")]
    TooManyRows { total: i128, rows: usize },
}

impl Group {
    /// The non-empty groups of a list, in row order. They start at row 0 and leave no gaps.
    pub fn decode(
        list: &[i64],
        kind: GroupListType,
        groups: usize,
        rows: usize,
    ) -> Result<Vec<Self>, GroupListError> {
        if kind != GroupListType::Sparse && list.len() != groups {
            return Err(GroupListError::Length { entries: list.len(), groups });
        }
        let counts = match kind {
            GroupListType::Counts => list.iter().copied().enumerate().collect(),
            GroupListType::Cumulative => differences(list)?,
            GroupListType::Sparse => pairs(list, groups)?,
        };
        if let Some(entry) = counts.iter().position(|&(_, count)| count < 0) {
            return Err(GroupListError::Negative { entry, value: counts[entry].1 });
        }
        let total: i128 = counts.iter().map(|&(_, count)| i128::from(count)).sum();
        if total > rows as i128 {
            return Err(GroupListError::TooManyRows { total, rows });
        }
        let mut start = 0;
        let occupied = counts.into_iter().filter(|&(_, count)| count > 0);
        let place = |(index, count): (usize, i64)| {
            let rows = start..start + count as usize;
            start = rows.end;
            Self { index, rows }
        };
        Ok(occupied.map(place).collect())
    }
}

fn differences(totals: &[i64]) -> Result<Vec<(usize, i64)>, GroupListError> {
    let mut previous = 0;
    let difference = |(entry, &value): (usize, &i64)| {
        if value < previous {
            return Err(GroupListError::Falls { entry, value, previous });
        }
        Ok((entry, value - std::mem::replace(&mut previous, value)))
    };
    totals.iter().enumerate().map(difference).collect()
}

fn pairs(list: &[i64], groups: usize) -> Result<Vec<(usize, i64)>, GroupListError> {
    let (pairs, []) = list.as_chunks::<2>() else {
        return Err(GroupListError::Unpaired { entries: list.len() });
    };
    let mut occupied = std::collections::HashSet::new();
    let check = |(entry, &[value, count]): (usize, &[i64; 2])| {
        let group = usize::try_from(value).ok().filter(|&group| group < groups);
        let group = group.ok_or(GroupListError::NoSuchGroup { entry, value, groups })?;
        if count != 0 && !occupied.insert(group) {
            return Err(GroupListError::Repeated { entry, group });
        }
        Ok((group, count))
    };
    pairs.iter().enumerate().map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::GroupListType::{Counts, Cumulative, Sparse};
    use super::*;

    #[test]
    fn the_three_spellings_agree() {
        let expected = [Group { index: 0, rows: 0..5 }, Group { index: 2, rows: 5..12 }];
        for (list, kind) in [
            (&[5, 0, 7][..], Counts),
            (&[5, 5, 12], Cumulative),
            (&[0, 5, 2, 7, 1, 0], Sparse),
            (&[0, 5, 2, 7], Sparse),
        ] {
            assert_eq!(Group::decode(list, kind, 3, 13).unwrap(), expected);
        }
    }

    #[test]
    fn each_bad_list_gets_its_own_cause() {
        for (list, kind, cause) in [
            (&[5, 7][..], Counts, "has 2 entries"),
            (&[5, -1, 7], Counts, "entry 1 is -1"),
            (&[i64::MAX, i64::MAX, 2], Counts, "take 18446744073709551616 rows"),
            (&[5, 5, 12], Counts, "take 22 rows"),
            (&[5, 0, 7], Cumulative, "entry 1 is 0 after 5"),
            (&[i64::MIN, 0, 7], Cumulative, "cannot fall"),
            (&[0, 5, 2], Sparse, "pairs"),
            (&[3, 5], Sparse, "names group 3"),
            (&[1, 5, 1, 2], Sparse, "a second time"),
        ] {
            let error = Group::decode(list, kind, 3, 12).unwrap_err().to_string();
            assert!(error.contains(cause), "{list:?}: {error}");
        }
    }
}
