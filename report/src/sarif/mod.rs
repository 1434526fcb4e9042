//! Writes alerts as a log of SARIF 2.1.0, in the form that GitHub's code scanning reads.
//!
//! That form decides four things:
//! - Every result has a location, since one with none has the whole log refused.
//! - What is undecided is a result, and an error. A run that says it was unsuccessful is refused,
//!   and a notification is not shown on a pull request.
//! - A waived result is a note as well as suppressed, since suppressions are not read.
//! - The message links to each related location, since no other is shown.

mod alert;
mod repository;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::alert::{Alert, Cited, Level, Rule, Subject};
use self::repository::Repository;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// One log with one run. The alerts' files are named from `folder`.
pub fn log(alerts: &[Alert], folder: &Path) -> String {
    let named = alerts.iter().flat_map(|alert| alert.cited.iter().chain(&alert.homes));
    let repository = Repository::around(folder, named.map(|cited| cited.file.as_str()));
    let mut seen = BTreeMap::<String, u32>::new();
    let results = alerts.iter().map(|alert| {
        let fingerprint = fingerprint(alert, &repository);
        let count = seen.entry(fingerprint.clone()).or_default();
        *count += 1;
        result(alert, &format!("{fingerprint}:{count}"), &repository)
    });
    let driver = json!({
        "name": "tileproof",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": Rule::all().map(rule).collect::<Value>(),
    });
    let run = json!({ "tool": { "driver": driver }, "results": results.collect::<Value>() });
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn rule(rule: Rule) -> Value {
    let [title, sentences] = rule.meaning();
    json!({
        "id": rule.name(),
        "shortDescription": { "text": title },
        "fullDescription": { "text": sentences },
        "help": { "text": sentences },
        "defaultConfiguration": { "level": rule.usual_level() },
        "properties": { "tags": ["correctness"] },
    })
}

fn result(alert: &Alert, fingerprint: &str, repository: &Repository) -> Value {
    let candidates = || alert.cited.iter().chain(&alert.homes);
    let own = candidates().find(|cited| repository.file(&cited.file).is_own);
    let primary = own.or(candidates().next());
    let mut related = Vec::new();
    for cited in &alert.cited {
        if Some(cited) != primary && !related.contains(&cited) {
            related.push(cited);
        }
    }

    let mut text = escaped(&alert.message);
    if let Some(waiver) = &alert.waiver {
        text = format!("Waived ({}): {text}", escaped(waiver));
    }
    let mut related_locations = Vec::new();
    for (id, cited) in (1..).zip(related) {
        let Cited { file, line, label } = cited;
        let name = Path::new(file).file_name().unwrap_or_default().display();
        text += &format!("\nSee [{}]({id}).", escaped(&format!("{name}:{line}: {label}")));
        let mut location = location(cited, repository);
        location["id"] = id.into();
        related_locations.push(location);
    }
    let suppression = |waiver: &String| json!({ "kind": "external", "status": "accepted", "justification": waiver });
    json!({
        "ruleId": alert.rule.name(),
        "ruleIndex": Rule::all().position(|rule| rule == alert.rule),
        "level": if alert.waiver.is_some() { Level::Note } else { alert.level },
        "message": { "text": text },
        "locations": primary.iter().map(|cited| location(cited, repository)).collect::<Value>(),
        "relatedLocations": related_locations,
        "suppressions": alert.waiver.iter().map(suppression).collect::<Value>(),
        "partialFingerprints": { "tileproof/v1": fingerprint },
        "properties": { "subject": alert.subject },
    })
}

fn location(cited: &Cited, repository: &Repository) -> Value {
    let file = repository.file(&cited.file);
    let mut artifact = json!({ "uri": file.uri });
    if file.is_relative {
        artifact["uriBaseId"] = "%SRCROOT%".into();
    }
    // Debug information has line 0 for code that the compiler made up.
    let region = json!({ "startLine": cited.line.max(1) });
    json!({
        "physicalLocation": { "artifactLocation": artifact, "region": region },
        "message": { "text": escaped(&cited.label) },
    })
}

/// In a message, braces would make a placeholder and brackets a link (sections 3.11.5 and 3.11.6).
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '{' | '}' => escaped.push(character),
            '[' | ']' | '\\' => escaped.push('\\'),
            _ => {}
        }
        escaped.push(character);
    }
    escaped
}

/// It outlasts edits to other lines, another checkout and other sizes, so it has the text of the
/// lines and no number.
fn fingerprint(alert: &Alert, repository: &Repository) -> String {
    let mut parts = vec![alert.rule.name().to_owned(), alert.subject.clone()];
    for cited in &alert.cited {
        let file = repository.file(&cited.file);
        parts.extend(file.is_own.then(|| file.uri.clone()));
        parts.extend(file.line(cited.line));
    }
    if alert.cited.is_empty() {
        let home = alert.homes.first().map(|home| repository.file(&home.file));
        parts.extend(home.filter(|file| file.is_own).map(|file| file.uri.clone()));
    }
    let hash = Sha256::digest(parts.join("\n"));
    hash[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
