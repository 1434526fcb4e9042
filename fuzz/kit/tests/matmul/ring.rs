//! The real programs meet the hypotheses of `theories/order/Ring.v`: `runs_ring`, `looks_back` and
//! `have_room`. The plans come from `RingTable.v`, which Coq holds to the proved definitions.

use std::collections::{BTreeMap, HashMap};

use tileproof_device::kernels::ascend::{self, Problem, Ratio, Settings};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, FlagDepth, Instruction, Layout, Op, Program, Region};
use tileproof_tensor::{Activation, DType};

const THEORY: &str = include_str!("../../../../proofs/theories/order/RingTable.v");

/// An instruction as Coq writes it, such as `On Mte2 (Read 3)`.
type Step = String;

/// The plans of the cube core and of a vector core, by slots and tiles.
type Table = BTreeMap<(usize, usize), [Vec<Step>; 2]>;

fn between(opening: &str, closing: &str) -> &'static str {
    THEORY.split_once(opening).unwrap().1.split_once(closing).unwrap().0
}

fn counter_limit() -> u32 {
    between("counter_limit = ", ".").parse().unwrap()
}

fn table() -> Table {
    let steps = |list: &str| {
        list.split(';').map(str::trim).filter(|step| !step.is_empty()).map(Step::from).collect()
    };
    let parts: Vec<_> = between(":= [\n", "\n].").split(['[', ']']).collect();
    let rows = parts.chunks_exact(4).map(|row| {
        let mut sizes = row[0].split(['(', ',']).filter_map(|word| word.trim().parse().ok());
        ((sizes.next().unwrap(), sizes.next().unwrap()), [steps(row[1]), steps(row[3])])
    });
    rows.collect()
}

fn demand(holds: bool, hypothesis: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(hypothesis) }
}

/// One block of a launch.
struct Ring<'p> {
    layout: &'p Layout,
    settings: &'p Settings,
    block: usize,
    cube: usize,
    vectors: Vec<usize>,
    filled: Flag,
    freed: Flag,
    workspace: usize,
}

impl<'p> Ring<'p> {
    fn find(
        layout: &'p Layout,
        settings: &'p Settings,
        block: usize,
    ) -> Result<Self, &'static str> {
        let cores = |is_vector| -> Vec<_> {
            let own = layout.cores.iter().filter(|core| core.cluster() == block);
            own.filter(|core| core.sub_block().is_some() == is_vector).map(|c| c.index()).collect()
        };
        let (cubes, vectors) = (cores(false), cores(true));
        let count = if settings.ratio == Ratio::OneToOne { 1 } else { 2 };
        demand((cubes.len(), vectors.len()) == (1, count), "the ratio")?;
        let flag = |name: &str, setters: &[usize], waiters: &[usize]| {
            let is_it = |flag: &Flag| {
                let spec = &layout.flags[flag.index()];
                (&spec.name[..], &spec.setters[..], &spec.waiters[..], spec.depth)
                    == (name, setters, waiters, FlagDepth::Counter(counter_limit()))
            };
            layout.flag_ids().find(is_it).ok_or("the flags' parties and depth")
        };
        let filled = flag("cross-core flag 5", &cubes, &vectors)?;
        let freed = flag("cross-core flag 3", &vectors, &cubes)?;
        let workspace =
            layout.buffers.iter().position(|buffer| buffer.name.as_ref() == "workspace").unwrap();
        let own = &layout.buffers[workspace];
        let sharers = layout.buffers.iter().filter(|other| {
            other.memory == own.memory && other.address < own.end() && own.address < other.end()
        });
        demand(sharers.count() == 1, "no other name for the workspace")?;
        Ok(Self { layout, settings, block, cube: cubes[0], vectors, filled, freed, workspace })
    }

    /// The theory's slots are apart, and belong to one ring. So must these bytes be.
    fn slot(&self, region: &Region) -> Result<usize, &'static str> {
        let bytes = self.settings.tile_m * self.settings.tile_n * DType::I32.size();
        let (cell, blocks) = (region.offset() / bytes, self.settings.cores.unwrap());
        demand(region.end() <= (cell + 1) * bytes && cell % blocks == self.block, "own slots")?;
        Ok(cell / blocks)
    }

    /// What `in_ring` sees of a stream.
    fn steps(&self, stream: &[Instruction]) -> Result<Vec<Step>, &'static str> {
        let mut steps = Vec::new();
        for Instruction { pipe, op, .. } in stream {
            for (flag, name) in [(self.filled, "Filled"), (self.freed, "Freed")] {
                match *op {
                    Op::Set(set) if set == flag => {
                        steps.push(format!("On {pipe:?} (Signal {name})"))
                    }
                    Op::Wait(on) if on == flag => steps.push(format!("On {pipe:?} (Wait {name})")),
                    _ => {}
                }
            }
            let reads = op.sources().map(|region| ("Read", region));
            for (verb, region) in reads.chain(op.destination().map(|region| ("Write", region))) {
                if region.buffer() == self.workspace {
                    steps.push(format!("On {pipe:?} ({verb} {})", self.slot(region)?));
                }
            }
        }
        Ok(steps)
    }

    /// `one_pipe`, `looks_back` and `have_room`, and that the theory has every operation.
    fn check_other_flags(&self, core: usize, stream: &[Instruction]) -> Result<(), &'static str> {
        let (mut pipes, mut unused) = (HashMap::new(), HashMap::<Flag, usize>::new());
        for Instruction { pipe, op, .. } in stream {
            demand(self.layout.kind(core).queue(*pipe) > 0, "have_room")?;
            let (flag, is_set) = match *op {
                Op::Set(flag) => (flag, true),
                Op::Wait(flag) => (flag, false),
                Op::Copy { .. } | Op::Compute { .. } | Op::Reduce { .. } | Op::Matmul { .. } => {
                    continue;
                }
                Op::Drain | Op::Join(_) => continue,
                _ => return Err("a modelled operation"),
            };
            demand(pipes.entry((flag, is_set)).or_insert(pipe) == &pipe, "one_pipe")?;
            if flag != self.filled && flag != self.freed {
                let sets = unused.entry(flag).or_default();
                let is_own = self.layout.flags[flag.index()].setters == [core];
                demand(is_own && (is_set || *sets > 0), "looks_back")?;
                *sets = if is_set { *sets + 1 } else { *sets - 1 };
            }
        }
        Ok(())
    }
}

/// `follows`. Returns how often each access of the plan is made.
fn follow(plan: &[Step], steps: &[Step]) -> Result<Vec<usize>, &'static str> {
    let (mut steps, mut accesses) = (steps.iter().peekable(), Vec::new());
    for planned in plan {
        if planned.contains("(Read ") || planned.contains("(Write ") {
            accesses.push(std::iter::from_fn(|| steps.next_if_eq(&planned)).count());
        } else {
            demand(steps.next() == Some(planned), "follows")?;
        }
    }
    demand(steps.next().is_none(), "follows").map(|()| accesses)
}

/// Tiles are dealt to the blocks in turn.
fn shares(tiles: usize, blocks: usize) -> impl Iterator<Item = usize> {
    (0..blocks).map(move |block| (block..tiles).step_by(blocks).count())
}

/// The first hypothesis that a launch of so many tiles breaks, or else how often each vector core
/// reads each of its tiles.
fn examine(
    table: &Table,
    program: &Program,
    settings: &Settings,
    tiles: usize,
) -> Result<Vec<usize>, &'static str> {
    let mut streams = vec![Vec::new(); program.layout().cores.len()];
    program.instructions().for_each(|(at, instruction)| streams[at.core].push(instruction));
    let mut all_reads = Vec::new();
    for (block, share) in shares(tiles, settings.cores.unwrap()).enumerate() {
        let ring = Ring::find(program.layout(), settings, block)?;
        let accesses = |core: usize, plan| {
            ring.check_other_flags(core, &streams[core])?;
            follow(plan, &ring.steps(&streams[core])?)
        };
        let [cube_plan, vector_plan] = &table[&(settings.slots, share)];
        let writes = accesses(ring.cube, cube_plan)?;
        let reads = ring.vectors.iter().map(|&core| accesses(core, vector_plan));
        let reads = reads.collect::<Result<Vec<_>, _>>()?;
        let is_moved = |tile: usize| writes[tile] > 0 && reads.iter().any(|of| of[tile] > 0);
        demand((0..share).all(is_moved), "each tile is written and read")?;
        all_reads.extend(reads.concat());
    }
    Ok(all_reads)
}

fn small(ratio: Ratio, slots: usize, cores: usize) -> Settings {
    let mut settings = Settings::default();
    (settings.ratio, settings.slots, settings.cores) = (ratio, slots, Some(cores));
    (settings.tile_m, settings.tile_n, settings.tile_k, settings.vector_rows) = (32, 32, 32, 8);
    settings
}

/// A launch of so many tiles, with all else that shapes its streams left to chance.
fn random_launch(settings: &mut Settings, tiles: usize, random: &mut fastrand::Rng) -> Program {
    (settings.vector_buffers, settings.k_steps) = (random.usize(1..=2), random.usize(1..=2));
    settings.keep_x = random.bool();
    let across = if tiles.is_multiple_of(2) { random.usize(1..=2) } else { 1 };
    let (mut counts, mut bands) = (vec![0], tiles / across);
    while bands > 0 {
        let taken = random.usize(1..=bands);
        counts.push(taken * settings.tile_m - random.usize(..settings.tile_m));
        bands -= taken;
    }
    let n = across * settings.tile_n - random.usize(..settings.tile_n);
    let activation = [Activation::None, Activation::FastGelu][random.usize(..2)];
    let mut problem = Problem::new(random.usize(..100), n, &counts, activation);
    (problem.has_bias, problem.has_pertoken_scale) = (random.bool(), random.bool());
    ascend::grouped_matmul(&problem, settings).unwrap().program
}

#[test]
fn the_real_programs_run_the_proved_ring() {
    let (table, mut random) = (table(), fastrand::Rng::with_seed(5));
    let (mut launches, mut reads) = (0, Vec::new());
    for &(slots, share) in table.keys() {
        for (cores, fewer) in [(1, 0), (2, 0), (3, 0), (2, 1), (3, 2)] {
            let tiles = (cores * share).saturating_sub(fewer);
            if !shares(tiles, cores).all(|share| table.contains_key(&(slots, share))) {
                continue;
            }
            for ratio in [Ratio::OneToOne, Ratio::OneToTwo] {
                let mut settings = small(ratio, slots, cores);
                let program = random_launch(&mut settings, tiles, &mut random);
                let examined = examine(&table, &program, &settings, tiles);
                reads.extend(examined.unwrap_or_else(|broken| {
                    panic!("{tiles} tiles break `{broken}` with {settings:?}")
                }));
                launches += 1;
            }
        }
    }
    println!("{launches} launches, from {} rows", table.len());
    assert!(launches >= 6 * table.len() && table.len() >= 20);
    assert!((0..=4).all(|strips| reads.contains(&strips)));
}

#[test]
fn the_most_slots_allowed_are_the_proved_limit() {
    let problem = Problem::new(32, 32, &[32], Activation::None);
    let limit = counter_limit() as usize;
    let is_allowed = |&slots: &usize| {
        ascend::grouped_matmul(&problem, &small(Ratio::OneToTwo, slots, 1)).is_ok()
    };
    assert!((0..2 * limit).filter(is_allowed).eq(1..=limit));
    assert!(table().contains_key(&(limit, 2 * limit + 1)));
}

#[test]
fn any_edit_to_a_step_of_the_ring_is_refused() {
    let (table, settings) = (table(), small(Ratio::OneToTwo, 2, 1));
    let problem = Problem::new(32, 32, &[3 * 32], Activation::None);
    let sound = ascend::grouped_matmul(&problem, &settings).unwrap().program;
    let ring = Ring::find(sound.layout(), &settings, 0).unwrap();
    let broken = |place, edit: &dyn Fn(&Instruction) -> Vec<Instruction>| {
        let edited =
            sound.edited(|at, found| if at == place { edit(found) } else { vec![found.clone()] });
        examine(&table, &edited, &settings, 3).err()
    };
    let mut edited = 0;
    for (at, found) in sound.instructions() {
        if ring.steps(std::slice::from_ref(&found)).unwrap().is_empty() {
            let is_awaited = matches!(found.op, Op::Set(_));
            assert_eq!(broken(at, &|_| Vec::new()), is_awaited.then_some("looks_back"));
            continue;
        }
        let on_another_pipe = broken(at, &|x| vec![Instruction { pipe: Pipe::Mte3, ..x.clone() }]);
        if let Op::Copy { to, from, atomic } = found.op {
            let shift = |region: Region| {
                let next_slot = region.strided(32 * 32, &[(region.len(), 1)]);
                if region.buffer() == ring.workspace { next_slot } else { region }
            };
            let op = Op::Copy { to: shift(to), from: shift(from), atomic };
            let in_another_slot =
                broken(at, &|x| vec![Instruction { op: op.clone(), ..x.clone() }]);
            assert_eq!([on_another_pipe, in_another_slot], [Some("follows"); 2]);
        } else {
            assert_eq!(on_another_pipe, Some("one_pipe"));
            assert_eq!(broken(at, &|_| Vec::new()), Some("follows"));
            assert_eq!(broken(at, &|x| vec![x.clone(); 2]), Some("follows"));
        }
        edited += 1;
    }
    assert_eq!(edited, 3 * (3 + 2 * 4));
}
