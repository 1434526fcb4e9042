//! Printing and parsing again, on fixtures and on seeded damage to them.

use std::collections::BTreeSet;

use tileproof_hivm::properties::{printing_is_a_fixed_point, text_is_refused_or_round_trips};
use tileproof_hivm::{Form, known_ops};

use crate::support::{FIXTURES, UNKNOWN, parsed, with_body};

#[test]
fn the_fixtures_round_trip_and_use_exactly_the_ops_in_the_table() {
    let mut used = BTreeSet::new();
    for (name, text) in FIXTURES {
        let module = parsed(name, text);
        printing_is_a_fixed_point(&module);
        used.extend(module.top().walk().map(|op| op.name().to_owned()));
    }
    let known: BTreeSet<_> = known_ops().into_iter().map(str::to_owned).collect();
    assert_eq!(known.symmetric_difference(&used).collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
fn custom_form_reads_as_the_vendor_writes_it() {
    for line in [
        "hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID1>]",
        "hivm.hir.vexp {mark} ins(%m : memref<4x8xf32>) outs(%m : memref<4x8xf32>) broadcast = [0]",
        "%p = hivm.hir.pointer_cast(%l) : memref<8xf32, #hivm.address_space<ub>>",
        "%v = memref.subview %m[0, 0] [%n, 8] [1, 1] : memref<4x8xf32> to memref<?x8xf32>",
        "%a = affine.apply affine_map<()[s0] -> ((s0 + 15) floordiv 16)>()[%n]",
        "%b = arith.cmpi slt, %k, %k : i32",
        "scf.for %i = %k to %k step %k : i32 {\n    }",
    ] {
        let text = with_body(line).print(Form::Custom);
        assert!(text.contains(&format!("\n    {line}\n    return\n")), "{text}");
    }
}

#[test]
fn a_name_that_would_hide_another_is_replaced() {
    let module = with_body("scf.if %c {\n%a = arith.constant 1\n}\n%a = arith.constant 2");
    assert!(module.print(Form::Custom).contains("%v0 = arith.constant 1"));
    printing_is_a_fixed_point(&module);
}

#[test]
fn every_small_float_keeps_its_bits() {
    for ty in ["f16", "bf16"] {
        let all: Vec<_> = (0..=u16::MAX).map(|bits| format!("0x{bits:X}")).collect();
        let body = format!("%a = arith.constant dense<[{}]> : tensor<65536x{ty}>", all.join(","));
        printing_is_a_fixed_point(&with_body(&body));
    }
}

#[test]
fn comparison_sees_each_kind_of_change() {
    let (_, original) = FIXTURES[2];
    let module = parsed("original", original);
    for (old, new, aspect) in [
        ("arith.muli", "arith.subi", "name"),
        ("slt", "sle", "properties"),
        ("{hivm.parallel_loop}", "", "attributes"),
        ("%carried, %pair#0", "%pair#0, %carried", "operands"),
        ("hivm.hir.pipe_barrier[<PIPE_V>]", "", "regions"),
    ] {
        let changed = parsed("changed", &original.replace(old, new));
        assert!(module.difference(&changed).unwrap().contains(aspect), "{old}");
    }
    assert_eq!(module.difference(&parsed("renamed", &original.replace("%sum", "%s"))), None);
}

/// Small valid modules: each line of the op fixtures alone, and the other fixtures whole.
fn seeds() -> Vec<String> {
    let mut seeds = Vec::new();
    for (_, text) in &FIXTURES[..2] {
        let (head, body) = text.split_once(") {\n").unwrap();
        seeds.extend(body.lines().map(|line| format!("{head}) {{\n{line}\nreturn\n}}")));
    }
    seeds.extend(
        [FIXTURES[2].1, FIXTURES[3].1, UNKNOWN].map(|text| vec![text.to_owned(); 60]).concat(),
    );
    let generic = |text: &String| Some(tileproof_hivm::parse(text).ok()?.print(Form::Generic));
    seeds.into_iter().filter_map(|seed| Some([generic(&seed)?, seed])).flatten().collect()
}

fn mutate(text: &mut Vec<u8>, donor: &[u8], random: &mut fastrand::Rng) {
    const SPLINTERS: &str = "( ) [ ] { } < > , : = -> - ? \" \\ % ^ # ! @ 0 1 -1 0x 1.5 x.y é \n // \
                             loc(a) %n #0 :2 9223372036854775807 i1 index {a} <{a}> unit";
    // Halfway through an op fixture its head has ended, so favour the second half.
    let start = random.usize(..=text.len()).max(random.usize(..=text.len()));
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.%".contains(byte);
    let word = |text: &[u8], at: usize| {
        let start = at - text[..at].iter().rev().take_while(is_word).count();
        start..at + text[at..].iter().take_while(is_word).count()
    };
    let span = start..text.len().min(start + random.usize(..24));
    let from = random.usize(..donor.len());
    let splinters: Vec<_> = SPLINTERS.split(' ').collect();
    let (range, new) = match random.u8(..8) {
        0 => (span, Vec::new()),
        1 => (start..start, text[span].to_vec()),
        2 => (start..start, vec![random.u8(..)]),
        3 => (start..start, donor[from..donor.len().min(from + random.usize(..60))].to_vec()),
        4 => (word(text, start), donor[word(donor, from)].to_vec()),
        5 => (word(text, start), text[word(text, random.usize(..=text.len()))].to_vec()),
        6 => (word(text, start), random.choice(splinters).unwrap().into()),
        _ => (start..start, random.choice(splinters).unwrap().into()),
    };
    text.splice(range, new);
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let cases = std::env::var("PROPTEST_CASES").map_or(20_000, |cases| cases.parse().unwrap());
    let (seeds, mut accepted) = (seeds(), 0);
    for case in 0..cases {
        let mut random = fastrand::Rng::with_seed(case);
        let mut text = random.choice(&seeds).unwrap().clone().into_bytes();
        for _ in 0..random.u8(1..4) {
            mutate(&mut text, random.choice(&seeds).unwrap().as_bytes(), &mut random);
        }
        accepted += std::panic::catch_unwind(|| text_is_refused_or_round_trips(&text))
            .unwrap_or_else(|_| panic!("case {case}:\n{}", String::from_utf8_lossy(&text)));
    }
    assert!((cases / 25..cases / 2).contains(&(accepted as u64)), "{accepted} were accepted");
}
