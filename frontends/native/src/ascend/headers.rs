//! The headers and functions of CANN that we have no file or meaning for.

use std::path::{Component, Path};

/// Each header of ours, with how the paths start that it stands for. The first match counts.
const UMBRELLAS: [(&str, &[&str]); 3] = [
    ("acl/acl.h", &["acl/"]),
    ("tiling/tiling_api.h", &["tiling/"]),
    ("kernel_operator.h", &["kernel_", "lib/", "basic_api/", "adv_api/"]),
];

/// The text of a header that the user's code includes, if CANN or its build would have one of that name.
pub fn stand_in_for(name: &str) -> Option<String> {
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    if let Some(kernel) = name.strip_prefix("aclrtlaunch_").and_then(|rest| rest.strip_suffix(".h"))
    {
        return Some(format!("#pragma once\n#include <acl/acl.h>\nTILEPROOF_LAUNCHER({kernel})\n"));
    }
    let stands_for = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let (umbrella, _) = UMBRELLAS.iter().find(|(_, starts)| stands_for(starts))?;
    Some(format!("#include <{umbrella}>\n"))
}

/// The type that a host function with this name returns, after its header, if the name is one of CANN's.
pub fn result_of(name: &str) -> Option<(&'static str, &'static str)> {
    name.starts_with("acl").then_some(("acl/acl.h", "::tileproof::Anything"))
}
