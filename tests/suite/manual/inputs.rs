//! Makes the files that a command reads. A file's flag decides its contents, so any name will do.

use std::fs;
use std::path::Path;

use tileproof::Tensor;

use super::links::is_path;
use super::pages::{FILES, ROOT};
use crate::cli::Folder;
use crate::support::{Layer, normal, tensor};

/// The flags of `audit` that take a value, and that `reference` lacks.
const DEMANDS: [&str; 7] =
    ["--actual", "--require", "--max-ulp", "--compute", "--exp-ulp", "--log-ulp", "--html"];

pub fn join(words: &[&str]) -> String {
    shlex::try_join(words.iter().copied()).unwrap()
}

pub fn supply(folder: &Folder, words: &[&str]) -> Result<(), String> {
    let layer = Layer::new();
    for (before, &word) in [""].iter().chain(words).zip(words) {
        let operand: Tensor = match *before {
            "--input" if words[0] != "plan" => tensor::<f32>(&[3, 4, 50], &normal(600, 1)),
            "--x" => layer.x.clone(),
            "--weight" => layer.weight.clone(),
            "--group-list" => layer.counts.clone(),
            "--scale" => layer.scale.clone(),
            "--pertoken-scale" => layer.pertoken_scale.clone(),
            "--bias" if words[0] != "cases" => layer.bias.clone(),
            "--data" if word.ends_with(".npy") => {
                let file = word.split_once('=').map_or(word, |(_, file)| file);
                folder.save(file, &tensor::<f32>(&[4096], &normal(4096, 2)));
                continue;
            }
            "-o" | "--dump" | "--output" => continue,
            _ => {
                supply_text(folder, word);
                continue;
            }
        };
        folder.save(word, &operand);
    }
    supply_actual(folder, words)
}

/// Copies a file of the checkout, which may be named without its folder. Any other module is one
/// with the arguments of a compiled kernel: `arg3` is its input, `arg4` its output, `arg5` its trips.
fn supply_text(folder: &Folder, word: &str) {
    let to = folder.0.path().join(word);
    let is_module = word.ends_with(".mlir");
    if to.exists() || !is_module && !is_path(word) {
        return;
    }
    let contents = match FILES.iter().find(|file| Path::new(file).ends_with(word)) {
        Some(file) => fs::read(ROOT.join(file)).unwrap(),
        None if is_path(word) => return,
        None => include_str!("../../../fuzz/kit/src/properties/hivm/running_sum.mlir")
            .replace("@running_sum(", "@running_sum(%ffts: i64, %locks: !gm, %workspace: !gm, ")
            .into(),
    };
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::write(&to, contents).unwrap();
    // A source file may include the headers beside it.
    let is_beside = |file: &&String| {
        file.ends_with(".h") && Path::new(file).parent() == Path::new(word).parent()
    };
    for header in FILES.iter().filter(is_beside) {
        fs::copy(ROOT.join(header), folder.0.path().join(header)).unwrap();
    }
}

/// An audit gets the reference as the kernel's output.
fn supply_actual(folder: &Folder, words: &[&str]) -> Result<(), String> {
    let Some(at) = words.iter().position(|&word| word == "--actual") else { return Ok(()) };
    let is_demand = |at: usize| DEMANDS.contains(&words[at]) || DEMANDS.contains(&words[at - 1]);
    let operands: Vec<_> =
        (1..words.len()).filter(|&at| !is_demand(at)).map(|at| words[at]).collect();
    let run = folder.run(&format!("reference {} --out {}", join(&operands), words[at + 1]));
    if run.status == 0 { Ok(()) } else { Err(format!("no output can be made: {}", run.stderr)) }
}
