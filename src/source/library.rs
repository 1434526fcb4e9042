//! Source whose functions are called one at a time.

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

use tileproof_native::{Buffer, Event, Host, Purpose, Returned, Shape, Value};

use super::argument::Buffers;
use super::{
    Argument, BuildOptions, Files, Judge, Number, SourceError, SourceOptions, SourceReport,
    TaskType,
};

/// Built source. Its global variables and what it has allocated last from call to call, unless a call is stopped.
pub struct Library {
    files: Files,
    /// `None` before the first call, and after one that was stopped.
    host: Option<Host>,
    paths: Vec<PathBuf>,
    options: BuildOptions,
    /// The same files again, for each instance of a template kernel that they do not use themselves.
    instances: HashMap<String, Self>,
}

/// What one call did.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct Called {
    /// The check of all its launches.
    pub report: SourceReport,
    /// It reached its end, and its buffers were read back. Otherwise the report says what stopped it.
    pub has_returned: bool,
    /// What it returned, if that is a number or a pointer.
    pub result: Option<Number>,
}

impl Library {
    /// Compiles BANG C, Ascend C and C++ files, as far as they have changed. A function that none of them defines matters only
    /// if it is reached.
    ///
    /// # Errors
    /// If there is no compiler, or the files do not compile.
    pub fn build(files: &[impl AsRef<Path>], options: &BuildOptions) -> Result<Self, SourceError> {
        Ok(Self {
            files: Files::build(files, options, Purpose::Library)?,
            host: None,
            paths: files.iter().map(|file| file.as_ref().to_owned()).collect(),
            options: options.clone(),
            instances: HashMap::new(),
        })
    }

    /// Calls a host function, and checks every launch that it makes.
    ///
    /// # Errors
    /// If there is no such function, or the arguments do not suit it.
    pub fn call<'a>(
        &mut self,
        function: &str,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &SourceOptions,
    ) -> Result<Called, SourceError> {
        self.call_and_read_back(function, None, arguments, options)
    }

    /// Launches a kernel with no host code, and checks the launch. A template is named as in `scale<float>`.
    /// In Ascend C, an instance that the files do not use is built now, with global variables of its own.
    /// With no task type, that follows from the grid on an MLU, and from the kernel on Ascend.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub fn launch<'a>(
        &mut self,
        kernel: &str,
        grid: [u32; 3],
        task_type: impl Into<Option<TaskType>>,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &SourceOptions,
    ) -> Result<Called, SourceError> {
        let shape = Shape { grid, task_type: task_type.into(), tiling_key: options.tiling_key };
        self.call_and_read_back(kernel, Some(shape), arguments, options)
    }

    fn call_and_read_back<'a>(
        &mut self,
        name: &str,
        shape: Option<Shape>,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &SourceOptions,
    ) -> Result<Called, SourceError> {
        let mut buffers = Buffers::new();
        let values: Vec<_> =
            arguments.into_iter().map(|argument| argument.into_value(&mut buffers)).collect();
        let (buffers, backs): (_, Vec<_>) = buffers.into_iter().unzip();
        let (report, returned) = self.call_with_buffers(name, shape, &values, buffers, options)?;
        let Some(Returned { result, buffers }) = returned else {
            return Ok(Called { report, has_returned: false, result: None });
        };
        for (back, bytes) in backs.into_iter().zip(buffers) {
            back.into_iter().for_each(|back| back.copy_from_slice(&bytes));
        }
        Ok(Called { report, has_returned: true, result })
    }

    /// Either of the two, with values that may share buffers.
    #[doc(hidden)]
    pub fn call_with_buffers(
        &mut self,
        name: &str,
        shape: Option<Shape>,
        values: &[Value],
        buffers: Vec<Buffer>,
        options: &SourceOptions,
    ) -> Result<(SourceReport, Option<Returned>), SourceError> {
        let is_built = self.options.instances.iter().any(|instance| instance == name);
        if shape.is_some() && !is_built && self.files.built.lacks_instance(name) {
            return self.instance(name)?.call_with_buffers(name, shape, values, buffers, options);
        }
        let mut judge = Judge::new(&self.files, &options.check);
        let tell = &mut |event: Event| judge.take(event);
        if !self.host.as_ref().is_some_and(Host::is_own) {
            self.host = Host::open_library(self.files.built.clone(), options.output, tell)?;
        }
        self.host.iter_mut().for_each(|host| host.primitives = options.primitives);
        let returned = Host::call(&mut self.host, name, shape, values, buffers, tell)?;
        Ok((judge.of_call(name), returned))
    }

    fn instance(&mut self, name: &str) -> Result<&mut Self, SourceError> {
        Ok(match self.instances.entry(name.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let mut options = self.options.clone();
                options.instances = vec![name.to_owned()];
                place.insert(Self::build(&self.paths, &options)?)
            }
        })
    }
}
