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

mod blocks;
mod check;
mod compile;
mod equiv;
mod launch;
mod log;
mod miscompile;
mod opt;
mod page;
mod progress;
mod run;
mod sarif;
mod verify;
mod words;

use std::sync::Arc;

use tileproof_hivm::eval::{Kernel, SourceLines};
use tileproof_hivm::{Source, ir};
use tileproof_report::Sources;
pub use tileproof_report::SweepReport as ModuleReport;

use self::compile::Compilation;
pub use self::compile::Compiler;
pub use self::equiv::Equivalence;
pub use self::launch::Launch;
pub use self::opt::{Pipeline, Rewritten};
#[doc(hidden)]
pub use self::progress::Stage;
pub use self::run::ModuleRun;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub use self::{
    blocks::{Examined, examine_by_blocks, examine_together},
    check::describe,
};
use crate::refusal::refuse;
use crate::{DType, InputError};

/// A parsed module, with its text.
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    source: Source,
    ir: ir::Module,
    /// For a log: the modules of its other kernels.
    others: Vec<ir::Module>,
    /// What it was compiled from, if the [`Compiler`] made it.
    compilation: Option<Arc<Compilation>>,
    /// If it is there, findings are told in its terms.
    written: Option<Arc<Written>>,
}

/// The files that a user wrote, and that a module was compiled from.
#[derive(Debug)]
struct Written {
    lines: Arc<SourceLines>,
    /// Each name with its text, for those that can be read.
    files: Vec<(String, String)>,
}

impl Module {
    /// Reads MLIR text in custom or generic form, or the last dump of each kernel in a compiler's log.
    /// `name` stands for it in messages.
    ///
    /// # Errors
    /// With the line, the column and the cause, if it is not one valid module.
    pub fn parse(name: &str, text: impl AsRef<[u8]>) -> Result<Self, InputError> {
        let located = |error| refuse(format!("{name}:{error}"));
        let source = Source::decode(text.as_ref()).map_err(located)?;
        let error = match tileproof_hivm::parse(text) {
            Ok(ir) => return Ok(Self::new(name, source, ir)),
            Err(error) => error,
        };
        let modules = log::last_of_each_kernel(source.text());
        let refused = |refusal: log::Refusal| refuse(format!("{name}:{}", refusal.describe()));
        let mut modules = modules.map_err(refused)?.into_iter();
        let last = modules.next().ok_or_else(|| located(error))?;
        Ok(Self { others: modules.collect(), ..Self::new(name, source, last) })
    }

    fn new(name: &str, source: Source, ir: ir::Module) -> Self {
        Self {
            name: name.to_owned(),
            source,
            ir,
            others: Vec::new(),
            compilation: None,
            written: None,
        }
    }

    /// Makes findings name the lines that its ops say they came from. `file` has the kernel.
    #[doc(hidden)]
    #[must_use]
    pub fn in_terms_of(self, file: &str) -> Self {
        let lines = Arc::new(SourceLines::of(self.text()));
        let read = |name: &str| Some((name.to_owned(), std::fs::read_to_string(name).ok()?));
        let files = lines.files().into_iter().filter_map(read).collect();
        Self { name: file.to_owned(), written: Some(Arc::new(Written { lines, files })), ..self }
    }

    /// Whether the compiler gave up on it for want of memory. It is then still the compiler's input.
    #[doc(hidden)]
    pub fn has_overflowed(&self) -> bool {
        self.overflow().is_some()
    }

    fn overflow(&self) -> Option<&str> {
        self.compilation.as_ref()?.overflow.as_deref()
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
        let name = launch.kernel.as_deref();
        let found = |ir| Kernel::find(ir, name);
        let mut kernel = match name {
            _ if self.others.is_empty() => found(&self.ir).map_err(|cause| self.blame(cause))?,
            None => return Err(self.refuse_several("choose one with --kernel")),
            Some(name) => {
                let mut all = [&self.ir].into_iter().chain(&self.others);
                let missing = || self.refuse_several(&format!("none is {name:?}"));
                all.find_map(|ir| found(ir).ok()).ok_or_else(missing)?
            }
        };
        if self.compilation.as_ref().is_some_and(|compilation| compilation.is_blockified) {
            kernel.blockify();
        }
        kernel.file = self.name.as_str().into();
        kernel.source_lines = self.written.as_ref().map(|written| written.lines.clone());
        launch.host().prepare(&mut kernel).map_err(|cause| self.blame(cause))?;
        Ok(kernel)
    }

    fn sources(&self) -> Sources<'_> {
        let files = match &self.written {
            Some(written) => {
                written.files.iter().map(|(name, text)| (&name[..], &text[..])).collect()
            }
            None => vec![(&self.name[..], self.text())],
        };
        Sources { files, omitted: &["#hivm.address_space"] }
    }

    /// For a log of several kernels.
    fn refuse_several(&self, advice: &str) -> InputError {
        let names = self.others.iter().rev().chain([&self.ir]).flat_map(Kernel::entries);
        let names: Vec<_> = names.take(8).map(|name| format!("{name:?}")).collect();
        self.blame(format!("the log has several kernels ({}); {advice}", names.join(", ")))
    }

    fn blame(&self, cause: String) -> InputError {
        refuse(format!("{}: {cause}", self.name))
    }
}
