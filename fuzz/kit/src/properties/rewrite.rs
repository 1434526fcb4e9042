//! The rewrites of BANG C and Ascend C.

use tileproof_native::rewrite::{Token, ascend, rewrite, tokens};

/// Each byte of an input also picks one of these.
const PIECES: [&str; 48] = [
    "__mlu_global__",
    "__mlu_func__",
    "__nram__",
    "__mlu_shared__",
    "asm",
    "<<<",
    ">>>",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "<",
    ">",
    ",",
    ";",
    "=",
    "*",
    "::",
    ":",
    "\n",
    "\n\n\n\n\n\n\n\n\n\n",
    "\n#pragma unroll\n",
    "\n# 7 \"b.h\" 1\n",
    "\n# 90 \"s.h\" 3\n",
    "namespace",
    "extern \"C\"",
    "template",
    "operator",
    "const",
    "static",
    "struct",
    "void",
    "__attribute__",
    "\"a %[x] { \\\" \"",
    "R\"(\n)\"",
    "'}'",
    "1'0",
    "user_a",
    "user_b",
    "user_c",
    "user_d",
    "void user_k(float *user_p)",
    "user_k<<<user_g>>>(user_x)",
    "[user_n] \"r\"(user_v)",
    "{ }",
    "( )",
];

/// For Ascend C, these take the place of the first few.
const OF_ASCEND: [&str; 4] = ["__global__", "__task_type__", ". InitBuffer (", "[ aicore ]"];

fn is_any(token: &Token, words: &[&str]) -> bool {
    words.iter().any(|word| *token.text == *word.as_bytes())
}

/// Each with its file and its line.
fn placed(text: &[u8]) -> Vec<(Vec<u8>, Vec<u8>, u32)> {
    tokens(text)
        .iter()
        .map(|token| (token.text.to_vec(), token.at.file.to_vec(), token.at.line))
        .collect()
}

/// No bytes make it panic. Plain C++ comes out as it went in. In any other text, each of the user's words stays on its
/// line, but for those in assembly, and no function keeps its qualifier.
pub fn rewrite_keeps_the_users_tokens(bytes: &[u8]) {
    let (first, second) = bytes.split_at(bytes.len() / 2);
    rewrite(bytes, bytes);
    rewrite(first, second);
    ascend(bytes);
    check_ascend(bytes);
    let [device, host] = [bytes, second].map(|picks| {
        let pieces: Vec<_> =
            picks.iter().map(|&pick| PIECES[usize::from(pick) % PIECES.len()]).collect();
        pieces.join(" ").into_bytes()
    });
    rewrite(&device, &host);
    let before = tokens(&device);
    let rewritten = rewrite(&device, &device);
    if !before.iter().any(|token| is_any(token, &PIECES[..6])) {
        return assert_eq!(placed(&rewritten), placed(&device));
    }
    let after = tokens(&rewritten);
    assert!(
        !after.iter().any(|token| is_any(token, &PIECES[..2])),
        "a function keeps its qualifier"
    );
    assert_words_stay(&before, &after);
}

fn check_ascend(picks: &[u8]) {
    let piece = |&pick: &u8| {
        let position = usize::from(pick) % PIECES.len();
        *OF_ASCEND.get(position).unwrap_or(&PIECES[position])
    };
    let text = picks.iter().map(piece).collect::<Vec<_>>().join(" ").into_bytes();
    let rewritten = ascend(&text);
    let before = tokens(&text);
    if !before.iter().any(|token| {
        is_any(token, &["__global__", "__task_type__", "InitBuffer", "aicore", "asm", "<<<"])
    }) {
        assert_eq!(placed(&rewritten), placed(&text));
    } else if !before.iter().any(|token| is_any(token, &["__task_type__"])) {
        assert_words_stay(&before, &tokens(&rewritten));
    }
}

fn assert_words_stay(before: &[Token], after: &[Token]) {
    if before.iter().any(|token| is_any(token, &["asm"])) {
        return;
    }
    for word in before.iter().filter(|token| token.text.starts_with(b"user_")) {
        let is_kept =
            after.iter().any(|token| token.at == word.at && token.text.starts_with(&word.text));
        assert!(is_kept, "{} has left line {}", String::from_utf8_lossy(&word.text), word.at.line);
    }
}
