//! The site of each chain of calls, in the layout of one launch.

use foldhash::HashMap;
use tileproof_device::program::{Frame, Layout, Origin, Site};

use crate::image::Image;
use crate::process::Process;
use crate::wire::Chain;

pub struct Sites<'a> {
    image: &'a Image,
    /// The host's line that made the launch. It calls the kernel.
    launch: Option<Site>,
    /// The kernel's first line.
    kernel: Option<Site>,
    known: HashMap<Chain, Origin>,
}

/// `lines` starts with the innermost.
fn site_of(lines: &[(String, u32)], outer: Option<Site>, layout: &mut Layout) -> Option<Site> {
    lines.iter().rev().fold(outer, |caller, (file, line)| {
        Some(Site::Text {
            line: *line,
            frame: layout.frame(Frame { file: file.as_str().into(), caller }),
        })
    })
}

fn origin(site: Option<Site>) -> Origin {
    Origin {
        site: site.unwrap_or(Site::Text { line: 0, frame: Default::default() }),
        step: "",
        tile: None,
    }
}

impl<'a> Sites<'a> {
    /// `lines` has the kernel's own, and then its callers.
    pub fn new(image: &'a Image, lines: &[(String, u32)], layout: &mut Layout) -> Self {
        // The first frame is the default one, for what has no line of the user's.
        layout.frame(Frame { file: "the launch".into(), caller: None });
        let (kernel, callers) = lines.split_at(lines.len().min(1));
        let [kernel, launch] = [kernel, callers].map(|lines| site_of(lines, None, layout));
        Self { image, launch, kernel, known: HashMap::default() }
    }

    pub fn of_launch(&self) -> Origin {
        origin(self.launch.or(self.kernel))
    }

    pub fn of(&mut self, chain: Chain, process: &Process, layout: &mut Layout) -> Origin {
        let found = || {
            origin(
                site_of(&self.image.lines_of(process.returns(chain)), self.launch, layout)
                    .or(self.kernel),
            )
        };
        *self.known.entry(chain).or_insert_with(found)
    }
}
