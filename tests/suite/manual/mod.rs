//! Holds every Markdown file to the tool. `docs/architecture.md` says what each kind of block gets.

mod inputs;
mod links;
mod pages;
mod session;
mod tools;

use std::collections::BTreeSet;
use std::fs;

use rayon::prelude::*;

use self::pages::{Block, Marker, Page, ROOT};
use self::session::Session;
use crate::support::announce_skip;

/// What is wrong with a page, as sentences.
type Complaints = Vec<String>;

#[track_caller]
fn assert_sound(check: impl Fn(&Page) -> Complaints + Sync) {
    let of_page = |page: &Page| {
        check(page).iter().map(|complaint| format!("{}: {complaint}\n", page.name)).collect()
    };
    let complaints: String = Page::all().par_iter().map::<_, String>(of_page).collect();
    assert!(complaints.is_empty(), "\n{complaints}");
}

/// Goes down a page as its reader would.
fn follow(page: &Page) -> Complaints {
    let mut session = Session::new();
    let mut complaints = Vec::new();
    for block in &page.blocks {
        complaints.extend(take(&mut session, page, block).err());
    }
    for span in &page.spans {
        complaints.extend(session.mention(span).err());
    }
    let skipped: Vec<_> = session.skipped.iter().map(|(why, n)| format!("{n} × {why}")).collect();
    if !skipped.is_empty() {
        announce_skip(&format!("in {}, {}", page.name, skipped.join(", ")));
    }
    complaints
}

fn take(session: &mut Session, page: &Page, block: &Block) -> Result<(), String> {
    let Block { language, text, marker } = block;
    if language == "rust" && !is_doctested(page) {
        return Err("its Rust is not tested; include the page in src/lib.rs".into());
    }
    match (language.as_str(), marker) {
        (_, Some(Marker::NotRun(reason))) => session.skip(reason),
        (_, Some(Marker::Save(name))) => session.folder.write(name, text),
        (_, Some(Marker::File(path))) => {
            if !fs::read_to_string(ROOT.join(path)).is_ok_and(|file| file.contains(text)) {
                return Err(format!("{path} does not have this:\n{text}"));
            }
        }
        ("sh", Some(Marker::Pytest)) => return session.name_only(text, "left to pytest"),
        ("python", None) | ("text", Some(Marker::Pytest)) => session.skip("left to pytest"),
        ("sh", None) => return session.run(text),
        ("text", None) => return session.expect(text),
        ("toml", None) if text.contains("tileproof = { path = ") => {}
        ("rust", None) => {}
        _ => return Err(format!("nothing tests this `{language}` block; mark it:\n{text}")),
    }
    Ok(())
}

fn is_doctested(page: &Page) -> bool {
    include_str!("../../../src/lib.rs").contains(&format!("include_str!(\"../{}\")", page.name))
}

#[test]
fn commands_work_and_quoted_output_is_real() {
    assert_sound(follow);
}

#[test]
fn links_and_paths_resolve() {
    assert_sound(links::broken);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    let listed: BTreeSet<_> = readme.links.iter().map(String::as_str).collect();
    for page in Page::all().iter().filter(|page| page.name.starts_with("docs/")) {
        assert!(listed.contains(page.name.as_str()), "{}", page.name);
    }
}

#[test]
fn the_sources_name_only_pages_that_exist() {
    for (path, text) in tools::SOURCES.iter().filter(|(path, _)| !path.starts_with("tests/")) {
        for (at, _) in text.match_indices("docs/") {
            let word = text[at..].split(|c: char| c.is_whitespace() || c == '`').next().unwrap();
            if let Some(stem) = word.split_once(".md").map(|(stem, _)| stem) {
                assert!(links::exists(&format!("{stem}.md")), "{path}: {word}");
            }
        }
    }
}

#[test]
fn a_wrong_page_is_caught() {
    let plan = "<!-- save: b.csv -->\n```csv\nid,lower,upper,size\na,0,1,8\n```\n\
                ```sh\ntileproof plan --input b.csv\n```\n";
    let complaints = |markdown: &str| {
        let page = Page::parse("docs/wrong.md", markdown);
        [follow(&page), links::broken(&page)].concat()
    };
    assert_eq!(complaints(&format!("{plan}```text\nFITS: 1 buffer\n```")), [""; 0]);
    for wrong in [
        &format!("{plan}```text\nFITS: 2 buffers\n```"),
        &format!("{plan}```sh\ntileproof plan --input b.csv --capacity 7\n```"),
        &format!("{plan}```sh\ntileproof plan --input b.csv  # exits with 1\n```"),
        "```sh\ntileproof check lcse --extents 4\n```",
        "Try `tileproof check lcse --extents 4`.",
        "```sh\ncargo run --example absent\n```",
        "```sh\ncargo test --no-such-flag\n```",
        "```sh\ncargo test --test suite no_such_test_anywhere\n```",
        "```sh\ncargo fuzz run -s none absent\n```",
        "```sh\npython scripts/absent.py\n```",
        "```sh\npython scripts/fuzz_campaign.py --absent\n```",
        "```sh\nABSENT_SETTING=1 cargo test\n```",
        "```sh\nmake install\n```",
        "```rust\nfn main() {}\n```",
        "```\nno language\n```",
        "[a page](absent.md)",
        "[a heading](audits.md#absent)",
        "See `src/absent.rs`.",
    ] {
        assert_eq!(complaints(wrong).len(), 1, "{wrong}");
    }
}
