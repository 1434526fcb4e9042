//! Checks, runs, compares and rewrites modules of HIVM, the IR of Huawei's Ascend compiler.
//!
//! This one stores a buffer without waiting for its load:
//!
//! ```
//! use tileproof::hivm::{Launch, Module};
//! use tileproof::kernel::{CheckOptions, FindingKind};
//!
//! let text = "
//!   !gm = memref<64xf32, #hivm.address_space<gm>>
//!   !ub = memref<64xf32, #hivm.address_space<ub>>
//!   func.func @copy(%x: !gm, %y: !gm) {
//!     %at = arith.constant 0 : i64
//!     %tile = hivm.hir.pointer_cast(%at) : !ub
//!     hivm.hir.load ins(%x : !gm) outs(%tile : !ub)
//!     hivm.hir.store ins(%tile : !ub) outs(%y : !gm)
//!     return
//!   }";
//! let report = Module::parse("copy.mlir", text)?.check(&Launch::default(), &CheckOptions::default())?;
//! let race = &report.check.findings[0];
//! assert_eq!((race.kind, &race.lines[..]), (FindingKind::Race, &[7, 8][..]));
//! # Ok::<(), tileproof::InputError>(())
//! ```
//!
//! A Triton kernel goes through the vendor's [`Compiler`] first:
//!
//! ```no_run
//! # use tileproof::hivm::{Compiler, Launch};
//! let text = std::fs::read("kernel.ttadapter.mlir")?;
//! let module = Compiler::default().compile("kernel", text)?;
//! let launch = Launch::default().blocks(2).arg("arg6", "0..3");
//! println!("{}", module.check(&launch, &Default::default())?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod compile;
mod equiv;
mod launch;
mod opt;
mod page;
mod report;
mod run;
mod verify;

use tileproof_hivm::eval::Kernel;
use tileproof_hivm::{Source, ir};

pub(crate) use self::check::check_launch;
pub use self::compile::Compiler;
pub use self::equiv::Equivalence;
pub use self::launch::Launch;
pub use self::opt::{Pipeline, Rewritten};
pub use self::report::ModuleReport;
pub use self::run::ModuleRun;
use crate::refusal::refuse;
use crate::{DType, InputError};

/// A parsed module, with its text.
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    source: Source,
    ir: ir::Module,
}

impl Module {
    /// Reads MLIR text in custom or generic form, or the last dump in a compiler's log. `name` stands
    /// for it in messages.
    ///
    /// # Errors
    /// With the line, the column and the cause, if it is not one valid module.
    pub fn parse(name: &str, text: impl AsRef<[u8]>) -> Result<Self, InputError> {
        let located = |error| refuse(format!("{name}:{error}"));
        let source = Source::decode(text.as_ref()).map_err(located)?;
        let ir = tileproof_hivm::parse(text).or_else(|error| {
            let log = source.text();
            let dump = compile::last_dump(log).ok_or(error)?;
            tileproof_hivm::parse("\n".repeat(log[..dump.start].lines().count()) + &log[dump])
        });
        Ok(Self { name: name.to_owned(), ir: ir.map_err(located)?, source })
    }

    /// The text that the lines of a finding refer to.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// The module in MLIR's generic form.
    pub fn generic_text(&self) -> String {
        self.ir.print(tileproof_hivm::Form::Generic)
    }

    /// The type in which an argument's contents are read and saved.
    #[doc(hidden)]
    pub fn dtype(&self, launch: &Launch, argument: &str) -> Result<Option<DType>, InputError> {
        let kernel = self.kernel(launch)?;
        Ok(kernel.parameters[kernel.position(argument).map_err(|cause| self.blame(cause))?].dtype())
    }

    fn kernel(&self, launch: &Launch) -> Result<Kernel<'_>, InputError> {
        Kernel::find(&self.ir, launch.kernel.as_deref()).map_err(|cause| self.blame(cause))
    }

    fn blame(&self, cause: String) -> InputError {
        refuse(format!("{}: {cause}", self.name))
    }
}
