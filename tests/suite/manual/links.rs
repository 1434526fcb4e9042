//! Links, anchors and paths.

use std::path::Path;

use super::Complaints;
use super::pages::{FILES, Page, ROOT};

pub fn broken(page: &Page) -> Complaints {
    let links = page.links.iter().filter(|link| !link.contains("://") && !resolves(page, link));
    let paths = page.spans.iter().filter(|span| is_path(span) && !exists(span));
    links.chain(paths).map(|target| format!("there is no {target}")).collect()
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let has_anchor = |page: &Page| page.headings.iter().any(|heading| slug(heading) == anchor);
    if file.is_empty() {
        return has_anchor(page);
    }
    let target = Path::new(&page.name).with_file_name(file);
    ROOT.join(&target).exists()
        && (anchor.is_empty() || has_anchor(&Page::read(&target.to_string_lossy())))
}

/// A heading's anchor, as GitHub makes it.
fn slug(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

/// Whether a word starts with a folder of the checkout, and is not made by a run.
pub fn is_path(word: &str) -> bool {
    let is_made = ["fuzz/corpus", "fuzz/artifacts"].iter().any(|made| word.starts_with(made));
    let is_tracked = |folder| FILES.iter().any(|file| file.starts_with(&format!("{folder}/")));
    !is_made && !word.contains(' ') && word.split_once('/').is_some_and(|(top, _)| is_tracked(top))
}

/// One `*` may stand for any text.
pub fn exists(path: &str) -> bool {
    match path.split_once('*') {
        Some((start, end)) => FILES.iter().any(|f| f.starts_with(start) && f.ends_with(end)),
        None => ROOT.join(path).exists(),
    }
}
