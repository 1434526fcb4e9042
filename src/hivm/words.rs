//! What a comparison of two modules found, as sentences.

use tileproof_hivm::eval::{Data, Failure, Gap, Spread};
use tileproof_report::Words;

/// How a module goes wrong.
pub fn failure(failure: &Failure, words: Words) -> String {
    match failure {
        Failure::Stopped(stopped) => words.stopped(stopped),
        Failure::Flaw(site, flaw) => format!("{site}: {}.", Words::flaw(flaw)),
        Failure::OtherResults => "It returns results of other types or sizes.".to_owned(),
    }
}

/// What was not covered. `has_seed` says that the caller can choose other seeded data.
pub fn gap(gap: &Gap, words: Words, has_seed: bool) -> String {
    let data = words.setting("data");
    match gap {
        Gap::PartOfLaunch(part) => words.part_of_launch(*part),
        Gap::TooLong => "Its blocks are too long to compute; try a smaller launch.".to_owned(),
        Gap::OtherArguments => "The two do not take the same arguments.".to_owned(),
        Gap::NoSource(clause) => format!("{clause}."),
        Gap::NothingComparable => {
            "No element that the source writes is a number that can be compared.".to_owned()
        }
        Gap::NothingWritten => "Neither module writes a number.".to_owned(),
        Gap::Stops(side, why) => {
            format!("The {} module stops. {}", side.name(), failure(why, words))
        }
        Gap::OneWay(side, line) => format!(
            "The branch at line {line} of the {} module depends on data, and went only one way. Supply {data} for \
             each way.",
            side.name()
        ),
        Gap::Unknown(obstacle) => words.met_by_front_end(None, obstacle),
        Gap::Rounding { output, index, gap } => {
            let advice = match has_seed {
                true => format!("try another {}, or supply {data}", words.setting("seed")),
                false => format!("supply other {data}"),
            };
            format!(
                "Element {index} of {output} differs by {gap:e}. Rounding alone can move it that far, so this data \
                 shows nothing; {advice}."
            )
        }
        Gap::Undefined { side, output, index, cause } => format!(
            "The {} module leaves element {index} of {output} undefined, from {}. The elements that both define agree.",
            side.name(),
            Words::cause(cause)
        ),
    }
}

/// A noun phrase.
pub fn data(data: Data) -> String {
    let spread = |spread| match spread {
        Spread::Small => "small",
        Spread::Positive => "small, positive",
        Spread::Wide => "wide",
        Spread::Vast => "very large and very small",
        Spread::Landmarks => "the kernel's own constants as",
        Spread::Special(_) => "special",
    };
    match data {
        Data::Given => "the data that was given".to_owned(),
        Data::Floats(floats) => format!("seeded data, with {} floats", spread(floats)),
        Data::Integers(integers) => format!("seeded data, with {} integers", spread(integers)),
    }
}
