//! Compiles one file of a program for Ascend.
//!
//! The vendor's compiler reads a kernel twice, for the vector core and for the cube core. So does this, if the
//! user's code can tell them apart. The second object keeps all of its symbols to itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::clang::Log;
use super::compile::{Unit, option, refusal};
use super::{Job, Language, Source, operator};
use crate::{SourceError, ascend, rewrite};

const OF_BOTH_CORES: [&str; 1] = ["-includetileproof/compiler.h"];
const OF_VECTOR_CORE: [&str; 2] = ["-D__DAV_C220_VEC__", "-D__DAV_VEC__"];
const OF_CUBE_CORE: [&str; 2] = ["-D__DAV_C220_CUBE__", "-D__DAV_CUBE__"];
/// Among stand-ins, the folder of those that are not another operator's.
const OWN: &str = "tileproof-own";

impl Job<'_> {
    pub(super) fn compile_ascend(&self, file: &Source) -> Result<Unit, SourceError> {
        let has_kernels = file.language == Language::AscendC;
        let for_core = |macros: [&str; 2], more: &[OsString]| {
            let mut options = self.headers("ascend").to_vec();
            let of_kernels = OF_BOTH_CORES.into_iter().chain(macros).filter(|_| has_kernels);
            options.extend(of_kernels.map(OsString::from));
            options.extend_from_slice(more);
            if has_kernels {
                return Ok(rewrite::ascend(&self.preprocess_kernels(file, options)?));
            }
            Ok(rewrite::ascend(&self.preprocess_with_stand_ins(file.path, &mut options)?))
        };
        let for_vector = |more: &[OsString]| for_core(OF_VECTOR_CORE, more);
        let for_cube = |more: &[OsString]| for_core(OF_CUBE_CORE, more);
        let (text, of_cube) =
            rayon::join(|| for_vector(&[]), || has_kernels.then(|| for_cube(&[])));
        let text = text?;
        let is_ours = |path: &[u8]| self.cache.has(Path::new(&*String::from_utf8_lossy(path)));
        let of_cube =
            of_cube.transpose()?.filter(|other| rewrite::tells_cores_apart(&text, other, is_ours));
        let (object, twin) = rayon::join(
            || self.object_of(file.path, &text, &for_vector),
            || {
                of_cube
                    .as_ref()
                    .map(|text| self.made_private(&self.object_of(file.path, text, &for_cube)?))
            },
        );
        let objects = [Some(object?), twin.transpose()?].into_iter().flatten().collect();
        Ok(Unit::new(self, objects, &[text, of_cube.unwrap_or_default()].concat()))
    }

    /// With what an operator's build would add.
    fn preprocess_kernels(
        &self,
        file: &Source,
        mut options: Vec<OsString>,
    ) -> Result<Vec<u8>, SourceError> {
        options.extend(operator::options_for(file, self.options));
        let mut text = self.preprocess_with_stand_ins(file.path, &mut options)?;
        if operator::may_test_unknown_types(&text, self.options) {
            self.refuse_unknown_types(file.path, &options)?;
        }
        if let Some(header) = operator::tilings_for(file, &text, &self.hosts, self.options) {
            let name = PathBuf::from("tilings.h");
            let folder = self.cache.folder(&[(name.clone(), header)])?;
            options.push(option("-include", &folder.join(name)));
            text = self.preprocess_with_stand_ins(file.path, &mut options)?;
        }
        let instances = operator::instances_in(&text, self.options);
        Ok([text, instances.into_bytes()].concat())
    }

    /// `#if` takes an unknown name for 0, which is `DT_FLOAT`. With no type given, that would choose one silently.
    fn refuse_unknown_types(&self, file: &Path, options: &[OsString]) -> Result<(), SourceError> {
        let strict = [options, &["-Werror=undef".into(), "-ferror-limit=0".into()]].concat();
        let Err(log) = self.preprocess(file, &strict) else { return Ok(()) };
        let lines: Vec<_> = log.0.lines().filter(|line| line.contains("'ORIG_DTYPE_")).collect();
        if lines.is_empty() { Ok(()) } else { Err(refusal(file, Log(lines.join("\n")))) }
    }

    /// CANN has hundreds of headers, and its build generates more. Each that is missed stands for one of ours, or for
    /// one of another operator's. The folder of those is added to the options.
    fn preprocess_with_stand_ins(
        &self,
        file: &Path,
        options: &mut Vec<OsString>,
    ) -> Result<Vec<u8>, SourceError> {
        loop {
            let log = match self.preprocess(file, options) {
                Err(log) if log.0.contains("file not found") => log,
                outcome => return outcome.map_err(|log| refusal(file, log)),
            };
            let listing = [&options[..], &["-M".into(), "-MG".into(), "-o-".into()]].concat();
            let listed = self.preprocess(file, &listing).map_err(|log| refusal(file, log))?;
            let listed = String::from_utf8_lossy(&listed);
            let stand_in = |name: &str| match name.strip_prefix("../") {
                Some(name) => Some((name.into(), operator::stand_in_for_neighbour(file, name)?)),
                None => Some((Path::new(OWN).join(name), ascend::stand_in_for(name)?)),
            };
            let missing = listed.split_whitespace().filter(|name| !Path::new(name).exists());
            let mut stand_ins: Vec<_> = missing.filter_map(stand_in).collect();
            // The folder must be there for a path to lead out of it.
            stand_ins.push((Path::new(OWN).join("empty"), String::new()));
            // With `-idirafter`, a neighbour's header would be the system's, and findings would not name its lines.
            let folder = option("-I", &self.cache.folder(&stand_ins)?.join(OWN));
            if options.contains(&folder) {
                return Err(refusal(file, log));
            }
            options.push(folder);
        }
    }

    /// Its global variables are never constructed, since they are the host's.
    fn made_private(&self, object: &Path) -> Result<PathBuf, SourceError> {
        self.cache.entry(&[b"private", object.as_os_str().as_encoded_bytes()], |private| {
            let mut objcopy = Command::new("objcopy");
            objcopy.args(["--wildcard", "--localize-symbol=*", "-R.group", "-R*.init_array*"]);
            let log = match objcopy.arg(object).arg(private).output() {
                Ok(output) if output.status.success() => return Ok(()),
                Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
                Err(cause) => format!("{cause}\nIt comes with `apt install binutils`."),
            };
            Err(SourceError::Refused {
                what: "objcopy cannot make the cube core's code".to_owned(),
                log,
            })
        })
    }
}
