//! The checker, the explorer and the executor agree, on random programs and on litmus programs.

use std::collections::{BTreeMap, BTreeSet};

use arbitrary::{Arbitrary, Unstructured};
use tileproof_device::kernels::mlu::Device;
use tileproof_device::program::target::Pipe::{Io, Move, Scalar, Vector};
use tileproof_device::program::target::{Memory, Target};
use tileproof_device::program::{
    Barrier, Builder, Core, Flag, FlagDepth, Function, Launch, Op, Region, Register, Stream,
};
use tileproof_kit::oracle::{
    Agreement, Hazard, ProgramCase, checker_agrees_with_explorer, explore, explore_every_step,
};
use tileproof_tensor::DType;

fn case(seed: u64) -> ProgramCase {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; random.usize(96..=256)];
    random.fill(&mut bytes);
    ProgramCase::arbitrary(&mut Unstructured::new(&bytes)).unwrap()
}

#[test]
fn checker_and_explorer_agree_on_random_programs() {
    let asked = std::env::var("PROPTEST_CASES").map_or(0, |cases| cases.parse().unwrap());
    let cases = usize::max(asked, 12_000);
    let (mut safe, mut synchronised, mut faulty, mut undecided, mut over_budget) = (0, 0, 0, 0, 0);
    let mut kinds = BTreeMap::<Hazard, usize>::new();
    for seed in 0..cases as u64 {
        let agreement = std::panic::catch_unwind(|| checker_agrees_with_explorer(&case(seed)));
        let (count, hazards) = match agreement.unwrap_or_else(|_| panic!("seed {seed} failed")) {
            Agreement::Safe { needs_sync, hazards } => {
                synchronised += usize::from(needs_sync);
                (&mut safe, hazards)
            }
            Agreement::Faulty(hazards) => (&mut faulty, hazards),
            Agreement::Undecided => (&mut undecided, BTreeSet::new()),
            _ => (&mut over_budget, BTreeSet::new()),
        };
        *count += 1;
        hazards.into_iter().for_each(|hazard| *kinds.entry(hazard).or_default() += 1);
    }
    println!(
        "{cases} cases: {safe} safe ({synchronised} by synchronisation), {faulty} faulty, \
         {undecided} undecided, {over_budget} over budget\n{kinds:?}"
    );
    assert!(safe + faulty >= 10_000 && 100 * over_budget <= cases);
    assert!(4 * safe >= cases && 4 * faulty >= cases && 2 * synchronised > safe);
    assert_eq!(kinds.len(), 10, "some hazard never occurs");
}

#[test]
fn hurrying_harmless_steps_changes_no_answer() {
    let small = (0..).map(case).filter(|case| case.program().estimated_instructions() <= 10);
    let mut compared = 0;
    for case in small.take(400) {
        if let Some(hazards) = explore_every_step(case.program()) {
            assert_eq!(explore(case.program()), Some(hazards), "{case:?}");
            compared += 1;
        }
    }
    assert!(compared >= 380, "only {compared} were compared");
}

/// One cluster of an MLU whose pipes finish in any order and queue two instructions. Its first core
/// has the local buffers `a` and `b`, and `alias` on top of `a`.
struct Litmus {
    builder: Builder,
    cores: Vec<Core>,
    x: Region,
    z: Region,
    a: Region,
    b: Region,
    alias: Region,
}

impl Litmus {
    fn new() -> Self {
        let mut spec = Device::default().target().spec().clone();
        for pipe in &mut spec.kinds[0].pipes[1..] {
            (pipe.is_serial, pipe.queue) = (false, Some(2));
        }
        let mut builder = Builder::new(&Target::from_spec(spec), Launch::union(1, 4)).unwrap();
        let cores = builder.cores();
        let (x, z) = (builder.input("x", DType::I32, &[8]), builder.in_out("z", DType::I32, &[8]));
        let [a, b, alias] = [("a", 0), ("b", 32), ("alias", 0)].map(|(name, address)| {
            builder.alloc_at(cores[0], Memory::Nram, address, name, DType::I32, &[8])
        });
        Self { builder, cores, x, z, a, b, alias }
    }

    fn core(&mut self, index: usize) -> &mut Stream {
        self.builder.stream(self.cores[index])
    }

    fn flag(&mut self, setters: &[usize], waiter: usize, depth: FlagDepth) -> Flag {
        let setters: Vec<_> = setters.iter().map(|&index| self.cores[index]).collect();
        self.builder.flag("f", &setters, &[self.cores[waiter]], depth)
    }
}

/// The explorer finds exactly these hazards, and the checker agrees.
#[track_caller]
fn expect(hazards: &[Hazard], write: impl FnOnce(&mut Litmus)) {
    let mut litmus = Litmus::new();
    write(&mut litmus);
    let case = ProgramCase::from(litmus.builder.build());
    assert_eq!(explore(case.program()), Some(hazards.iter().copied().collect()), "{case:?}");
    checker_agrees_with_explorer(&case);
}

#[test]
fn a_wait_holds_only_its_pipe_unless_that_is_the_scalar_one() {
    for (held, hazards) in [(Move, &[][..]), (Scalar, &[]), (Vector, &[Hazard::Race])] {
        expect(hazards, |t| {
            let (x, a, b, flag) = (t.x, t.a, t.b, t.flag(&[0], 0, FlagDepth::Bit));
            t.core(0).copy_async(a, x);
            t.core(0).set(Io, flag);
            t.core(0).wait(held, flag);
            t.core(0).copy_async(b, a);
        });
    }
}

#[test]
fn a_drain_orders_one_pipe_and_a_set_does_not() {
    for (drains, hazards) in [(true, &[][..]), (false, &[Hazard::Race])] {
        expect(hazards, |t| {
            let (x, z, a, flag) = (t.x, t.z, t.a, t.flag(&[0], 0, FlagDepth::Bit));
            t.core(0).copy_async(a, x);
            t.core(0).emit(Io, if drains { Op::Drain } else { Op::Set(flag) });
            t.core(0).copy_async(z, a);
            if !drains {
                t.core(0).wait(Scalar, flag);
            }
        });
    }
}

#[test]
fn a_wait_before_its_set_hangs_once_its_queue_is_full() {
    for (fills, hazards) in [(1, &[][..]), (2, &[Hazard::Deadlock])] {
        expect(hazards, |t| {
            let (a, flag) = (t.a, t.flag(&[0], 0, FlagDepth::Bit));
            t.core(0).wait(Vector, flag);
            t.core(0).repeat(fills, move |s, _| s.vector(Function::Convert, a, [0.0.into()]));
            t.core(0).set(Io, flag);
        });
    }
}

#[test]
fn a_wait_needs_every_setter() {
    for (setters, hazards) in [(&[1, 2][..], &[][..]), (&[1], &[Hazard::Race])] {
        expect(hazards, |t| {
            let (x, z, a, flag) = (t.x, t.z, t.a, t.flag(setters, 0, FlagDepth::Counter(1)));
            t.core(1).copy_async(z.slice(0..4), x.slice(0..4));
            t.core(2).copy_async(z.slice(4..8), x.slice(4..8));
            setters.iter().for_each(|&core| t.core(core).set(Io, flag));
            t.core(0).wait(Io, flag);
            t.core(0).copy_async(a, z);
        });
    }
}

#[test]
fn flags_are_reused_overflow_and_leak() {
    for (depth, waits, hazards) in [
        (FlagDepth::Counter(2), 2, &[][..]),
        (FlagDepth::Counter(1), 2, &[Hazard::FlagOverflow]),
        (FlagDepth::Bit, 2, &[Hazard::FlagReuse]),
        (FlagDepth::Counter(2), 1, &[Hazard::FlagLeak]),
        (FlagDepth::Counter(2), 3, &[Hazard::Deadlock]),
    ] {
        expect(hazards, |t| {
            let flag = t.flag(&[1], 0, depth);
            t.core(1).repeat(2, move |stream, _| stream.set(Io, flag));
            t.core(0).repeat(waits, move |stream, _| stream.wait(Scalar, flag));
        });
    }
}

#[test]
fn a_barrier_needs_the_memory_core() {
    for (parties, hazards) in [(5, &[][..]), (4, &[Hazard::Deadlock])] {
        expect(hazards, |t| {
            let (x, z, a) = (t.x, t.z, t.a);
            t.core(1).copy_async(z, x);
            (0..parties).for_each(|core| t.core(core).barrier(Barrier::Cluster));
            t.core(0).copy_async(a, z);
        });
    }
}

#[test]
fn interleaved_regions_race_only_where_they_meet() {
    for (stride, hazards) in [(2, &[][..]), (3, &[Hazard::Race])] {
        expect(hazards, |t| {
            let (x, z) = (t.x.slice(0..3), t.z);
            t.core(0).copy_async(z.strided(0, &[(3, 2)]), x);
            t.core(1).copy_async(z.strided(1, &[(3, stride)]), x);
        });
    }
}

#[test]
fn like_atomics_and_equal_fills_do_not_race() {
    for (function, hazards) in [(Function::Add, &[][..]), (Function::Max, &[Hazard::Race])] {
        expect(hazards, |t| {
            let (x, z) = (t.x, t.z);
            t.core(0).copy_atomic(Function::Add, z, x);
            t.core(1).copy_atomic(function, z, x);
        });
    }
    for (value, hazards) in [(1.25, &[][..]), (2.0, &[Hazard::Race])] {
        expect(hazards, |t| {
            let a = t.a;
            t.core(0).vector(Function::Convert, a, [1.0.into()]);
            t.core(0).vector(Function::Convert, a, [value.into()]);
        });
    }
}

#[test]
fn poison_is_a_fault_only_in_a_result() {
    for (stored, hazards) in [(4, &[][..]), (5, &[Hazard::Uninitialised])] {
        expect(hazards, |t| {
            let (x, z, a, b) = (t.x, t.z, t.a, t.b);
            t.core(0).copy(a.slice(0..4), x.slice(0..4));
            t.core(0).vector(Function::Abs, b, [a.into()]);
            t.core(0).copy(z.slice(0..stored), b.slice(0..stored));
        });
    }
    expect(&[Hazard::Uninitialised], |t| {
        let z = t.z.at(0);
        t.core(0).scalar(Function::Convert, z, [Register::new(0, DType::I32).into()]);
    });
    expect(&[Hazard::Unwritten], |t| {
        let (x, y) = (t.x, t.builder.output("y", DType::I32, &[9]));
        t.core(0).copy(y.slice(0..8), x);
    });
}

#[test]
fn shared_addresses_are_an_overlap_only_if_lost_bytes_are_read() {
    for (reads_alias, hazards) in [(true, &[][..]), (false, &[Hazard::Overlap])] {
        expect(hazards, |t| {
            let (x, z, a, alias) = (t.x, t.z, t.a, t.alias);
            t.core(0).copy(a, x);
            t.core(0).copy(alias, x);
            t.core(0).copy(z, if reads_alias { alias } else { a });
        });
    }
}

#[test]
fn either_of_two_pipes_may_take_a_token() {
    // If the vector pipe takes the only token, the second set is never dispatched.
    expect(&[Hazard::Deadlock], |t| {
        let flag = t.flag(&[0], 0, FlagDepth::Counter(2));
        t.core(0).set(Io, flag);
        t.core(0).wait(Vector, flag);
        t.core(0).wait(Scalar, flag);
        t.core(0).set(Io, flag);
    });
}

#[test]
fn a_twin_store_does_not_hide_an_earlier_store_of_other_values() {
    expect(&[Hazard::Race, Hazard::SameLineRace], |t| {
        let (x, z) = (t.x, t.z.slice(0..4));
        t.core(0).copy(z, x.slice(4..8));
        (0..2).for_each(|core| t.core(core).copy_async(z, x.slice(0..4)));
    });
}

#[test]
fn stores_beyond_a_full_queue_are_still_compared() {
    expect(&[Hazard::Race, Hazard::Deadlock], |t| {
        let (x, z, flag) = (t.x, t.z, t.flag(&[0], 0, FlagDepth::Bit));
        t.core(0).wait(Io, flag);
        t.core(0).emit(Io, Op::Drain);
        t.core(0).copy_async(z, x);
        t.core(0).set(Vector, flag);
        t.core(1).copy_async(z, x);
    });
}

#[test]
fn a_buffer_on_top_of_a_tensor_can_spoil_it() {
    // The input lies at address 0, and the result at 128.
    for (address, reads_input, syncs, hazards) in [
        (256, false, true, &[][..]),
        (0, false, true, &[Hazard::Overlap]),
        (0, true, false, &[Hazard::Race]),
        (0, true, true, &[Hazard::Overlap]),
        (128, false, true, &[Hazard::Overlap]),
    ] {
        expect(hazards, |t| {
            let (x, a, b) = (t.x, t.a, t.b);
            let top = t.builder.alloc_at(t.cores[0], Memory::Gdram, address, "v", DType::I32, &[8]);
            t.core(0).copy_async(top, a);
            if syncs {
                t.core(0).sync();
            }
            if reads_input {
                t.core(0).copy_async(b, x);
            }
        });
    }
}

#[test]
fn a_wait_that_is_left_without_a_token_is_still_a_rival() {
    // The race needs the io pipe to get the one token, which the scalar pipe may take instead.
    expect(&[Hazard::Race, Hazard::Deadlock], |t| {
        let (x, z, a, flag) = (t.x, t.z, t.a, t.flag(&[1], 0, FlagDepth::Counter(2)));
        t.core(0).wait(Io, flag);
        t.core(0).copy_async(a, z);
        t.core(0).wait(Scalar, flag);
        t.core(1).copy_async(z, x);
        t.core(1).set(Scalar, flag);
    });
}
