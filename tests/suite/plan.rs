//! `tileproof plan`, as scripts use it.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::json;
use tileproof::plan::{Buffer, PlanOptions, Problem};
use tileproof_check::plan::validate;
use tileproof_kit::properties::problems_are_read_or_refused;
use tileproof_pack::testing::{perfect_packing, reversed, shuffled};
use tileproof_pack::{Budget, Packing, pack};

use crate::cli::Folder;
use crate::support::announce_skip;

const TILES: &str = "id,lower,upper,size\n007,0,3,4\nb,3,9,6\nc,0,9,4\n";

fn with(contents: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("in.csv", contents);
    folder
}

#[test]
fn a_plan_is_written_and_then_passes_as_fixed_offsets() {
    let folder = with(TILES);
    let report = folder.json("plan --input in.csv --capacity=10 --output out.csv", 0);
    assert_eq!(
        [&report["verdict"], &report["height"], &report["lower_bound"], &report["optimal"]],
        [&json!("fits"), &json!(10), &json!(10), &json!(true)]
    );
    let plan = "id,lower,upper,size,offset\n007,0,3,4,4\nb,3,9,6,4\nc,0,9,4,0\n";
    assert_eq!((folder.read("out.csv").as_str(), &report["offsets"]), (plan, &json!([4, 4, 0])));
    assert_eq!(folder.json("plan --input out.csv", 0)["offsets"], report["offsets"]);
    assert_eq!(folder.json("plan --input out.csv --capacity 9", 1)["conflict"], json!(["b"]));

    folder.write("out.csv", plan.replace("b,3,9,6,4", "b,3,9,6,3"));
    assert_eq!(folder.json("plan --input out.csv", 1)["conflict"], json!(["b", "c"]));
    assert!(folder.run("plan --input out.csv").stdout.contains("byte 3 at time 3"));
}

#[test]
fn an_infeasible_problem_names_its_conflict_and_writes_nothing() {
    let folder = with(TILES);
    folder.write("out.csv", "old");
    let report = folder.json("plan --input in.csv --capacity 9 --output out.csv", 1);
    assert_eq!(
        (&report["verdict"], &report["conflict"]),
        (&json!("infeasible"), &json!(["b", "c"]))
    );
    assert_eq!((&report["height"], &report["lower_bound"]), (&json!(null), &json!(10)));
    assert_eq!(folder.read("out.csv"), "old");
    let text = folder.run("plan --input in.csv --capacity 9").stdout;
    assert!(
        text.starts_with("INFEASIBLE") && text.contains("b   [3, 9)") && !text.contains("007"),
        "{text}"
    );

    let half = 1_u64 << 63;
    with(format!("id,lower,upper,size\na,0,1,{half}\nb,0,1,{half}")).json("plan --input in.csv", 1);
}

#[test]
fn running_out_of_time_is_never_infeasible_or_optimal() {
    let rows = perfect_packing(200, 1024, 30, 1).into_iter().enumerate();
    let rows = rows.map(|(id, buffer)| {
        format!("{id},{},{},{}\n", buffer.live.start, buffer.live.end, buffer.size)
    });
    let folder = with("id,lower,upper,size\n".to_owned() + &rows.collect::<String>());
    assert_eq!(
        folder.json("plan --input in.csv --capacity 1024 --timeout 0", 3)["verdict"],
        "undecided"
    );
    let hurried = folder.json("plan --input in.csv --timeout 0", 0);
    assert_eq!((&hurried["optimal"], &hurried["lower_bound"]), (&json!(false), &json!(1024)));
    let patient = folder.json("plan --input in.csv --timeout inf", 0);
    assert_eq!((&patient["optimal"], &patient["height"]), (&json!(true), &json!(1024)));
}

#[test]
fn alignment_counts_and_ids_never_become_formulas() {
    let folder =
        with("id,lower,upper,size,alignment\n=1+1,0,1,2,3\n\"a,\"\"b\",0,1,1,3\n-5,1,2,1,\n");
    assert_eq!(folder.json("plan --input in.csv --output out.csv", 0)["height"], 4);
    let plan = "id,lower,upper,size,alignment,offset\n'=1+1,0,1,2,3,0\n\"a,\"\"b\",0,1,1,3,3\n-5,1,2,1,1,0\n";
    assert_eq!(folder.read("out.csv"), plan);
    assert_eq!(folder.json("plan --input out.csv --capacity 1", 1)["conflict"], json!(["=1+1"]));
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_problem() {
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let texts = [
        format!("\u{feff}{}", TILES.replace('\n', "\r\n")),
        TILES.replace('\n', "\r"),
        format!("sep=;\n{}", TILES.replace(',', ";")),
        TILES.replace(',', "\t"),
        format!("{TILES}# a,\"b"),
        TILES.replace(',', "   "),
        TILES.replace(',', " , ").replace('\n', "\n\n"),
        format!("Buffer size by layer\n,,,\n# {}# the end\n,,,\n", TILES.replace('\n', ",\n")),
        "\"Size\",\"Upper\",\"ID\",\"Lower\"\n\"4\",3.0,\"007\",0\n0x6,9,b,+3\n4.000e+00,0.9E1,c,0".to_owned(),
        ",buffer_id,start,end,size,hint,gaps,offset\n0,007,0,2,4,-1,,\n1,b,3,8,6,0,,\n2,c,0,8,4,9,,".to_owned(),
    ];
    let encoded: [Vec<u8>; 2] = [
        utf16(&format!("\u{feff}{TILES}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{TILES}"), u16::to_be_bytes),
    ];
    let expected = Problem::from_csv("in.csv", TILES).unwrap();
    assert_eq!(expected.buffers()[1], Buffer::new(3..9, 6, 1));
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let read = Problem::from_csv("in.csv", &bytes).map_err(|error| error.to_string());
        assert_eq!(read.as_ref(), Ok(&expected), "{}", String::from_utf8_lossy(&bytes));
    }
    with(utf16(TILES, u16::to_le_bytes)).assert_refused(
        "plan --input in.csv",
        &["in.csv:1:", "no byte-order mark; save it as UTF-8"],
    );
    let run = with("id,lower,upper,size,note\na,0,1,4,x").run("plan --input in.csv");
    assert!(run.status == 0 && run.stderr.contains("\"note\""), "{}", run.stderr);
}

#[test]
fn ids_in_a_legacy_encoding_stay_apart_and_are_written_back() {
    let gbk = b"id,lower,upper,size\n\xca\xfd,0,1,4\n\xbe\xdd,0,1,4\n";
    let mut written = Vec::new();
    Problem::from_csv("in.csv", gbk).unwrap().write_csv(&[0, 4], &mut written).unwrap();
    assert_eq!(written, b"id,lower,upper,size,offset\n\xca\xfd,0,1,4,0\n\xbe\xdd,0,1,4,4\n");
}

#[test]
fn bad_input_is_refused_with_its_line_and_cause() {
    let row = |row: &str| format!("id,lower,upper,size\r\n\r\na,0,1,4\r\n{row}\r\nz,0,1,4\r\n");
    let extra = |column: &str, cells: [&str; 2]| {
        format!("id,lower,upper,size,{column}\na,0,1,4,{}\nb,0,9,4,{}", cells[0], cells[1])
    };
    let cases = [
        (String::new(), "1: no header"),
        ("a,0,1,4\nid,lower,upper,size".to_owned(), "1: no header"),
        ("id,lower,upper\na,0,1".to_owned(), "1: there is no column size"),
        ("PK\x03\x04\0\0".to_owned(), "1: it is not text"),
        (row("b,0,1"), "4: the value of size is missing"),
        (row("b,0,1,1,024"), "4: it has 5 cells"),
        (row("b,0,1,4.000"), "4: size is \"4.000\""),
        (row("b,0,1,1.05E+06"), "4: size is \"1.05E+06\""),
        (format!("{TILES}Total,3,21,14"), "5: it looks like a row of totals"),
        (row("b,0,1,-4"), "4: size is -4; the least is 0"),
        (row("b,0,1,18446744073709551616"), "the most is 18446744073709551615"),
        (row("b,2,1,4"), "4: the buffer ends at 1, before it starts at 2"),
        (row("a,0,1,4"), "4: the id \"a\" is also on line 3"),
        (row("b,0,1,\"4"), "4: a quote is not closed"),
        (row("#b,\"0,1,4"), "4: a quote is not closed"),
        (row(&"b".repeat(70_000)), "4: the line has over 65,536 bytes"),
        (extra("end", ["1", "1"]), "1: the columns upper and end mean the same"),
        (extra("align", ["1", "1"]), "name it alignment"),
        (extra("alignment", ["1", "0"]), "3: alignment is 0; the least is 1"),
        (extra("gaps", ["", "2-4"]), "3: gaps in a lifetime are not supported"),
        (extra("offset", ["0", ""]), "3: only some buffers have an offset"),
    ];
    for (contents, phrase) in cases {
        with(contents).assert_refused("plan --input in.csv", &["in.csv:", phrase]);
    }

    let folder = with(TILES);
    File::create(folder.0.path().join("huge.csv")).unwrap().set_len(1 << 30).unwrap();
    folder.assert_refused("plan --input huge.csv", &["huge.csv", "64 MiB"]);
    folder.assert_refused("plan --input absent.csv", &["absent.csv"]);
    folder.assert_refused("plan --input in.csv --output ./in.csv", &["the input is read from it"]);
    folder.assert_refused("plan --input in.csv --output no/out.csv", &["folder no does not exist"]);
    folder.assert_refused("plan --input in.csv --capacity -1", &["whole number of bytes"]);
    folder.assert_refused("plan --input in.csv --timeout nan", &["number of seconds"]);
    assert!(folder.run("plan --help").stdout.contains("Example:"));
}

#[test]
fn every_seed_of_the_csv_fuzzer_is_read_or_refused_however_it_is_damaged() {
    let seeds = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds/plan_csv")).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for seed in seeds {
        let bytes = fs::read(seed.unwrap().path()).unwrap();
        assert!(
            Problem::from_csv("seed", &bytes)
                .unwrap()
                .plan(&PlanOptions::default())
                .offsets
                .is_some()
        );
        for position in 0..bytes.len() {
            problems_are_read_or_refused(&bytes[..position]);
            for byte in [b'"', b'\n', b',', b'#', b'-', b'9', random.u8(..)] {
                problems_are_read_or_refused(
                    &[&bytes[..position], &[byte], &bytes[position..]].concat(),
                );
            }
        }
    }
}

#[test]
fn minimallocs_challenging_problems_fit_in_any_order_and_direction() {
    const CAPACITY: u64 = 1 << 20;
    let Some(root) = std::env::var_os("TILEPROOF_DATA") else {
        return announce_skip("MiniMalloc's problems: TILEPROOF_DATA is not set");
    };
    for letter in 'A'..='K' {
        let path = PathBuf::from(&root).join(format!("data/minimalloc/{letter}.{CAPACITY}.csv"));
        let problem = Problem::from_csv("problem", fs::read(path).unwrap()).unwrap();
        let given = problem.buffers();
        for buffers in [given, &shuffled(given, 1), &reversed(given)] {
            let Packing::Fits(offsets) = pack(buffers, CAPACITY, Budget::nodes(100_000)) else {
                panic!("no plan for {letter}");
            };
            assert_eq!(validate(buffers, &offsets, CAPACITY), Ok(()), "{letter}");
        }
    }
}
