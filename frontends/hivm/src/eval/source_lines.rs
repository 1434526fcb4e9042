//! The lines of a user's own source that the lines of a compiler's dump came from.
//!
//! With `--mlir-print-debuginfo --mlir-print-local-scope`, a dump has an op on each line, and its `loc(...)` at the end.

use std::sync::Arc;

use tileproof_device::program::{Frame, FrameId, Layout, Place, Site};

use crate::parse::leading_string;

/// Triton's own functions, such as `tl.sum`, are told of where the user calls them.
const LIBRARY: &str = "/triton/language/";

/// A line, in one of the frames of a [`SourceLines`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Line {
    number: u32,
    frame: usize,
}

/// Where each line of a dump came from.
#[derive(Debug, Default)]
pub struct SourceLines {
    /// A file, and the call that led there. A caller's frame comes before its callee's.
    frames: Vec<(Arc<str>, Option<Line>)>,
    /// For each line of the dump. One that does not say has that of the line before it.
    lines: Vec<Option<Line>>,
}

impl SourceLines {
    /// Reads the end of each line.
    pub fn of(dump: &str) -> Self {
        let mut all = Self::default();
        let mut last = None;
        for text in dump.lines() {
            let outermost_first = chain(text).into_iter().rev();
            last =
                outermost_first.fold(None, |caller, place| Some(all.line(place, caller))).or(last);
            all.lines.push(last);
        }
        all
    }

    fn line(&mut self, (file, number): (String, u32), caller: Option<Line>) -> Line {
        let wanted = (file.into(), caller);
        let frame = self.frames.iter().position(|known| *known == wanted).unwrap_or_else(|| {
            self.frames.push(wanted);
            self.frames.len() - 1
        });
        Line { number, frame }
    }

    /// Each file that it names, once.
    pub fn files(&self) -> Vec<&str> {
        let mut files: Vec<_> = self.frames.iter().map(|(file, _)| &**file).collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Where a line of the dump came from.
    pub fn place(&self, dump_line: u32) -> Option<Place> {
        let line = (*self.lines.get((dump_line as usize).checked_sub(1)?)?)?;
        Some(self.place_of(line))
    }

    fn place_of(&self, line: Line) -> Place {
        let (file, caller) = &self.frames[line.frame];
        Place::new(file.to_string(), line.number, caller.map(|caller| self.place_of(caller)))
    }

    /// Gives a layout its frames, and returns what that calls them.
    pub(super) fn declare(&self, layout: &mut Layout) -> Vec<FrameId> {
        let mut ids = Vec::new();
        for (file, caller) in &self.frames {
            let caller = caller.map(|line| line.site(&ids));
            ids.push(layout.frame(Frame { file: file.clone(), caller }));
        }
        ids
    }

    /// That of a line of the dump, in a layout that has these ids for its frames.
    pub(super) fn site(&self, dump_line: u32, ids: &[FrameId]) -> Option<Site> {
        let line = (*self.lines.get((dump_line as usize).checked_sub(1)?)?)?;
        Some(line.site(ids))
    }
}

impl Line {
    fn site(self, ids: &[FrameId]) -> Site {
        Site::Text { line: self.number, frame: ids[self.frame] }
    }
}

/// The files and lines that a line of a dump ends with, from the innermost call out.
fn chain(text: &str) -> Vec<(String, u32)> {
    let Some((_, location)) = text.rsplit_once(" loc(") else { return Vec::new() };
    let mut places = Vec::new();
    let mut rest = location;
    while let Some((file, after)) = rest.find('"').and_then(|at| leading_string(&rest[at..])) {
        let number =
            after.strip_prefix(':').and_then(|numbers| numbers.split(':').next()?.parse().ok());
        places.extend(number.filter(|_| !file.contains(LIBRARY)).map(|number| (file, number)));
        rest = after;
    }
    // The places of ops that were merged are not calls of one another.
    if location.contains("fused[") {
        places.truncate(1);
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_has_the_users_calls_and_not_those_of_the_library() {
        let place = |file: &str, line| (file.to_owned(), line);
        let called = r#"op loc(callsite("/x/triton/language/standard.py":7:1 at callsite("caf\C3\A9.py":5:1 at "k.py":9:2)))"#;
        assert_eq!(chain(called), [place("café.py", 5), place("k.py", 9)]);
        assert_eq!(chain(r#"op loc(fused["k.py":3:1, "k.py":4:1])"#), [place("k.py", 3)]);
        for silent in
            ["op loc(unknown)", r#"op {name = "k.py":3}"#, r#"op loc("k.py"#, r#"op loc("name")"#]
        {
            assert_eq!(chain(silent), [], "{silent}");
        }
    }
}
