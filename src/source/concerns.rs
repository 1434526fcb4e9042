//! The findings and obstacles of an Ascend C launch that its front end sees, and the checker cannot.

use tileproof_check::{CheckOptions, FindingKind, Obstacle};
use tileproof_device::program::{Layout, Site};
use tileproof_native::Concern;
use tileproof_report::{Checked, Finding};

const WRITE_BACK: &str = "each core writes the whole line of 64 bytes back, so one store may be lost. Give each core \
    its own lines, or store through `DataCopyPad`";

pub(super) fn add(
    checked: &mut Checked,
    concerns: &[Concern],
    layout: &Layout,
    options: &CheckOptions,
) {
    let deed = |site: Site, deed: &str| (layout.place(site), deed.to_owned());
    for concern in concerns {
        let (finding, is_mild) = match concern {
            Concern::Trespass { buffer, victim: None, write, .. } => {
                let headline = format!("it writes past the end of `{buffer}`");
                let harmless = "in this launch, no other buffer has those bytes".to_owned();
                let deeds = [deed(*write, "writes there")];
                (Finding::at(FindingKind::Bounds, &headline, &deeds, &[harmless]), true)
            }
            Concern::Trespass { buffer, victim: Some(victim), write, read } => {
                let is_read = |other: &Concern| matches!(other, Concern::Trespass { write: same, read: Some(_), .. } if same == write);
                if read.is_none() && concerns.iter().any(is_read) {
                    continue;
                }
                let headline = match buffer == victim {
                    true => {
                        format!("it writes past the end of one buffer of `{buffer}`, into the next")
                    }
                    false => format!("it writes past the end of `{buffer}`, into `{victim}`"),
                };
                let mut deeds = vec![deed(*write, "writes there")];
                deeds.extend(
                    read.map(|read| deed(read, &format!("reads those bytes of `{victim}`"))),
                );
                let harmless =
                    format!("in this launch, nothing reads those bytes through `{victim}`");
                let notes = Vec::from_iter(read.is_none().then_some(harmless));
                (Finding::at(FindingKind::Bounds, &headline, &deeds, &notes), read.is_none())
            }
            Concern::SharedLine { buffer, stores } => {
                let headline =
                    format!("scalar code of two cores stores to one cache line of `{buffer}`");
                let deeds =
                    [deed(stores[0], "stores on one core"), deed(stores[1], "stores on another")];
                (Finding::at(FindingKind::Race, &headline, &deeds, &[WRITE_BACK.to_owned()]), false)
            }
            Concern::CutShort { copy } => {
                let headline = "`DataCopy` copies whole blocks of 32 bytes, and leaves out the rest of this count";
                let advice = "`DataCopyPad` copies any number of bytes".to_owned();
                let deeds = [deed(*copy, "copies too little")];
                (Finding::at(FindingKind::Alignment, headline, &deeds, &[advice]), true)
            }
            Concern::SetTwice { sets } => {
                let deeds = [deed(sets[0], "sets it"), deed(sets[1], "sets it again")];
                let headline =
                    "an event is set twice with no wait between, which the manual leaves undefined";
                (Finding::at(FindingKind::FlagReuse, headline, &deeds, &[]), true)
            }
            Concern::Incoherent { buffer, lines } => {
                let [earlier, later] = lines.map(|site| layout.spell(site));
                let obstacle = Obstacle::BesideLaunch(format!(
                    "{earlier} and {later} use one cache line of `{buffer}`, and the scalar unit's cache is not \
                     coherent. Call `DataCacheCleanAndInvalid` after a scalar store, and before a scalar load."
                ));
                checked.met_at.push((obstacle.clone(), layout.place(lines[1])));
                checked.obstacles.push(obstacle);
                continue;
            }
        };
        checked.add(finding, is_mild, options);
    }
}
