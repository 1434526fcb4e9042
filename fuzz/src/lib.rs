//! The one place where a fuzz target learns of the fault switch.

use std::process::exit;
use std::sync::LazyLock;

use tileproof_kit::properties::{Fault, Kernels};

/// The sound kernels, unless `TILEPROOF_FAULT` names a fault. If it is `list`, the process prints
/// each fault's name and source, and exits.
pub fn kernels() -> Kernels {
    static KERNELS: LazyLock<Kernels> = LazyLock::new(|| {
        let Ok(name) = std::env::var("TILEPROOF_FAULT") else { return Kernels::SOUND };
        if name == "list" {
            Fault::ALL.iter().for_each(|fault| println!("{fault}\t{}", fault.source()));
            exit(0);
        }
        let fault = Fault::ALL.iter().find(|fault| fault.name() == name);
        Kernels::with(*fault.unwrap_or_else(|| {
            eprintln!("there is no fault {name:?}; TILEPROOF_FAULT=list names them all");
            exit(2)
        }))
    });
    *KERNELS
}
