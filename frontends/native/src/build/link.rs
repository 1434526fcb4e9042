//! Links the objects. A function that none defines gets an address at which nothing is mapped, so a call of it
//! faults, and the address names it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Job;
use super::clang::Log;
use crate::image::{Image, MISSING, MISSING_APART};
use crate::{Chip, SourceError};

impl Job<'_> {
    pub(super) fn link(&self, objects: &[PathBuf]) -> Result<PathBuf, SourceError> {
        let names: Vec<_> =
            objects.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        self.cache.entry(&names, |program| {
            self.cache.remove_stale();
            let linked = self.try_link(objects, &BTreeSet::new(), program).or_else(|log| {
                let missing = log
                    .names_after("undefined reference to `")
                    .chain(log.names_after("undefined symbol: "));
                self.try_link(objects, &missing.collect(), program)
            });
            linked.map_err(|log| log.into_error("the files do not link".to_owned(), None))
        })
    }

    fn try_link(
        &self,
        objects: &[PathBuf],
        missing: &BTreeSet<&str>,
        program: &Path,
    ) -> Result<(), Log> {
        let addresses = MISSING.step_by(MISSING_APART);
        let definitions =
            missing.iter().zip(addresses).map(|(name, at)| format!("-Wl,--defsym={name}={at:#x}"));
        let linked = self.clang.run(|clang| {
            clang.args(["-no-pie", "-pthread", "-Wl,--wrap=main"]).args(definitions);
            // Names are read from the first try's messages, and the user reads the second's.
            clang.args(missing.is_empty().then_some("-Wl,--no-demangle"));
            clang.arg("-T").arg(self.support.join("runtime/chip.ld"));
            clang.args(objects).arg("-ldl").arg("-o").arg(program)
        });
        linked.map(drop)
    }
}

/// A program must have all of its own functions.
pub fn check_whole(image: &Image, chip: &Chip, first: &Path) -> Result<(), SourceError> {
    let missing: Vec<_> = image
        .missing()
        .filter(|name| chip.declaration_of_unmodelled(name).is_none())
        .take(8)
        .collect();
    let cause = if !image.has_main {
        "there is no `main`; add the file that has it, or call the kernel from Python with `tileproof.build`".to_owned()
    } else if !missing.is_empty() {
        format!("no file defines `{}`; add the files that do", missing.join("`, `"))
    } else {
        return Ok(());
    };
    Err(SourceError::Usage(format!("{}: {cause}", first.display())))
}
