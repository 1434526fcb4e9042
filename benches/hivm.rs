//! Times reading and checking each real dump, beside the vendor's `bishengir-opt` reading it alone.
//!
//! The peer needs `TILEPROOF_BISHENGIR`. Both are timed as whole commands, and each time is the
//! least of five runs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

fn seconds(command: &mut Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let once = |_| {
        let start = Instant::now();
        assert!(matches!(command.status().unwrap().code(), Some(0 | 1)), "{command:?}");
        start.elapsed().as_secs_f64()
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

fn rows(table: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(table).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

/// Every dump, with its row of launch settings. A mutant has its base's.
fn dumps(root: &Path) -> Vec<(PathBuf, Vec<String>)> {
    let (corpus, mut all) = (rows(&root.join("corpus/launch.tsv")), Vec::new());
    for table in ["corpus/launch.tsv", "miscompiles/expected.tsv", "mutants/expected.tsv"] {
        for row in rows(&root.join(table)) {
            let base = corpus.iter().find(|base| base[0] == row[1]).unwrap_or(&row);
            all.push((root.join(table).with_file_name(&row[0]), base.clone()));
        }
    }
    all
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/hivm/dumps");
    let peer = std::env::var_os("TILEPROOF_BISHENGIR").map(|f| Path::new(&f).join("bishengir-opt"));
    let (mut times, mut ratios) = (Vec::new(), Vec::new());
    for (file, row) in dumps(&root) {
        let mut check = Command::new(env!("CARGO_BIN_EXE_tileproof"));
        check.args(["check", "hivm", "--blocks", &row[2]]).arg(&file);
        for (flag, cell) in ["--arg", "--bytes", "--data"].into_iter().zip(&row[3..]) {
            check.args(cell.split(' ').filter(|pair| *pair != "-").flat_map(|pair| [flag, pair]));
        }
        let time = seconds(&mut check);
        times.push(1000.0 * time);
        ratios.extend(peer.iter().map(|peer| time / seconds(Command::new(peer).arg(&file))));
    }
    for (name, mut values) in [("check hivm, ms", times), ("as a ratio to bishengir-opt", ratios)] {
        values.sort_by(f64::total_cmp);
        if let Some(most) = values.last() {
            let (count, median) = (values.len(), values[values.len() / 2]);
            println!("{name}: median {median:.2}, largest {most:.2}, over {count} launches");
        }
    }
}
