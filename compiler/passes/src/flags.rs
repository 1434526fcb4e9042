//! Reads passes as `bishengir-opt` takes them on its command line.

use crate::Pass;
use crate::plan;

/// All of them, from a kernel as the front end leaves it to its two halves.
const WHOLE: &str = "cv-pipeline";
const SHARE: &str = "share-moves";
const ENTRY: &str = "mix-entry";
const WORKSPACE_MODE: (&str, &str) = ("mem-plan-mode", "global-work-space-plan");

fn all() -> [Pass; 14] {
    [
        Pass::NormalizeMatmul,
        Pass::InlineFixpipe,
        Pass::TileBatchMatmul,
        Pass::InsertLoadStore { shares: false },
        Pass::ShareScalars,
        Pass::InsertWorkspace,
        Pass::BindWorkspace,
        Pass::InferCoreTypes,
        Pass::PlanMemory(plan::Options::default()),
        Pass::InjectBlockSync,
        Pass::StateWorkspaceSize,
        Pass::StateTaskType,
        Pass::SplitMixKernel { has_entry: false },
        Pass::Canonicalize,
    ]
}

/// Each word is a pass with its options, as in `-hivm-plan-memory=mem-plan-mode=local-mem-plan`, or a
/// `--pass-pipeline`, or an option alone, which goes to each pass that has it.
///
/// # Errors
/// With the word, and what would be accepted.
pub fn parse_flags<'w>(words: impl IntoIterator<Item = &'w str>) -> Result<Vec<Pass>, String> {
    let mut passes = Vec::new();
    let mut loose = Vec::new();
    for word in words {
        let (name, rest) = setting(word.trim_start_matches('-'));
        let outcome = match name {
            "pass-pipeline" => {
                pipeline(rest.unwrap_or_default()).map(|listed| passes.extend(listed))
            }
            _ if [SHARE, ENTRY].contains(&name) || plan::Options::NAMES.contains(&name) => {
                loose.push((word, name, rest));
                Ok(())
            }
            _ => named(name, rest.unwrap_or_default()).map(|named| passes.extend(named)),
        };
        outcome.map_err(|cause| format!("{word:?}: {cause}"))?;
    }
    for (word, name, value) in loose {
        set(&mut passes, name, value).map_err(|cause| format!("{word:?}: {cause}"))?;
    }
    Ok(passes)
}

fn setting(text: &str) -> (&str, Option<&str>) {
    text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)))
}

fn named(name: &str, options: &str) -> Result<Vec<Pass>, String> {
    let usual = match name {
        "hivm-cross-core-gss" => Pass::InjectBlockSync.name(),
        "canonicalize-ext" => Pass::Canonicalize.name(),
        "hivm-insert-workspace-for-mix-cv" => Pass::InsertWorkspace.name(),
        _ => name,
    };
    let mut passes: Vec<_> =
        all().into_iter().filter(|pass| name == WHOLE || pass.name() == usual).collect();
    if passes.is_empty() {
        let names = all().map(|pass| pass.name()).join(", ");
        return Err(format!(
            "there is no such pass or flag; the passes are {names}, and {WHOLE} runs them all"
        ));
    } else if name == WHOLE {
        set(&mut passes, SHARE, None)?;
        set(&mut passes, WORKSPACE_MODE.0, Some(WORKSPACE_MODE.1))?;
    }
    for option in options
        .trim_matches(['"', '\'', '{', '}'])
        .split([' ', ','])
        .filter(|option| !option.is_empty())
    {
        let (name, value) = setting(option);
        set(&mut passes, name, value)?;
    }
    Ok(passes)
}

/// Gives an option to each pass that has it.
fn set(passes: &mut [Pass], name: &str, value: Option<&str>) -> Result<(), String> {
    let value = value.unwrap_or("true");
    let mut is_taken = false;
    let switch = || match value {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(format!("{name} is true or false")),
    };
    for pass in passes {
        match (pass, name) {
            (Pass::InsertLoadStore { shares }, SHARE) => *shares = switch()?,
            (Pass::InsertLoadStore { .. }, "enable-legacy") if switch()? => {
                return Err(
                    "the legacy algorithm is not implemented; leave enable-legacy out".to_owned()
                );
            }
            (Pass::InsertLoadStore { .. }, "enable-legacy") => {}
            (Pass::SplitMixKernel { has_entry }, ENTRY) => *has_entry = switch()?,
            (Pass::PlanMemory(options), _) if plan::Options::NAMES.contains(&name) => {
                options.set(name, value)?
            }
            _ => continue,
        }
        is_taken = true;
    }
    if is_taken { Ok(()) } else { Err(format!("no pass that is named has an option {name:?}")) }
}

/// Such as `builtin.module(func.func(a,b{option=1}))`. Every pass finds its own functions, so the nesting
/// plays no part.
fn pipeline(text: &str) -> Result<Vec<Pass>, String> {
    let mut passes = Vec::new();
    let mut rest = text.trim_matches(['"', '\'']);
    while !rest.is_empty() {
        let (name, after) = rest.split_at(rest.find(['(', ')', ',', '{']).unwrap_or(rest.len()));
        let (options, later) = match after.strip_prefix('{') {
            Some(open) => open.split_once('}').ok_or("a `{` is not closed")?,
            None => ("", after.get(1..).unwrap_or_default()),
        };
        if !after.starts_with('(') && !name.trim().is_empty() {
            passes.extend(named(name.trim(), options)?);
        }
        rest = later;
    }
    Ok(passes)
}
