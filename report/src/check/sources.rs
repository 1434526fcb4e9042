//! The lines of a user's source that a finding names.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Finding;

/// The characters of a line that are shown.
const WIDTH: usize = 150;
/// The renderer shows a gap of up to so many lines, and folds a longer one.
const SHOWN_GAP: u32 = 2;

/// The text of a kernel's files.
#[derive(Clone, Debug)]
pub struct Sources<'t> {
    /// Each with the name that places have for it.
    pub files: Vec<(&'t str, &'t str)>,
    /// Words that are left out of each line, to make room for the rest.
    pub omitted: &'t [&'t str],
}

impl Sources<'_> {
    /// Those lines of a file that are wanted, by number and fit to be shown.
    pub(super) fn lines(
        &self,
        file: &str,
        is_wanted: impl Fn(u32) -> bool,
    ) -> BTreeMap<u32, String> {
        let text = self.files.iter().find(|(name, _)| *name == file).map_or("", |(_, text)| text);
        let wanted = (1..).zip(text.lines()).filter(|&(number, _)| is_wanted(number));
        wanted.map(|(number, line)| (number, self.abridged(line))).collect()
    }

    fn abridged(&self, line: &str) -> String {
        let line = line.trim_end().replace(char::is_control, " ");
        let line = self.omitted.iter().fold(line, |line, word| line.replace(word, ""));
        let indent = line.len() - line.trim_start().len();
        match line[indent..].char_indices().nth(WIDTH) {
            Some((cut, _)) => format!("{}...", &line[..indent + cut]),
            None => line,
        }
    }

    /// The lines that a finding names, each with its words. Empty if it names none of these files'.
    pub(super) fn excerpt(&self, finding: &Finding) -> String {
        let snippet = |&(file, _): &(&str, _)| {
            let own = finding.scene.labels.iter().filter(|(place, _)| place.file == file);
            let mut labels: Vec<_> = own.map(|(place, label)| (place.line, label)).collect();
            labels.sort_unstable();
            labels.dedup();
            let lines = self.lines(file, |line| {
                labels.iter().any(|(named, _)| named.abs_diff(line) <= SHOWN_GAP)
            });
            let first = *lines.keys().next()?;
            let mut source = String::new();
            let mut starts = BTreeMap::new();
            for number in first..=*lines.keys().next_back()? {
                starts.insert(number, source.len());
                source += lines.get(&number).map_or("", String::as_str);
                source.push('\n');
            }
            // A place has no column, so the first word of its line stands for it.
            let annotation = |(line, label): (u32, &String)| {
                let text = lines.get(&line)?;
                let start = starts[&line] + text.len() - text.trim_start().len();
                let word = text.split_whitespace().next().map_or(0, str::len);
                Some(AnnotationKind::Primary.span(start..start + word).label(label.clone()))
            };
            let annotations: Vec<_> = labels.into_iter().filter_map(annotation).collect();
            let path = file.replace(char::is_control, " ");
            Some(
                Snippet::source(source)
                    .line_start(first as usize)
                    .path(path)
                    .annotations(annotations),
            )
        };
        let snippets: Vec<_> = self.files.iter().filter_map(snippet).collect();
        if snippets.is_empty() {
            return String::new();
        }
        let group = Group::with_level(Level::ERROR).elements(snippets);
        Renderer::plain().term_width(2 * WIDTH).render(&[group]) + "\n"
    }
}
