//! The instructions of compiled kernels, for the oracles.

use std::fs;
use std::path::Path;

use tileproof_device::program::Program;
use tileproof_hivm::eval::{self, Kernel, Launch, Number};

/// What some blocks of the one kernel in a module dispatch.
///
/// # Panics
/// If it is no kernel that takes these scalars.
pub fn lowered(text: &str, blocks: usize, scalars: Vec<(String, Number)>) -> Program {
    let module = tileproof_hivm::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let kernel = Kernel::find(&module, None).expect("the module has one kernel");
    let launch = Launch { blocks: Some(blocks), scalars, ..Launch::default() };
    eval::lower(&launch.bind(&kernel).expect("the launch suits the kernel")).program
}

/// The first block of each kernel that the vendor's compiler made for our tests, with the name of its file.
///
/// # Panics
/// If the files are not as they are in the repository.
pub fn corpus() -> Vec<(String, Program)> {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/hivm/dumps/corpus");
    let read = |name: &str| fs::read_to_string(folder.join(name)).expect(name);
    let scalar = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        Some((name.to_owned(), Number::Int(value.parse().ok()?)))
    };
    let launch = |row: &str| {
        let [name, _kind, _blocks, scalars, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a short row: {row}")
        };
        let scalars = scalars.split(' ').map(|pair| scalar(pair).expect(pair)).collect();
        (name.to_owned(), lowered(&read(name), 1, scalars))
    };
    read("launch.tsv").lines().skip(1).map(launch).collect()
}
