//! Obstacles, assumptions and the scope of a verdict, as sentences in the words of the caller.

use std::fmt;

use tileproof_check::{Assumption, Obstacle, Wording};
use tileproof_device::machine::Poisoned;
use tileproof_device::program::{
    self, Cause, Flaw, FlawKind, Halt, Limit, Missing, PartOfLaunch, PoisonKind, Site, overrun,
};
use tileproof_device::session::Stopped;

/// What a verdict covers.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// How many launches.
    pub launches: usize,
    /// On which data.
    pub data: Data,
}

/// The data that a verdict holds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// No buffer was given contents.
    Any,
    /// Some were.
    Supplied,
    /// The user's own code ran on it, and may branch on any value.
    OfRun,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let launches = if self.launches > 1 { "these launches" } else { "this launch" };
        let data = match self.data {
            Data::Any => "any data",
            Data::Supplied => "the data supplied, with any in the other buffers",
            Data::OfRun => "the data of this run",
        };
        write!(
            f,
            "The verdict covers {launches} of a model of the device, under every timing and for {data}. Nothing ran \
             on an accelerator."
        )
    }
}

/// Makes sentences for one caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct Words(pub Wording);

impl Words {
    /// The name of a setting, such as `--blocks`.
    pub fn setting(self, name: &str) -> String {
        match self.0 {
            Wording::Flags => format!("--{name}"),
            Wording::Keywords => format!("`{name}`"),
        }
    }

    /// How to give an argument a value, by a flag or else a keyword.
    fn assignment(
        self,
        [flag, keyword]: [&str; 2],
        name: &str,
        [value, object]: [&str; 2],
    ) -> String {
        match self.0 {
            Wording::Flags => format!("--{flag} {name}={value}"),
            Wording::Keywords => format!("{keyword}={{\"{name}\": {object}}}"),
        }
    }

    fn bytes(self, name: &str) -> String {
        self.assignment(["bytes"; 2], name, ["N"; 2])
    }

    fn missing(self, missing: &Missing) -> String {
        match missing {
            Missing::Scalar(name) => self.assignment(["arg", "args"], name, ["VALUE"; 2]),
            Missing::Contents(name) => self.assignment(["data"; 2], name, ["FILE", "ARRAY"]),
            Missing::Data => self.setting("data"),
        }
    }

    /// A noun phrase for what a value comes from.
    pub fn cause(cause: &Cause) -> String {
        match cause {
            Cause::Overflow => "an overflow".to_owned(),
            Cause::Doubt => "an operation that may be lowered in several ways".to_owned(),
            Cause::ReadOutside => "a read outside its buffer".to_owned(),
            Cause::ProductPadding => "the padding of a product".to_owned(),
            Cause::L1Fill => "a fill of L1 with 8 or 32 bits that are not zero".to_owned(),
            Cause::RacingRead => "a read that is in a race".to_owned(),
            Cause::NoResult => "an operation with no result, such as a division by zero".to_owned(),
            Cause::Temporary => "a temporary buffer".to_owned(),
            Cause::Register => "a register".to_owned(),
            Cause::Workspace => "the workspace".to_owned(),
            Cause::Unwritten(name) => format!("`{name}`"),
            Cause::Overrun(name) => format!("the memory past `{name}`"),
            Cause::Padding(routine, site) => {
                format!("what the `{routine}` at {site} writes beside its result")
            }
            Cause::Hang => "a launch that has gone wrong".to_owned(),
            Cause::Other => "another buffer".to_owned(),
            Cause::Missing(_) => "a value that was not given".to_owned(),
            Cause::Opaque(routine) => format!("`{routine}`, whose values are not modelled"),
        }
    }

    /// A clause for what is wrong with an operand.
    pub fn flaw(Flaw { kind, name, size, reach, .. }: &Flaw) -> String {
        if let FlawKind::Misaligned(consequence) = kind {
            return format!(
                "its view of `{name}` is not aligned to 32 bytes, so the library {consequence}"
            );
        }
        if let FlawKind::Unaligned(bytes) = kind {
            return format!("its operand in `{name}` is not aligned to {bytes} bytes");
        }
        if *kind == FlawKind::Empty {
            return format!(
                "it is given no elements of `{name}`, which no builtin is stated to accept"
            );
        }
        match size {
            Some(size) => overrun(name, reach, *size),
            None => format!("it reaches bytes {reach:?} of `{name}`"),
        }
    }

    /// A clause for why a core cannot go on.
    pub fn halt(halt: &Halt) -> String {
        match halt {
            Halt::Illegal(clause)
            | Halt::Crash(clause)
            | Halt::Stray(clause)
            | Halt::Misuse(clause) => clause.clone(),
            Halt::Hang => "it waits for something that never comes".to_owned(),
            Halt::Endless => {
                "this loop never ends: it comes back to a state that it was in".to_owned()
            }
            Halt::Obstacle(obstacle) => Self::default().met_by_front_end(None, obstacle),
        }
    }

    /// Why a launch did not reach its end.
    pub fn stopped(self, Stopped { site, halt }: &Stopped) -> String {
        match halt {
            Halt::Obstacle(obstacle) => self.met_by_front_end(*site, obstacle),
            Halt::Illegal(_)
            | Halt::Endless
            | Halt::Crash(_)
            | Halt::Stray(_)
            | Halt::Misuse(_) => at(*site, &format!("{}.", Self::halt(halt))),
            Halt::Hang => {
                at(*site, "the launch hangs, waiting for a flag or a lock that never comes.")
            }
        }
    }

    /// What a front end does not know, perhaps at a site.
    pub fn met_by_front_end(self, site: Option<Site>, obstacle: &program::Obstacle) -> String {
        use program::Obstacle::*;
        let sentence = match obstacle {
            Unmodelled(what) => format!("{what} is not modelled, so what follows it is not known."),
            Needs { what, cause: Cause::Missing(missing) } => {
                format!("{what} depends on a value that was not given; add {}.", self.missing(missing))
            }
            Needs { what, cause } if cause.poison().is_none() => format!("{what} depends on {}.", Self::cause(cause)),
            Needs { what, cause } => format!("{what} depends on undefined contents of {}.", Self::cause(cause)),
            Unsized(name) => format!("It takes all of {name}; add {}.", self.bytes(name)),
            Unplanned(op) => format!(
                "{op} shows that memory is not yet planned, so there is no timing to check. Dump the final stage, or \
                 give Triton's output to {}.",
                self.setting("compile")
            ),
            Unplaced(name) => format!("The compiler gave `{name}` no address, so what it overlaps is not known."),
            PartialUnitFlag => "This fixpipe takes other parts of L0C than the product wrote. Each part has its own \
                unit flag, which is not modelled."
                .to_owned(),
            Escaped => "A value that was being followed reaches an output or an address.".to_owned(),
            Limit(limit) => return self::limit(site, *limit),
            NoData(name) => {
                let missing = self.missing(&Missing::Contents(name.clone()));
                format!("The launch reads {name}, which has no data; add {missing}.")
            }
            MissingIntegers(names) => format!("These integer arguments have no value: {}.", names.join(", ")),
            PartOfLaunch(part) => self.part_of_launch(*part),
        };
        at(site, &sentence)
    }

    /// Why the blocks that were run may be only a part of a launch.
    pub fn part_of_launch(self, part: PartOfLaunch) -> String {
        let [blocks, grid] = ["blocks", "grid"].map(|name| self.setting(name));
        match part {
            PartOfLaunch::NoCount { takes_grid } => {
                let settings = if takes_grid { format!("{grid} or {blocks}") } else { blocks };
                format!(
                    "The kernel reads its place among the blocks, and their number was not given. Say how many there \
                     are with {settings}."
                )
            }
            PartOfLaunch::NoShape => format!(
                "The kernel reads its place along y or z, and all blocks were laid along one axis. Give the shape \
                 with {grid}."
            ),
            PartOfLaunch::Fewer { run, whole } => {
                format!(
                    "Only {run} of the grid's {whole} blocks were run. Leave out {blocks} to take them all."
                )
            }
        }
    }

    /// What a check did not cover.
    pub fn obstacle(self, obstacle: &Obstacle) -> String {
        match obstacle {
            Obstacle::FrontEnd(site, obstacle) => self.met_by_front_end(*site, obstacle),
            Obstacle::InSource(place, obstacle) => format!("{place}: {}", self.met_by_front_end(None, obstacle)),
            Obstacle::BesideLaunch(sentences) => sentences.clone(),
            Obstacle::Unmodelled(site, what) => {
                format!("{site}: {what} is not modelled, so what follows it was not checked.")
            }
            Obstacle::TooLong(most) => format!("The launch has over {most} instructions."),
            Obstacle::TooManyAccesses => "The blocks touch too many separate pieces of memory to compare them.".to_owned(),
            Obstacle::Unranked { core, flag, pair: [first, second] } => format!(
                "{core} has a {} of {flag} on its {} pipe ({}) and one on its {} pipe ({}) in no fixed order, so \
                 which wait takes which set depends on timing. Order the two, or give each a flag.",
                first.op, first.pipe, first.site, second.pipe, second.site
            ),
            Obstacle::UnsteadyLoop => "A loop emits other instructions each time that it is read.".to_owned(),
            Obstacle::UnpublishedStore(site, pipe) => format!(
                "{site}: the {pipe} pipe uses bytes that the scalar pipe stored, with no event or sync between them. \
                 Whether it sees that store is not documented."
            ),
            Obstacle::ScalarCache(name) => {
                format!("The scalar pipe reaches `{name}` through a cache that is not coherent, and not modelled.")
            }
            Obstacle::TangledDestination => "An instruction's destination is too tangled to test for repeats.".to_owned(),
            Obstacle::TooManyTwins => "Too many stores by two cores to the same bytes to compare.".to_owned(),
            Obstacle::TwinsNotCompared => {
                "Two cores store to the same bytes, and their values were not compared.".to_owned()
            }
            Obstacle::TooManySharedPieces => "Buffers that share addresses are used in too many pieces.".to_owned(),
            Obstacle::TooManyWrittenPieces(name) => format!("`{name}` is written in too many pieces to find a gap."),
            Obstacle::PoisonNotTraced => "The program reads memory that it has not written. Whether that reaches an \
                output was not traced, since the launch is too large or has another fault; check a smaller one, or \
                fill the padding."
                .to_owned(),
            Obstacle::Poison(poisoned) => poison(poisoned),
            Obstacle::AllowedFault => {
                "A fault that is allowed kept a part of the launch from being checked.".to_owned()
            }
        }
    }

    /// What a verdict rests on.
    pub fn assumption(self, assumption: &Assumption) -> String {
        match assumption {
            Assumption::FrontEnd(assumption) => self.made_by_front_end(assumption),
            Assumption::Allowed(kind) => {
                format!("`{kind}` is allowed, so it is shown as a warning.")
            }
            Assumption::Device(_, sentence) => (*sentence).to_owned(),
            Assumption::KeepsBothSets => {
                "A one-bit flag that is set twice keeps both sets.".to_owned()
            }
            Assumption::TwinStores => {
                "Two cores may store equal values to the same bytes at once.".to_owned()
            }
        }
    }

    /// What a front end took for granted.
    pub fn made_by_front_end(self, assumption: &program::Assumption) -> String {
        use program::Assumption::*;
        match assumption {
            Size { name, bytes, .. } => format!(
                "The size of {name} is not known. It is taken to have the {bytes} bytes that are used; add {} to \
                 check that.",
                self.bytes(name)
            ),
            Zeroed(name) => format!("{name} has no data, and starts as zeros."),
            LineOfBlocks(blocks) => {
                format!("The grid is taken to be {blocks} × 1 × 1. Set {} for another shape.", self.setting("grid"))
            }
            SmallGrid(size) => format!(
                "The grid's arguments make {size} blocks, but {} says otherwise, and is followed.",
                self.setting("blocks")
            ),
            Sampled { some, all } => format!(
                "Values were compared on {some} of the {all} blocks: the first and the last of those that run the \
                 same ops on operands of the same sizes."
            ),
            OneBlock => format!("The launch has one block. Set {} for more.", self.setting("blocks")),
            SeparateArguments => {
                format!("No two buffer arguments overlap, but for those that {} joins.", self.setting("alias"))
            }
            Library(names) => format!(
                "These routines of the library do what its manual says, as one instruction each: {}.",
                Vec::from_iter(names.iter().copied()).join(", ")
            ),
            AutoSync { pipes: [from, to], lines: [earlier, later] } => format!(
                "The compiler's auto-sync makes the {to} pipe wait for the {from} pipe where they share bytes, as \
                 between {earlier} and {later}."
            ),
            Contract(sentence) => (*sentence).to_owned(),
            BetweenCores => "Only GM and the flags between cores are covered. Each core's own accesses are taken to \
                be ordered where they conflict, and its buffers to fit."
                .to_owned(),
            ComparedWithSource => "The compiled values are held against the source's by a test, on the data that was \
                given and seeded data for the rest."
                .to_owned(),
            NotCompared => "`miscompile` is allowed, and the values could not be compared.".to_owned(),
            NoNumberToCompare => "On this data the source writes no number, so no value was compared.".to_owned(),
        }
    }
}

fn at(site: Option<Site>, sentence: &str) -> String {
    site.map_or(sentence.to_owned(), |site| format!("{site}: {sentence}"))
}

/// A budget is not blamed on the place where it runs out.
fn limit(site: Option<Site>, limit: Limit) -> String {
    let over = |most, what| {
        format!("The launch has over {most} {what}, which is the limit; try a smaller one.")
    };
    let in_block = |most, what| {
        format!(
            "A block of the launch has over {most} {what}, which is the limit; try a smaller one."
        )
    };
    match limit {
        Limit::Ops(most) => in_block(most, "ops"),
        Limit::Instructions(most) => over(most, "instructions and buffers"),
        Limit::Elements(most) => in_block(most, "elements to compute"),
        Limit::Bytes(most) => over(most, "bytes of contents"),
        Limit::Cores(most) => format!(
            "The blocks of this launch wait for one another, or share bytes in a way that is allowed. They must be \
             checked together, and at most {most} cores are; try a smaller launch."
        ),
        Limit::Tasks(most) => over(most, "tasks"),
        Limit::Saved(most) => {
            format!("A buffer that is saved has over {most} bytes, which is the limit.")
        }
        Limit::Operand(most) => at(
            site,
            &format!(
                "contents are computed only for operands of up to {most} elements, in the first 4 GiB of a buffer."
            ),
        ),
    }
}

/// Poison that is not shown to do harm.
fn poison(Poisoned { name, cause, kind, .. }: &Poisoned) -> String {
    let source = Words::cause(cause);
    match kind {
        PoisonKind::Unstated => format!(
            "`{name}` depends on {source}. No source says what the device leaves there, and even times zero a NaN \
             would spoil it. Select those elements away, or allow `uninitialised`."
        ),
        PoisonKind::Overwritten => format!(
            "Some elements are overwritten by {source}. Whether they reach `{name}` depends on the data at a select."
        ),
        PoisonKind::Uninitialised | PoisonKind::Outside => {
            format!(
                "Whether uninitialised contents of {source} reach `{name}` depends on the data at a select."
            )
        }
    }
}
