//! Where an instruction or a buffer came from.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::Layout;

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The line that emitted it.
    pub site: Site,
    /// The step of the algorithm; empty if it has no name.
    pub step: &'static str,
    /// The trip of the outermost loop around it.
    pub tile: Option<u32>,
}

/// A line of source, in a form that is cheap to copy. A layout makes a [`Place`] of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// A call of the builder.
    Rust(&'static Location<'static>),
    /// A line of a kernel's text.
    Text {
        /// Counted from 1.
        line: u32,
        /// The file that it is in, and the calls that led there.
        frame: FrameId,
    },
}

impl Site {
    /// The line, if it is of a kernel's text.
    pub fn line(self) -> Option<u32> {
        if let Self::Text { line, .. } = self { Some(line) } else { None }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rust(location) => write!(f, "{}:{}", location.file(), location.line()),
            Self::Text { line, .. } => write!(f, "line {line}"),
        }
    }
}

/// The position of a [`Frame`] in its layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FrameId(u32);

/// One way into a function of a kernel's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The file that has the function.
    pub file: Arc<str>,
    /// `None` for the kernel itself.
    pub caller: Option<Site>,
}

/// A line of a file, with the chain of calls that led to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// As the user named it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// The call of the function that it is in.
    pub caller: Option<Box<Place>>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Place {
    #[doc(hidden)]
    pub fn new(file: String, line: u32, caller: Option<Self>) -> Self {
        Self { file, line, caller: caller.map(Box::new) }
    }

    /// This place, its caller, that one's caller, and so on.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.caller.as_deref())
    }
}

impl Layout {
    /// Equal frames have one id.
    pub fn frame(&mut self, frame: Frame) -> FrameId {
        let next = FrameId(self.frames.len() as u32);
        *self.frame_ids.entry(frame).or_insert_with_key(|frame| {
            self.frames.push(frame.clone());
            next
        })
    }

    /// A site, as a report names it.
    pub fn spell(&self, site: Site) -> String {
        if self.is_from_source { self.place(site).to_string() } else { site.to_string() }
    }

    /// The file, the line and the callers of a site.
    pub fn place(&self, site: Site) -> Place {
        match site {
            Site::Rust(location) => {
                Place { file: location.file().to_owned(), line: location.line(), caller: None }
            }
            Site::Text { line, frame } => {
                let frame = self.frames.get(frame.0 as usize);
                let file = frame.map(|frame| frame.file.to_string()).unwrap_or_default();
                let caller = frame.and_then(|frame| frame.caller);
                Place { file, line, caller: caller.map(|site| Box::new(self.place(site))) }
            }
        }
    }
}
