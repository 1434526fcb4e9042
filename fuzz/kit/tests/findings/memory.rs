//! Faults that need no bad timing.

use crate::support::*;

#[test]
fn a_buffer_past_its_memory_names_the_bytes_missing() {
    let program = |len| {
        let mut single = Single::on(&Device::Mlu590.target());
        let _ = single.nram("large", len);
        single.between(|_, _| {})
    };
    assert_quiet(&program(393_216 / 4 - N));
    let phrase = "NRAM of core 0.0 is 4 bytes short: `large` ends at byte 393220";
    let _ = assert_finds(&program(393_216 / 4 - N + 1), "bounds", &[phrase]);
    assert!(run(&program(1 << 50), Schedule::InOrder).unwrap_err().to_string().contains("NRAM"));
}

#[test]
fn a_region_past_its_buffer_is_out_of_bounds() {
    let program = Single::new().with(|stream, x, y, _| stream.copy(y.slice(1..N + 1), x));
    let _ = assert_finds(&program, "bounds", &["bytes 4..260 of `y`, which has 256"]);
    assert!(matches!(run(&program, Schedule::InOrder), Err(ExecuteError::Illegal(_))));
    let huge =
        Single::new().between(|stream, tile| double(stream, tile.strided(9, &[(usize::MAX, 7)])));
    let _ = assert_finds(&huge, "bounds", &["of `tile`"]);
    let _ = assert_finds(
        &Single::new().with(|s, x, _, tile| s.copy(x, tile)),
        "bounds",
        &["read-only"],
    );
}

#[test]
fn addresses_keep_the_alignment_of_their_type_and_memory() {
    let program = |memory, address| {
        let mut single = Single::new();
        let odd = single.builder.alloc_at(single.core, memory, address, "odd", F32, &[N]);
        single.between(|stream, tile| stream.copy(odd, tile))
    };
    assert_quiet(&program(Memory::Nram, 1028));
    assert_quiet(&program(Memory::Wram, 64));
    let _ = assert_finds(&program(Memory::Nram, 1026), "alignment", &["not a multiple of 4"]);
    let _ = assert_finds(&program(Memory::Wram, 32), "alignment", &["not a multiple of 64"]);
}

#[test]
fn a_buffer_may_reuse_dead_bytes_but_not_live_ones() {
    let program = |is_early: bool| {
        let mut single = Single::new();
        let late = single.builder.alloc_at(single.core, Memory::Nram, 128, "late", F32, &[N]);
        single.with(|stream, x, y, tile| {
            stream.copy(tile, x);
            let mut steps = [(y, tile), (late, x)];
            steps.rotate_left(usize::from(is_early));
            steps.into_iter().for_each(|(to, from)| stream.copy(to, from));
        })
    };
    assert_quiet(&program(false));
    let phrase = "NRAM[0x80..0x100) of `tile` are overwritten through `late`";
    let _ = assert_finds(&program(true), "overlap", &[phrase]);
    assert_eq!(run(&program(true), Schedule::InOrder).unwrap().outputs[0].get(32), 1.0);
}

#[test]
fn an_instruction_may_work_in_place_but_not_one_step_aside() {
    let narrowing = Single::new().between(|stream, tile| {
        stream.vector(Convert, tile.reinterpret(F16).slice(0..N), [tile.into()]);
    });
    assert_quiet(&narrowing);
    let shifted = Single::new().between(|stream, tile| {
        stream.vector(
            Add,
            tile.slice(1..N),
            [tile.slice(1..N).into(), tile.slice(0..N - 1).into()],
        );
    });
    let _ = assert_finds(&shifted, "overlap", &["while it still reads them"]);
}

#[test]
fn a_gap_in_an_output_is_unwritten() {
    let program = Single::new().with(|stream, x, y, _| {
        let [x, y] = [x, y].map(|region| region.reshape(&[8, 8]));
        stream.copy(y.narrow(1, 0..3), x.narrow(1, 0..3));
        stream.copy(y.narrow(1, 3..7), x.narrow(1, 3..7));
    });
    let _ = assert_finds(&program, "unwritten", &["32 of the 256 bytes of `y`", "element [7]"]);
    assert_eq!(run(&program, Schedule::InOrder).unwrap().poisoned, 8);
}

#[test]
fn poison_is_a_fault_where_it_reaches_an_output() {
    let program = |from: std::ops::Range<usize>| {
        let mut single = Single::new();
        let (partial, sum) = (single.nram("partial", 8), single.nram("sum", 1));
        single.between(|stream, tile| {
            stream.vector(Convert, partial.slice(0..7), [1.0.into()]);
            stream.reduce(Add, sum, partial.slice(from));
            stream.vector(Add, tile.slice(5..8), [tile.slice(5..8).into(), sum.repeated(3).into()]);
        })
    };
    assert_quiet(&program(0..7));
    assert_eq!(run(&program(0..7), Schedule::InOrder).unwrap().outputs[0].get(5), 13.0);
    let _ = assert_finds(&program(0..8), "uninitialised", &["`partial` reach `y`", "[5], of 3"]);
    assert_eq!(run(&program(0..8), Schedule::InOrder).unwrap().poisoned, 3);

    let register = Single::new().between(|stream, tile| {
        stream.vector(Mul, tile, [tile.into(), Register::new(1, F32).into()]);
    });
    let _ = assert_finds(&register, "uninitialised", &["a register"]);
}

#[test]
fn a_select_passes_only_the_chosen_lanes_poison() {
    let program = |limit: f64| {
        let mut single = Single::new();
        let (mask, junk) = (single.nram("mask", N), single.nram("junk", N));
        single.between(|stream, tile| {
            stream.vector(Less, mask, [tile.into(), limit.into()]);
            stream.vector(Select, tile, [mask.into(), junk.into(), tile.into()]);
        })
    };
    assert_undecided(&program(0.0), "depends on the data");
    let poisoned = |limit| run(&program(limit), Schedule::InOrder).unwrap().poisoned;
    assert_eq!([poisoned(0.0), poisoned(10.5)], [0, 10]);
}

#[test]
fn a_register_is_read_when_its_instruction_is_dispatched() {
    let (factor, mut single) = (Register::new(0, F32), Single::new());
    let largest = single.nram("largest", 1);
    let program = single.between(|stream, tile| {
        stream.reduce(Max, largest, tile);
        stream.sync();
        stream.scalar(Div, factor, [1.0.into(), largest.into()]);
        stream.vector(Mul, tile, [tile.into(), factor.into()]);
        stream.scalar(Convert, factor, [0.0.into()]);
    });
    assert_quiet(&program);
    assert!(
        (0..30).all(|seed| run(&program, Schedule::Seed(seed)).unwrap().outputs[0].get(31) == 0.5)
    );
}

#[test]
fn what_the_device_would_refuse_is_an_invalid_launch() {
    type Body = fn(&mut Stream, Region);
    let bodies: [(Body, &str); 8] = [
        (|s, tile| double(s, tile.slice(3..3)), "is empty"),
        (|s, tile| s.tiles(0..N, 0, move |s, part| double(s, tile.slice(part))), "never ends"),
        (|s, tile| double(s, tile.strided(0, &[(8, 2)])), "is strided"),
        (|s, tile| double(s, tile.reshape(&[7, 9])), "cannot be formed"),
        (|s, tile| s.vector(Add, tile, [tile.into(), tile.slice(0..8).into()]), "f32 and 8 × f32"),
        (|s, tile| s.vector(Add, tile, [tile.into()]), "takes two operands"),
        (|s, tile| s.scalar(Convert, tile, [1.0.into()]), "single elements"),
        (|s, tile| s.copy(tile.slice(0..4).repeated(2), tile.slice(8..16)), "twice"),
    ];
    for (body, phrase) in bodies {
        let _ = assert_finds(&Single::new().between(body), "invalid-launch", &[phrase]);
    }
    let in_gdram = Single::new().with(|stream, x, y, _| stream.vector(Abs, y, [x.into()]));
    let _ = assert_finds(&in_gdram, "invalid-launch", &["cannot reach GDRAM"]);
}

#[test]
fn a_copy_has_at_most_65536_segments() {
    let program = |rows: usize| {
        let mut single = Single::new();
        let (wide, column) =
            (single.builder.input("wide", F32, &[rows, 2]), single.nram("column", rows));
        single.between(|stream, _| stream.copy(column, wide.narrow(1, 0..1)))
    };
    assert_quiet(&program(65_536));
    let _ = assert_finds(&program(65_537), "invalid-launch", &["65537 segments"]);
}

#[test]
fn a_core_reaches_only_its_own_memories() {
    let mut builder = union(1);
    let (cores, x) = (builder.cores(), builder.input("x", F32, &[N]));
    let tile = builder.alloc(cores[0], Memory::Nram, "tile", F32, &[N]);
    let shared = builder.alloc(cores[0], Memory::Sram, "shared", F32, &[N]);
    builder.stream(cores[1]).copy(tile, x);
    builder.stream(cores[2]).copy(shared, x);
    let report = assert_finds(&builder.build(), "invalid-launch", &["NRAM of core 0.0"]);
    assert!(report.findings[1].message.contains("a core cannot copy from GDRAM to SRAM"));
}

#[test]
fn a_union_needs_a_whole_number_of_jobs() {
    let program = |launch| Builder::new(&Device::Mlu370X4.target(), launch).map(Builder::build);
    assert_quiet(&program(Launch::union(2, 24)).unwrap());
    for (launch, phrase) in [
        (Launch::union(4, 24), "Union4 needs a multiple of 16 tasks, not 24"),
        (Launch::union(3, 12), "no Union3"),
        (Launch::union(0, 4), "no Union0"),
        (Launch::block(0), "no tasks"),
    ] {
        let _ = assert_finds(&program(launch).unwrap(), "invalid-launch", &[phrase]);
    }
    assert!(program(Launch::block(33)).is_err());
}

#[test]
fn an_input_cannot_be_overwritten_through_another_buffer() {
    let mut single = Single::new();
    let alias = single.builder.alloc_at(single.core, Memory::Gdram, 0, "alias", F32, &[N]);
    let program = single.between(|stream, tile| stream.copy(alias, tile));
    let _ = assert_finds(&program, "overlap", &["the tensor `x`"]);
}

#[test]
fn a_copy_is_judged_as_written_or_as_merged() {
    let mut single = Single::on(&Device::Mlu370X4.target());
    let (wide, packed) =
        (single.builder.input("wide", F32, &[300, 300, 8]), single.nram("packed", 90_000));
    assert_quiet(&single.between(|stream, _| stream.copy(packed, wide.narrow(2, 0..1))));

    let mut single = Single::new();
    let weights = single.builder.alloc(single.core, Memory::Wram, "weights", F32, &[N, 3]);
    let program = single.between(|stream, tile| stream.copy(weights.narrow(1, 0..1), tile));
    let _ = assert_finds(&program, "alignment", &["12 bytes apart"]);
}

#[test]
fn a_select_on_a_constant_needs_no_data() {
    let program = |condition: f64| {
        let mut single = Single::new();
        let junk = single.nram("junk", N);
        single.between(|stream, tile| {
            stream.vector(Select, tile, [condition.into(), tile.into(), junk.into()])
        })
    };
    assert_quiet(&program(1.0));
    let _ = assert_finds(&program(1e-300), "uninitialised", &["`junk`"]);
}
