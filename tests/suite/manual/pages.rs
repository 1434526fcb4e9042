//! Finds the Markdown files, and takes them apart.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub static ROOT: LazyLock<&Path> = LazyLock::new(|| Path::new(env!("CARGO_MANIFEST_DIR")));

/// Every file of the checkout that is not built, by its path from the root.
pub static FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let (mut files, mut folders) = (Vec::new(), vec![ROOT.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(*ROOT).unwrap().to_string_lossy().into_owned();
            let is_built = ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| path.join(tag).exists())
                || name.starts_with('.') && ![".ci", ".cargo"].iter().any(|n| name.starts_with(n))
                || ["target", "fuzz/corpus"].iter().any(|built| path.ends_with(built));
            match (is_built, path.is_dir()) {
                (true, _) => {}
                (_, true) => folders.push(path),
                _ => files.push(name),
            }
        }
    }
    files.sort();
    files
});

#[derive(Default)]
pub struct Page {
    /// Its path from the root.
    pub name: String,
    pub blocks: Vec<Block>,
    /// Code within sentences and tables.
    pub spans: Vec<String>,
    /// The targets of links and images.
    pub links: Vec<String>,
    pub headings: Vec<String>,
}

pub struct Block {
    pub language: String,
    pub text: String,
    pub marker: Option<Marker>,
}

/// The comment before a block.
pub enum Marker {
    Pytest,
    File(String),
    Save(String),
    NotRun(String),
}

impl Marker {
    fn parse(html: &str) -> Option<Self> {
        let comment = html.trim().strip_prefix("<!--")?.strip_suffix("-->")?.trim();
        match comment.split_once(": ").unwrap_or((comment, "")) {
            ("pytest", "") => Some(Self::Pytest),
            ("file", path) => Some(Self::File(path.into())),
            ("save", name) => Some(Self::Save(name.into())),
            ("not run", reason) => Some(Self::NotRun(reason.into())),
            _ => None,
        }
    }
}

impl Page {
    pub fn all() -> Vec<Self> {
        FILES.iter().filter(|name| name.ends_with(".md")).map(|name| Self::read(name)).collect()
    }

    pub fn read(name: &str) -> Self {
        Self::parse(name, &fs::read_to_string(ROOT.join(name)).unwrap())
    }

    pub fn parse(name: &str, markdown: &str) -> Self {
        let mut page = Self { name: name.into(), ..Self::default() };
        // The text since the last heading or block began.
        let (mut text, mut language, mut marker) = (String::new(), String::new(), None);
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Html(html) => marker = Marker::parse(&html),
                Event::Text(more) => text += &more,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(language) => language.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::End(TagEnd::CodeBlock) => {
                    let (language, text) = (language.clone(), text.clone());
                    page.blocks.push(Block { language, text, marker: marker.take() });
                }
                _ => {}
            }
        }
        page
    }
}
