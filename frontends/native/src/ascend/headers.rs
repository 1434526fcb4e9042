//! The headers and functions of CANN that we have no file or meaning for.

use std::path::{Component, Path};

/// Each header of ours, with how the paths start that it stands for. The first match counts.
const UMBRELLAS: &[(&str, &[&str])] = &[
    (
        "tileproof/host/template_arguments.h",
        &[
            "ascendc/host_api/tiling/template_argument.h",
            "tiling/template_argument.h",
            "utils/tiling/template_argument.h",
        ],
    ),
    ("tiling/platform/platform_ascendc.h", &["platform/platform_ascendc.h", "platform_ascendc.h"]),
    (
        "tileproof/host/logging.h",
        &[
            "log/",
            "op_common/log/",
            "err/",
            "error/",
            "op_log.h",
            "toolchain/",
            "base/err_",
            "alog_pub.h",
            "dlog_pub.h",
        ],
    ),
    ("tileproof/host/arithmetic.h", &["op_kernel/math_util.h", "op_kernel/platform_util.h"]),
    ("tileproof/host/tiling_class.h", &["op_host/tiling_base_class.h"]),
    (
        "tileproof/host/utilities.h",
        &[
            "util/",
            "op_common/op_host/util/",
            "op_host/util/",
            "op_host/tiling_base_util.h",
            "op_common/atvoss/",
        ],
    ),
    ("tileproof/host/checked_strings.h", &["securec.h"]),
    ("register/op_def_registry.h", &["register/", "exe_graph/", "graph/", "platform/", "runtime/"]),
    ("acl/acl.h", &["acl/"]),
    ("tiling/tiling_api.h", &["tiling/"]),
    (
        "kernel_operator.h",
        &["kernel_", "lib/", "basic_api/", "adv_api/", "impl/dav_c220/", "hccl/"],
    ),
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
