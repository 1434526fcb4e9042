//! The page of a sweep. Its front end gives again the program of each launch that is drawn.

use std::collections::{BTreeMap, BTreeSet};

use tileproof_check::Safety;
use tileproof_device::program::Program;
use tileproof_device::session::Part;

use super::{Sources, SweepReport};
use crate::{LaunchPage, count};

const BETWEEN_CORES: &str = "Its memory is not yet planned, so only accesses to GM and the flags between \
    cores are drawn, with the order inside each core that the check takes for granted.";

impl SweepReport {
    /// `program` gets the position of a launch in the sweep and the part of it to draw, and may have none to give.
    #[doc(hidden)]
    pub fn page<E>(
        &self,
        sources: &Sources,
        mut program: impl FnMut(usize, Option<&Part>) -> Result<Option<Program>, E>,
    ) -> Result<LaunchPage<'_>, E> {
        let mut page = LaunchPage::new(&self.check, self.subject(), self.summary(), self.facts());
        let mut drawn = vec![&self.featured];
        for finding in page.drawable() {
            let tried = &self.shown_by[finding];
            drawn.extend((!drawn.contains(&tried)).then_some(tried));
        }
        for tried in drawn {
            let Some(program) = program(tried.position, tried.part.as_ref())? else {
                return Ok(page);
            };
            page.draw(&program, tried.instructions, |finding| self.shown_by[finding] == *tried);
        }
        self.featured
            .share()
            .into_iter()
            .for_each(|share| page.preface(format!("Only {share} are drawn.")));
        if !self.featured.is_of_host {
            page.preface(self.which_launch());
        }
        if self.is_between_cores {
            page.preface(BETWEEN_CORES.to_owned());
        }
        let cited = page.cited_lines();
        // A page knows a line by its number alone, so a number that two files share is left bare.
        let labels = self.check.with_severities().flat_map(|(_, found)| &found.scene.labels);
        let mut files_of = BTreeMap::<_, BTreeSet<_>>::new();
        for (place, _) in labels {
            files_of.entry(place.line).or_default().insert(place.file.as_str());
        }
        let is_only_in = |file: &str, line| match files_of.get(&line) {
            Some(files) => files.iter().eq([&file]),
            None => file == self.file,
        };
        for (file, _) in &sources.files {
            let lines = sources.lines(file, |line| cited.contains(&line) && is_only_in(file, line));
            page.sources.extend(
                lines
                    .into_iter()
                    .map(|(line, text)| (line.to_string(), text.trim_start().to_owned())),
            );
        }
        Ok(page)
    }

    fn which_launch(&self) -> String {
        let flags = &self.featured.flags;
        let which = match self.check.verdict {
            _ if self.launches == 1 => return format!("The launch is `{flags}`."),
            Safety::Faulty => "the first that is faulty",
            Safety::Undecided => "the first that is undecided",
            _ => "the longest",
        };
        format!("Of {} launches, {which} is drawn here: `{flags}`.", count(self.launches as u64))
    }
}
