//! The HTML report, laid out by a real browser.
//!
//! `TILEPROOF_BROWSER` names a Chromium and makes these tests compulsory.

use std::process::Command;

use serde_json::{Value, json};
use tileproof::f16;

use crate::cli::{Folder, LAYER};
use crate::pages_cli::{HOSTILE, MIXED, with_module};
use crate::support::{Layer, announce_skip, held_by, normal, scan, tensor};

/// The report forbids scripts, so a second page frames it and measures it from outside.
const PROBE: &str = include_str!("probe.html");

fn browser() -> Option<String> {
    let runs = |name: &&str| {
        Command::new(name).arg("--version").output().is_ok_and(|o| o.status.success())
    };
    let found =
        || ["chromium", "chromium-browser", "google-chrome"].into_iter().find(runs).map(Into::into);
    let browser = std::env::var("TILEPROOF_BROWSER").ok().or_else(found);
    if browser.is_none() {
        announce_skip("browser test: no Chromium on PATH, and TILEPROOF_BROWSER is not set");
    }
    browser
}

fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n")
}

fn lay_out(browser: &str, folder: &Folder) -> Value {
    lay_out_at(browser, folder, 1000)
}

fn lay_out_at(browser: &str, folder: &Folder, width: u32) -> Value {
    let page = folder.read("report.html");
    assert!(page.len() < 2_000_000, "{} bytes", page.len());
    let literal = json!(page).to_string().replace('<', "\\u003c");
    let probe = folder.0.path().join("probe.html");
    std::fs::write(
        &probe,
        PROBE.replace("FRAME_WIDTH", &width.to_string()).replace("REPORT_LITERAL", &literal),
    )
    .unwrap();

    let output = Command::new(browser)
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.0.path().join("profile").display()))
        .arg("--dump-dom")
        .arg(format!("file://{}", probe.display()))
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let findings = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let (findings, _) =
        findings.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let findings: Value = findings.parse().unwrap();
    assert_eq!(findings["foreign"], 0, "scripts, images or links: {findings}");
    assert_eq!(findings["overflows"], false, "{findings}");
    assert_eq!([&findings["clashes"], &findings["clipped"]], [&json!([]); 2], "{findings}");
    assert!(findings["smallest_text"].as_u64() >= Some(10), "{findings}");
    findings
}

#[test]
fn a_passing_page_shows_its_charts_and_no_violation() {
    let Some(browser) = browser() else { return };
    let folder = Folder::with_layer(&Layer::new());
    assert_eq!(
        folder.run(&format!("audit gmm {LAYER} --actual y.bin:f16 --html report.html")).status,
        0
    );
    let findings = lay_out(&browser, &folder);
    assert_eq!(findings["verdict"], "PASS");
    let sections =
        ["assumptions", "profiles", "map", "histogram", "worst", "other-checks", "provenance"];
    assert_eq!(findings["sections"], json!(sections));
    assert_eq!(
        (&findings["bounds"], &findings["dots"], &findings["rings"]),
        (&json!(2), &json!([]), &json!([]))
    );
}

#[test]
fn one_bad_element_in_two_million_is_drawn_where_it_lies() {
    let Some(browser) = browser() else { return };
    let (folder, x) = (Folder::new(), held_by::<f32>(normal(2_000_000, 4)));
    let noise = normal(x.len(), 5);
    let mut y: Vec<_> = scan(&x)
        .iter()
        .zip(noise)
        .zip(0..)
        .map(|((y, e), k)| y + e * 1e-9 * f64::from(k.min(5000)))
        .collect();
    y[1_500_000] += 1e-3;
    let hostile = "<img src=x onerror=alert(1)>&amp;.npy";
    folder.save("x.npy", &tensor::<f32>(&[x.len()], &x));
    folder.save(hostile, &tensor::<f32>(&[x.len()], &y));
    assert_eq!(
        folder
            .run(&format!("audit lcse --input x.npy --actual '{hostile}' --html report.html"))
            .status,
        1
    );

    let findings = lay_out(&browser, &folder);
    assert_eq!(findings["verdict"], "FAIL");
    assert_eq!(findings["files"], json!(["x.npy", hostile]));
    assert_eq!(findings["dots"], json!([{ "visible": true, "across": 75 }]));
    assert_eq!(findings["rings"], json!([{ "shade": "shade4", "down": 74 }]));
}

#[test]
fn the_noisiest_page_stays_small() {
    let (folder, x) = (Folder::new(), vec![0.0; 1 << 20]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut error = || 2.0_f64.powi(random.i32(-14..8));
    let y: Vec<_> = (0..x.len()).map(|i| ((i % 256 + 1) as f64).ln() + error()).collect();
    for rows in [128, 4096] {
        folder.save("x.npy", &tensor::<f16>(&[rows, 256], &x[..rows * 256]));
        folder.save("y.npy", &tensor::<f16>(&[rows, 256], &y[..rows * 256]));
        assert_eq!(
            folder.run("audit lcse --input x.npy --actual y.npy --html report.html").status,
            1
        );
        assert!(folder.read("report.html").len() < 1_000_000);
    }
}

#[test]
fn a_race_has_an_arrow_between_its_two_marks_in_a_wide_window_and_a_narrow_one() {
    let Some(browser) = browser() else { return };
    let folder = with_module(HOSTILE, MIXED, "<PIPE_V>, <PIPE_MTE3>");
    assert_eq!(folder.run(&format!("check hivm '{HOSTILE}' --html report.html")).status, 1);
    let wide = lay_out_at(&browser, &folder, 1200);
    assert_eq!((&wide["verdict"], &wide["files"]), (&json!("FAULTY"), &json!([HOSTILE])));
    let marks = json!([
        { "title": "A: vector core 0.0, mte2 pipe, #1", "lane": "mte2" },
        { "title": "B: vector core 0.0, mte3 pipe, #5", "lane": "mte3" },
    ]);
    assert_eq!((&wide["marks"], &wide["arrows"]), (&marks, &json!([["A", "B"]])));
    assert_eq!(lay_out_at(&browser, &folder, 380)["arrows"], wide["arrows"]);
}

#[test]
fn a_deadlock_has_an_arrow_to_its_wait_from_the_set_that_is_missing() {
    let Some(browser) = browser() else { return };
    let folder = with_module("k.mlir", MIXED, "sync_block_set");
    assert_eq!(folder.run("check hivm k.mlir --html report.html").status, 1);
    let findings = lay_out(&browser, &folder);
    assert_eq!(findings["marks"][0]["lane"], "scalar");
    assert_eq!(findings["arrows"], json!([["B", "A"]]));
}

#[test]
fn a_run_shows_its_check_its_pictures_and_its_audit() {
    let Some(browser) = browser() else { return };
    let folder = Folder::with_layer(&Layer::new());
    let run = folder.run(&format!("run gmm {LAYER} --act silu --out y.npy --html report.html"));
    assert_eq!(run.status, 0);
    let findings = lay_out(&browser, &folder);
    assert_eq!((&findings["verdict"], &findings["marks"]), (&json!("PASS"), &json!([])));
    for section in ["timeline", "plan", "cores", "check-assumptions", "profiles", "map"] {
        assert!(findings["sections"].as_array().unwrap().contains(&json!(section)), "{findings}");
    }
    lay_out_at(&browser, &folder, 380);
}
