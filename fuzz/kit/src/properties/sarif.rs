//! What holds for the SARIF of any check.

use serde_json::Value;
use tileproof::kernel::{CheckReport, Safety};

/// The log has an error exactly if the verdict is not safe, loses nothing, and keeps the text of
/// each message. Each result has a rule, a line and a fingerprint of its own.
pub(super) fn assert_logged(report: &CheckReport) {
    let log: Value = report.to_sarif().parse().unwrap();
    let run = &log["runs"][0];
    let results = run["results"].as_array().unwrap();
    let has_error = results.iter().any(|result| result["level"] == "error");
    assert_eq!(has_error, report.verdict != Safety::Safe, "{report}");

    let findings = report.findings.iter().chain(&report.warnings);
    let findings = findings.map(|finding| (finding.kind.name(), &finding.message));
    let obstacles = report.obstacles.iter().map(|obstacle| ("undecided", obstacle));
    let expected: Vec<_> = findings.chain(obstacles).collect();
    assert_eq!(results.len(), expected.len(), "{report}");
    for (position, (result, (rule, message))) in results.iter().zip(expected).enumerate() {
        let index = result["ruleIndex"].as_u64().unwrap() as usize;
        assert_eq!([&result["ruleId"], &run["tool"]["driver"]["rules"][index]["id"]], [rule; 2]);
        let (shown, links) = as_shown(result["message"]["text"].as_str().unwrap());
        assert!(shown.contains(message), "{shown}\n{message}");
        let related = result["relatedLocations"].as_array().unwrap();
        assert_eq!(links, related.len(), "{result}");
        for location in related.iter().chain([&result["locations"][0]]) {
            let physical = &location["physicalLocation"];
            assert!(physical["region"]["startLine"].as_u64() >= Some(1), "{result}");
            let uri = physical["artifactLocation"]["uri"].as_str().unwrap();
            let is_legal = |c: char| c.is_ascii_alphanumeric() || "/-._~%".contains(c);
            let path = uri.trim_start_matches("file://");
            assert!(!path.is_empty() && path.chars().all(is_legal), "{uri}");
        }
        let is_twin = |other: &Value| other["partialFingerprints"] == result["partialFingerprints"];
        assert!(!results[..position].iter().any(is_twin), "{result}");
    }
}

/// A message as a viewer reads it, and how many links it has.
fn as_shown(text: &str) -> (String, usize) {
    let mut shown = String::new();
    let mut links = 0;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => shown.extend(characters.next()),
            '{' | '}' => {
                assert_eq!(characters.next(), Some(character), "a placeholder in {text}");
                shown.push(character);
            }
            '[' => links += 1,
            _ => shown.push(character),
        }
    }
    (shown, links)
}
