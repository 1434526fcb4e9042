//! The pass's options, as the vendor spells them.

/// How to plan. The default plans local memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub(super) plans_workspace: bool,
    pub(super) reuses_workspace: bool,
    pub(super) restricts_in_place: bool,
}

impl Options {
    /// The names that [`Options::set`] takes.
    pub const NAMES: &[&str] = &[
        "mem-plan-mode",
        "enable-global-workspace-reuse",
        "restrict-inplace-as-isa",
        "enable-memory-display",
    ];

    /// Sets one option. A bare flag has the value `true`.
    ///
    /// # Errors
    /// If there is no such option, or it cannot have this value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let flag = || match value {
            "true" | "True" | "TRUE" | "1" => Ok(true),
            "false" | "False" | "FALSE" | "0" => Ok(false),
            _ => Err(format!("{name} is true or false, not {value:?}")),
        };
        match (name, value) {
            ("mem-plan-mode", "local-mem-plan") => self.plans_workspace = false,
            ("mem-plan-mode", "global-work-space-plan") => self.plans_workspace = true,
            ("mem-plan-mode", _) => {
                let choices = "local-mem-plan or global-work-space-plan";
                return Err(format!("{name} is {choices}, not {value:?}"));
            }
            ("enable-global-workspace-reuse", _) => self.reuses_workspace = flag()?,
            ("restrict-inplace-as-isa", _) => self.restricts_in_place = flag()?,
            // It has no effect on the module, and the plans are always returned.
            ("enable-memory-display", _) => _ = flag()?,
            _ => return Err(format!("{name:?} is not one of {}", Self::NAMES.join(", "))),
        }
        Ok(())
    }
}
