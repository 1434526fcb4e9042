//! Encodings, split files and the look of an error.

use tileproof_hivm::{Source, parse};

use crate::support::{FIXTURES, find, parsed, refusal};

#[test]
fn every_encoding_gives_the_same_module() {
    let text = FIXTURES[2].1;
    let (module, windows) = (parsed("control", text), text.replace('\n', "\r\n"));
    let marked = format!("\u{FEFF}{windows}");
    let utf16 = [u16::to_le_bytes, u16::to_be_bytes]
        .map(|order| marked.encode_utf16().flat_map(order).collect::<Vec<_>>());
    for bytes in [windows.as_bytes(), marked.as_bytes(), &utf16[0], &utf16[1]] {
        let decoded = parse(bytes).unwrap();
        assert_eq!(module.difference(&decoded), None);
        assert_eq!(find(&decoded, "cf.br").location(), find(&module, "cf.br").location());
    }
    for bytes in utf16 {
        assert!(refusal(&bytes[2..]).cause().contains("no byte-order mark; save it as UTF-8"));
    }
}

#[test]
fn sections_keep_their_titles_and_the_lines_of_the_file() {
    let text = "// RUN: nothing\n// -----\nmodule @a {}\n// ----------\n\
                // -----// IR Dump After CSE (cse) //----- //\nmodule @b {}\n\
                // -----\nbroken\n// -----\n";
    let source = Source::decode(text.as_bytes()).unwrap();
    let sections: Vec<_> = source.sections().collect();
    let titles: Vec<_> = sections.iter().map(|section| section.title()).collect();
    assert_eq!(titles, ["", "IR Dump After CSE (cse)", ""]);
    assert_eq!(sections[1].parse().unwrap().top().location().line, 6);
    assert_eq!(sections[2].parse().unwrap_err().location().line, 8);
    assert_eq!(refusal(text).cause(), "expected one module, but `// -----` lines separate 3");
    assert!(parse("// -----// IR Dump Before X (x) //----- //\nmodule {}").is_ok());
}

#[test]
fn an_error_shows_the_line_and_a_caret() {
    let error = refusal("module {\n\t\"é.op\"() : () -> f33\n}");
    let expected = "2:19: expected a type, found `f33`\n   \"é.op\"() : () -> f33\n";
    assert_eq!(error.to_string(), format!("{expected}{}^", " ".repeat(20)));

    let long = refusal(format!("module attributes {{a = [{0}?{0}", "1, ".repeat(500))).to_string();
    let [_, line, caret] = long.lines().collect::<Vec<_>>()[..] else { panic!("{long}") };
    assert_eq!((line.find('?'), line.len() < 140), (caret.find('^'), true));
}

#[test]
fn what_is_not_text_is_named() {
    for (bytes, cause) in [
        (&b"ML\xEFR\x0D"[..], "bytecode"),
        (b"module {}\n\xC3", "not UTF-8"),
        (b"\xFF\xFEm\x00\x00\xD8", "not UTF-16"),
        (b"// only a comment", "holds no op"),
    ] {
        assert!(refusal(bytes).cause().contains(cause), "{cause}");
    }
}
