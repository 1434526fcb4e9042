//! Text as NumPy, pandas, spreadsheets and people write it.

use tileproof_tensor::DType::{F32, I8};
use tileproof_tensor::Tensor;
use tileproof_tensor::file::decode;

use crate::support::{assert_refused, counts, fixture, read, reals};

#[track_caller]
fn assert_reads(suffix: &str, text: impl AsRef<[u8]>, shape: &[usize], values: &[f32]) {
    let shown = text.as_ref().escape_ascii();
    let tensor = decode(&format!("x.csv{suffix}"), text.as_ref());
    let tensor = tensor.unwrap_or_else(|error| panic!("{shown}: {error}"));
    assert_eq!(tensor, Tensor::new(shape, values.to_vec()).unwrap(), "{shown}");
}

#[track_caller]
fn assert_all_refused(cases: &[(&str, &str)]) {
    for (text, cause) in cases {
        assert_refused(decode("x.csv", text.as_bytes()), cause);
    }
}

const TABLE: [f32; 4] = [0.5, -1.25, 3.0, 96.0];

#[test]
fn savetxt_keeps_its_type() {
    let source = reals(F32);
    let tenths = source.values::<f32>().unwrap().iter();
    let single = Tensor::new(&[2, 3], tenths.clone().map(|value| value / 10.0).collect());
    let double = Tensor::new(&[2, 3], tenths.map(|&value| f64::from(value) / 10.0).collect());
    assert_eq!(read(fixture("savetxt_f32.txt")).unwrap(), single.unwrap());
    assert_eq!(read(fixture("savetxt_f64.csv")).unwrap(), double.unwrap());
    assert_eq!(read(fixture("savetxt_counts.tsv:i8")).unwrap(), counts(I8));
}

#[test]
fn one_table_has_many_spellings() {
    for text in [
        "0.5,-1.25\n3,96",
        "  0.5   -1.25\n  3 \t96  # note\n",
        "0.5,\t-1.25\r3,\t96\r",
        "\u{feff}0.5,-1.25\r\n\r\n3,96\r\n\u{1a}",
        "0.5,-1.25,,\n,,,\n3,96,,\n",
        "\"0.5\",\"-1.25\"\n\"3\", \"96\"\n",
        "\"0,5\",\"-1,25\"\n3,96\n",
        " \"0,5\" , \"-1,25\"\n3,96\n",
        "\"0.5\" \t \"-1.25\"\n\"3\"\t96\n",
        "# a,\"b\n\"Run 7\n0.5,-1.25\n3,96\n",
        "0,5;−1,25\n3;9,6E+01\n",
        "0,5\t-1,25\n3\t96\n",
        "sep=;\na;b\n0.5;-1.25\n3;96\n",
        "a,b\n0.5,-1.25\n3,96\n",
        "x0 x1\n----- -----\n0.5 -1.25\n3 96\n",
        "Table 1,\n\"Exported 2024-01-05, v1.2\",\n,\n\"a, in V\",b\n0.5,-1.25\n3,96\n",
        ",0,1\n0,0.5,-1.25\n1,3.0,96.0\n",
        "\t0\t1\n0\t0.5\t-1.25\n1\t3.0\t96.0\n",
        "Unnamed: 0,a,b\n0,0.5,-1.25\n1,3.0,96.0\n",
        "\"\",\"V1\",\"V2\"\n\"1\",0.5,-1.25\n\"2\",3,96\n",
        "[[0.5, -1.25], [3, 96]]",
        "[[ 0.5  -1.25]\n [ 3.   96.  ]]\n",
        "[\n  [0.5, -1.25,],\n  [3, 96],\n]\n",
        "[0.5, -1.25]\n[3, 96]\n",
    ] {
        assert_reads("", text, &[2, 2], &TABLE);
    }
}

#[test]
fn encodings_are_recognised() {
    let text = "\u{feff}größe\tb\r\n0.5\t−1.25\r\n3\t96\r\n";
    assert_reads("", &text[3..], &[2, 2], &TABLE);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
        assert_reads("", &bytes, &[2, 2], &TABLE);
        assert_refused(decode("x.csv", &bytes[2..]), "no byte-order mark; save it as UTF-8");
    }
    assert_reads("", b"gr\xf6\xdfe;\xca\xfd\n0,5;-1,25\n3;96\n", &[2, 2], &TABLE);
    assert_refused(decode("x.csv", b"\x965\n1\n"), "line 1, column 1");
    assert_refused(decode("x.csv", b"1,2\n3,4\0\0\0"), "binary data");
}

#[test]
fn one_row_or_one_column_has_rank_one() {
    for text in [
        "0.5,-1.25,3,96\n",
        "0.5\n-1.25\n3\n96\n",
        "Report\n\"\"\nvalue\n0.5\n-1.25\n3\n96\n",
        ",0\n0,0.5\n1,-1.25\n2,3.0\n3,96.0\n",
        "sep=;\n0,5\n-1,25\n3\n96\n",
        "[0.5, -1.25,\n 3, 96]",
    ] {
        assert_reads("", text, &[4], &TABLE);
    }
    assert_reads("", "[[[0.5], [-1.25]], [[3], [96]]]", &[2, 2, 1], &TABLE);
}

#[test]
fn a_named_shape_may_regroup_rows_but_not_cut_them() {
    let text = b"1,2,3\n4,5,6\n";
    for (suffix, shape) in [(":f32:6", &[6][..]), (":f32:2x1x3", &[2, 1, 3])] {
        assert_reads(suffix, text, shape, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }
    assert_reads(":f32:2x2", "0.5\n-1.25\n3\n96\n", &[2, 2], &TABLE);
    assert_refused(decode("x.csv:f32:3x2", text), "shape [2, 3], which cannot be read as [3, 2]");
    assert_refused(decode("x.csv:f32:7", text), "cannot be read as [7]");
}

#[test]
fn default_column_labels_are_not_guessed_at() {
    let labelled = "0,1\n0.5,-1.25\n3.0,96.0\n";
    for text in [labelled, "0,1,2\n3,4,5\n", "0\n0.5\n-1.25\n", "0 1\n0.5 1.5\n"] {
        assert_refused(decode("x.csv", text.as_bytes()), "column labels of pandas");
    }
    assert_reads(":f32:2x2", labelled, &[2, 2], &TABLE);
    assert_reads(":f32:3x2", labelled, &[3, 2], &[0.0, 1.0, 0.5, -1.25, 3.0, 96.0]);
    for text in ["0.0,1\n2,3\n", "a,b\n0,1\n2,3\n", "0 1\n2 3\n"] {
        assert_reads("", text, &[2, 2], &[0.0, 1.0, 2.0, 3.0]);
    }
    assert_reads("", "0,1,2\n", &[3], &[0.0, 1.0, 2.0]);
    assert_reads("", "0\n128\n77\n", &[3], &[0.0, 128.0, 77.0]);
}

#[test]
fn a_damaged_first_row_is_not_taken_for_a_header() {
    for first in ["x,2", "1,x", ",2.5", "NA,NA", "#N/A,2", "#WERT!,2", "O.5,l.5", "1x,2x", "-,-"] {
        assert_refused(decode("x.csv", format!("{first}\n3,4\n").as_bytes()), "line 1, column");
    }
    for first in ["1.5x", "x1.5", "e-01", "None", "\"\"", "#DIV/0!", "tensor(1.5)", "about 5"] {
        assert_refused(decode("x.csv", format!("{first}\n3\n").as_bytes()), "line 1, column 1");
    }
}

#[test]
fn damaged_tables_are_refused_with_a_place() {
    assert_all_refused(&[
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("1\t2\t3\r\n4\t\t6\r\n", "line 2, column 2: the cell is empty"),
        ("1,2,3\n4,5,\n", "line 2, column 3: the cell is empty"),
        ("a,b,c\n1,2,\n4,5,\n", "line 2, column 3: the cell is empty"),
        ("1.5\n\"\"\n2.5\n", "line 2, column 1: the cell is empty"),
        (",0,1\n0,1.5,2.5\n1,,\n", "line 3, column 2: the cell is empty"),
        ("1,2,3\n\n4,5\n", "line 3, column 3: this row has 2 values and the first has 3"),
        ("1 2\n3 4 5\n", "line 2, column 3: this row has 3 values"),
        ("1,2\n3,4\ntotal,6\n", "line 3, column 1: \"total\" is not a number"),
        ("a,b\nx,1\ny,2\n", "line 2, column 1: \"x\" is not a number"),
        (",a\n0,1.5\n7,2.5\n", "line 3, column 1: the header marks this column as an index"),
        ("1,2\n3,\"4", "line 2, column 2: the cell does not end in its closing quote"),
        ("\"1\"2,3\n", "line 1, column 1: the cell does not end in its closing quote"),
        ("1 2 ... 9\n", "line 1, column 3: \"...\" stands for"),
        ("[[1 2]\n ...\n [8 9]]", "line 2, column 1: \"...\" stands for"),
        ("[1,,2]", "the cell is empty"),
        ("[[1, 2], [3]]", "brackets"),
        ("[[1], 2]", "brackets"),
        ("[1, [2]]", "brackets"),
        ("[1, 2", "brackets"),
        ("[1] 2", "brackets"),
        (&"[".repeat(100_000), "more than 64 dimensions"),
        ("a,b\n", "no row of numbers"),
        ("# nothing\n\n", "no row of numbers"),
    ]);
}

#[test]
fn a_mark_that_could_group_thousands_needs_proof() {
    assert_all_refused(&[
        ("1,234\t5\n", "line 1, column 1: \"1,234\" could have a decimal mark"),
        ("5,\"1,234\"\n", "line 1, column 2: \"1,234\" could have a decimal mark"),
        ("5;1.234\n", "could have a decimal mark"),
        ("1\n2,5\n", "line 2, column 1: \"2,5\" could have a decimal mark"),
        ("0,5;1.234\n", "another decimal mark"),
        ("1,5\n2,05\n", "line 2, column 2: the comma before \"05\""),
        ("1,034.5\n", "the comma before \"034.5\""),
        ("1,5\n-0,25\n", "the comma before \"25\""),
        ("value\n1,5\n2,25\n", "the comma before \"5\""),
    ]);
    assert_refused(decode("x.csv:i32", b"1,000;5\n"), "could have a decimal mark");
    for text in ["1,125\t0,5\n", "1.125;0.5\n", "1,125;0,500\n"] {
        assert_reads("", text, &[2], &[1.125, 0.5]);
    }
    assert_reads("", "1,5\n2,25\n", &[2, 2], &[1.0, 5.0, 2.0, 25.0]);
}

#[test]
fn lines_may_straddle_the_read_buffer() {
    assert_reads("", "1.5\r\n".repeat(100_000), &[100_000], &[1.5; 100_000]);
    assert_reads("", "1.5,".repeat(100_000), &[100_000], &[1.5; 100_000]);
    let damaged = "1.5\r\n".repeat(100_000) + "x";
    assert_refused(decode("x.csv", damaged.as_bytes()), "line 100001,");
}
