//! `--html` on `check` and `run`.

use tileproof::Tensor;

use crate::cli::Folder;
use crate::pictures::{between, section, titles, verdict};

const SUM: &str = include_str!("../../fuzz/kit/src/properties/hivm/running_sum.mlir");
pub const MIXED: &str = include_str!("../../fuzz/kit/src/properties/hivm/matmul_exp.mlir");
pub const HOSTILE: &str = "<img src=x onerror=alert(1)>&amp;.mlir";

/// Lines that hold `dropped` are left empty, so the others keep their numbers.
pub fn with_module(name: &str, text: &str, dropped: &str) -> Folder {
    let lines: Vec<_> =
        text.lines().map(|line| if line.contains(dropped) { "" } else { line }).collect();
    let folder = Folder::new();
    folder.write(name, lines.join("\n"));
    folder
}

/// The page, which must have the verdict that is printed.
#[track_caller]
fn page(folder: &Folder, command: &str, status: i32) -> String {
    let run = folder.run(&format!("{command} --html page.html"));
    assert_eq!((run.status, run.stderr.as_str()), (status, ""), "{}", run.stdout);
    let page = folder.read("page.html");
    assert_eq!(verdict(&page), run.stdout.split(':').next().unwrap());
    page
}

#[test]
fn our_kernels_are_drawn_in_modelled_time() {
    let folder = Folder::new();
    for (command, memory) in [
        ("check lcse --shape 3x500x4 --dim 1", "NRAM of core 0.0"),
        ("check lcse --shape 9000 --variant paper", "SRAM of cluster 0"),
        ("check gmm --k 64 --n 96 --groups 20,0,28 --act relu", "UB of vector core 0.0"),
    ] {
        let page = page(&folder, command, 0);
        assert!(section(&page, "timeline").contains("modelled time, µs"), "{command}");
        assert!(section(&page, "plan").contains(memory), "{command}");
    }
    assert!(page(&folder, "check lcse --shape 0x4", 0).contains("no instructions"));
}

#[test]
fn a_safe_launch_whose_output_fails_has_a_failing_page() {
    let folder = Folder::new();
    folder.save("x.npy", &Tensor::from(vec![0.0_f32, 200.0, 1.0]));
    let page = page(&folder, "run lcse --input x.npy --variant paper --out y.npy", 1);
    let parts = between(&page, "<header class=\"part ", "</h2>");
    assert_eq!(
        parts,
        ["fail\">\n<h2>Audit: <strong>FAIL</strong>", "pass\">\n<h2>Check: <strong>SAFE</strong>"]
    );
    assert!(page.contains("<header class=\"fail\">") && page.contains("id=\"timeline\""));
}

#[test]
fn a_sweep_draws_each_finding_on_the_launch_that_has_it() {
    // With one trip, nothing is loaded over a tile that is still in use.
    let folder = with_module(
        "k.mlir",
        &SUM.replace("%tile : !ub)\n", "%tile : !ub) // <b>\n"),
        "<PIPE_V>, <PIPE_MTE2>",
    );
    let json = folder.json("check hivm k.mlir --arg rows=0..3", 1);
    let page = page(&folder, "check hivm k.mlir --arg rows=0..3", 1);
    assert!(
        page.contains("the first that is faulty is drawn here: <code>--blocks 1 --arg rows=2<")
    );
    assert!(page.contains("modelled") && page.contains("µs"));
    for (n, found) in json["findings"].as_array().unwrap().iter().enumerate() {
        let (drawn, message) =
            (section(&page, &format!("finding-{}", n + 1)), found["message"].as_str().unwrap());
        let marks = titles(drawn, "mark");
        assert!(
            marks.len() == 2 && marks.iter().all(|mark| message.contains(&mark[3..])),
            "{marks:?}"
        );
        assert!(drawn.contains(found["launch"].as_str().unwrap()));
    }
    let sources = between(section(&page, "finding-1"), "<pre>", "</pre>");
    assert!(
        sources[1].starts_with("hivm.hir.load") && sources[1].ends_with("&lt;b&gt;"),
        "{sources:?}"
    );

    folder.write("k.mlir", SUM);
    let safe = self::page(&folder, "check hivm k.mlir --blocks 1 --arg rows=1,5,2", 0);
    assert!(safe.contains("the longest is drawn here: <code>--blocks 1 --arg rows=5<"));
    assert!(section(&self::page(&folder, "check hivm k.mlir", 3), "obstacles").contains("--arg"));
}

#[test]
fn a_race_between_two_of_many_cores_shows_those_two() {
    let folder = Folder::new();
    folder.write("k.mlir", SUM.replace("(s0 * 64)", "((s0 mod 299) * 64)"));
    let page = page(&folder, "check hivm k.mlir --blocks 300 --arg rows=1", 1);
    let cores = between(section(&page, "finding-1"), "class=\"heading\" x=\"-110.0\"", "</text>");
    assert!(cores.len() == 2 && cores[1].ends_with("vector core 299.0"), "{cores:?}");
    assert!(section(&page, "cores").contains("the mean of") && page.len() < 200_000);
}

#[test]
fn the_page_of_a_module_that_is_run_has_the_verdict_of_the_run() {
    let folder = Folder::new();
    folder.write("k.mlir", SUM);
    folder.save("x.npy", &Tensor::from(vec![1.0_f32; 128]));
    let ran = page(&folder, "run hivm k.mlir --blocks 1 --arg rows=2 --data x=x.npy", 0);
    assert!(ran.contains("id=\"plan\"") && section(&ran, "provenance").contains("<td>x.npy</td>"));
    // Its check is safe, but it has no data.
    let stopped = page(&folder, "run hivm k.mlir --arg rows=2", 3);
    assert!(section(&stopped, "obstacles").contains("has no data"));

    folder.write("early.mlir", include_str!("../../examples/grouped_matmul.mlir"));
    let early = page(&folder, "run hivm early.mlir", 3);
    assert!(early.contains("not checked") && !early.contains("id=\"timeline\""));
    assert!(page(&folder, "check hivm early.mlir", 3).contains("not yet planned"));
}

#[test]
fn a_page_replaces_no_input_and_no_other_output() {
    let folder = Folder::new();
    folder.write("k.mlir", SUM);
    folder.save("x.npy", &Tensor::from(vec![1.0_f32; 128]));
    let (hivm, gmm) =
        ("hivm k.mlir --arg rows=2 --data x=x.npy", "gmm --k 64 --n 96 --groups 20 --act relu");
    for (command, phrase) in [
        (format!("check {hivm} --html ./k.mlir"), "an input"),
        (format!("check {hivm} --html x.npy"), "an input"),
        (format!("check {hivm} --compile --dump out --html out"), "--dump"),
        (format!("run {hivm} --save y=y.npy --html y.npy"), "--save"),
        (format!("check {gmm} --trace out --html ./out"), "--trace"),
        ("check lcse --shape 8 --trace out --html out".to_owned(), "--trace"),
        ("run lcse --input x.npy --out y.npy --html x.npy".to_owned(), "--input"),
        ("run lcse --input x.npy --out y.npy --html y.npy".to_owned(), "--out"),
    ] {
        folder.assert_refused(&command, &["--html", phrase, "choose another file"]);
    }
    folder.assert_refused("check lcse --shape 8 --html none/page.html", &["none/page.html"]);
    assert_eq!((folder.read("k.mlir"), folder.load("x.npy").len()), (SUM.to_owned(), 128));
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2);
}
