use std::fs;

use tempfile::TempDir;
use tileproof_check::FindingKind;

use super::*;

fn repository_with(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join(".git")).unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn race(lines: &[(&str, u32)]) -> Alert {
    let cited = lines.iter().map(|&(file, line)| Cited::new(file, line, "writes")).collect();
    Alert { cited, ..Subject::new("k", "k.py", 1).error(Rule::Finding(FindingKind::Race), "races") }
}

fn results(alerts: &[Alert], folder: &Path) -> Value {
    log(alerts, folder).parse::<Value>().unwrap()["runs"][0]["results"].take()
}

fn artifact(location: &Value) -> &Value {
    &location["physicalLocation"]["artifactLocation"]
}

#[test]
fn a_uri_is_encoded_and_starts_at_the_root() {
    let root = repository_with(&[("a:b/é #1%[x].mlu", ""), ("build/log", "")]);
    let found = results(&[race(&[("../a:b/./é #1%[x].mlu", 3)])], &root.path().join("build"));
    let expected = json!({ "uri": "a%3Ab/%C3%A9%20%231%25%5Bx%5D.mlu", "uriBaseId": "%SRCROOT%" });
    assert_eq!(artifact(&found[0]["locations"][0]), &expected);
}

#[test]
fn a_finding_in_a_library_is_shown_at_the_users_call() {
    let outside = repository_with(&[("lib.h", "")]);
    let header = outside.path().canonicalize().unwrap().join("lib.h").display().to_string();
    let installed = ".venv/site-packages/lib.py";
    let root = repository_with(&[(installed, ""), ("call.py", ""), ("k.py", "")]);
    let called = race(&[(&header, 1), (installed, 2), ("call.py", 3)]);
    let found = results(&[called, race(&[(installed, 2)])], root.path());
    assert_eq!(artifact(&found[0]["locations"][0])["uri"], "call.py");
    let related = &found[0]["relatedLocations"];
    assert_eq!(artifact(&related[0]), &json!({ "uri": format!("file://{header}") }));
    assert_eq!(artifact(&related[1])["uri"], installed);
    assert_eq!(artifact(&found[1]["locations"][0])["uri"], "k.py");
}

#[test]
fn text_makes_no_link_and_no_placeholder() {
    let mut alert = race(&[("k.py", 1), ("[k](1).py", 2)]);
    alert.message = r"{0} [click](https://example.org) \]".to_owned();
    alert.waiver = Some("{1}".to_owned());
    let found = results(&[alert], repository_with(&[]).path());
    let expected = concat!(
        r"Waived ({{1}}): {{0}} \[click\](https://example.org) \\\]",
        "\n",
        r"See [\[k\](1).py:2: writes](1).",
    );
    assert_eq!(found[0]["message"]["text"], expected);
    assert_eq!(found[0]["suppressions"][0]["justification"], "{1}");
}

#[test]
fn a_fingerprint_follows_its_lines_and_no_two_are_equal() {
    let of = |text, lines: &[u32]| {
        let alerts: Vec<_> = lines.iter().map(|&line| race(&[("k.py", line)])).collect();
        let found = results(&alerts, repository_with(&[("k.py", text)]).path());
        let all = found.as_array().unwrap().iter();
        all.map(|result| result["partialFingerprints"].clone()).collect::<Vec<_>>()
    };
    let before = of("f(x)\ng(x)\nf(x)", &[1, 2, 3]);
    assert_eq!(before, of("# new\n  f( x )\ng(x)\n\nf(x)", &[2, 3, 5]));
    assert_eq!(before[1..2], of("g(x)", &[1]));
    assert_ne!(before[0], before[1]);
    assert_ne!(before[0], before[2]);
}
