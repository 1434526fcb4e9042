//! What a session gives any front end, shown with one that is only a list of steps.

use std::sync::Arc;

use tileproof::kernel::{CheckOptions, FindingKind, Safety, Schedule, check, time};
use tileproof::{DType, ascend, mlu};
use tileproof_device::machine::{Initial, MachineOptions};
use tileproof_device::program::function::Rounding;
use tileproof_device::program::target::{Memory, Pipe, Target};
use tileproof_device::program::{
    Barrier, Core, ElementType, Formula, Frame, Function, Grid, Launch, Operand, Operation,
    OperationKind, Origin, Routine, Scalar, Site, View,
};
use tileproof_device::session::{
    Argument, ArgumentKind, Contents, Dispatch, FrontEnd, Session, SessionOptions, Stop,
};

const U16: ElementType = ElementType::Int { width: 16, is_unsigned: true };

type Step<'s> = &'s dyn Fn(&mut Dispatch, Core) -> Result<(), Stop>;

/// Every core that has a task runs the steps. Step n is line n of `steps.h`, which line 40 of `kernel.c` calls.
struct Steps<'s> {
    steps: &'s [Step<'s>],
    next: Vec<usize>,
}

impl FrontEnd for Steps<'_> {
    fn resume(&mut self, core: Core, session: &mut Session) {
        let kernel = session.layout.frame(Frame { file: "kernel.c".into(), caller: None });
        let caller = Some(Site::Text { line: 40, frame: kernel });
        let frame = session.layout.frame(Frame { file: "steps.h".into(), caller });
        let next = &mut self.next[core.index()];
        loop {
            let site = Site::Text { line: *next as u32 + 1, frame };
            let mut dispatch = session.at(core, Origin { site, step: "", tile: None });
            let Some(step) = self.steps.get(*next).filter(|_| core.task().is_some()) else {
                return dispatch.end();
            };
            match step(&mut dispatch, core) {
                Ok(()) => *next += 1,
                Err(Stop::Blocked) => return,
                Err(Stop::Halt(halt)) => return dispatch.halt(halt),
            }
        }
    }
}

fn session(target: &Target, launch: Launch, schedule: Schedule) -> Session {
    let machine = MachineOptions { has_data: true, ..Default::default() };
    let options = SessionOptions {
        has_contents: true,
        records: true,
        schedule,
        machine,
        ..Default::default()
    };
    Session::new(target, launch, options)
}

fn vector_cores(blocks: usize, schedule: Schedule) -> Session {
    session(&ascend::Device::default().target(), Launch::vector(blocks), schedule)
}

fn run(session: &mut Session, steps: &[Step]) {
    let next = vec![0; session.layout.cores.len()];
    session.run(&mut Steps { steps, next });
    assert_eq!(session.stopped(), None);
}

fn tensor(session: &mut Session, ty: ElementType, bits: &[u64]) -> View {
    let bytes: Vec<u8> =
        bits.iter().flat_map(|bits| bits.to_le_bytes()[..ty.size()].to_vec()).collect();
    let argument =
        Argument { name: "t".into(), ty, bytes: Some(bytes.len()), kind: ArgumentKind::Tensor };
    let buffer = session.argument(
        argument,
        Contents::Given(Initial::Data(Arc::new(
            bytes.iter().map(|&byte| byte as i8).collect::<Vec<_>>().into(),
        ))),
    );
    View::dense(buffer, ty, &[bits.len() as i64])
}

fn contents(session: &mut Session, view: &View) -> Vec<u64> {
    session.peek(view).unwrap().iter(view.len()).map(|element| element.bits).collect()
}

fn element(view: &View, index: usize) -> View {
    view.clone().narrowed(0, index as i64, 1, 1)
}

fn call(
    dispatch: &mut Dispatch,
    pipe: Pipe,
    kind: OperationKind,
    reads: &[&View],
    to: &View,
) -> Result<(), Stop> {
    let reads = reads.iter().map(|&view| Operand::View(view.clone()));
    Ok(dispatch.call(pipe, Routine::new("step", vec![Operation::new(kind, reads, to.clone())]))?)
}

fn fill(dispatch: &mut Dispatch, pipe: Pipe, to: View, bits: u64) -> Result<(), Stop> {
    let operation = Operation::copy(to, Operand::Scalar(Scalar::known(bits)));
    Ok(dispatch.call(pipe, Routine::new("fill", vec![operation]))?)
}

#[test]
fn a_mask_keeps_what_it_leaves_out_and_unsigned_integers_compare_as_such() {
    let mut session = vector_cores(1, Schedule::InOrder);
    let x = tensor(&mut session, U16, &[1, 0x8000, 0xffff, 4]);
    let y = tensor(&mut session, U16, &[7; 4]);
    let mask = tensor(&mut session, ElementType::BYTE, &[0b1011]);
    let mask = View::dense(mask.buffer, ElementType::BOOL, &[4]);
    let larger = OperationKind::MaskedMap(Formula::on(Function::Max, U16));
    run(
        &mut session,
        &[&|dispatch, _| call(dispatch, Pipe::Vector, larger.clone(), &[&x, &y, &mask], &y)],
    );
    assert_eq!(contents(&mut session, &y), [7, 0x8000, 7, 7]);
}

#[test]
fn a_conversion_rounds_as_its_formula_says() {
    let [float, integer] = [DType::F32, DType::I32].map(ElementType::from);
    for (rounding, expected) in [
        (Rounding::Even, [2, 4, -2]),
        (Rounding::Away, [3, 4, -3]),
        (Rounding::Down, [2, 3, -3]),
        (Rounding::Up, [3, 4, -2]),
        (Rounding::Zero, [2, 3, -2]),
        (Rounding::Odd, [3, 3, -3]),
    ] {
        let mut session = vector_cores(1, Schedule::InOrder);
        let x = tensor(&mut session, float, &[2.5, 3.5, -2.5].map(|value| float.nearest(value)));
        let y = tensor(&mut session, integer, &[0; 3]);
        let convert = OperationKind::Map(Formula {
            rounding,
            ..Formula::new(Function::Convert, float, integer)
        });
        run(
            &mut session,
            &[&|dispatch, _| call(dispatch, Pipe::Vector, convert.clone(), &[&x], &y)],
        );
        assert_eq!(
            contents(&mut session, &y),
            expected.map(|value| integer.wrapped(value)),
            "{rounding:?}"
        );
    }
}

#[test]
fn tasks_take_turns_on_the_cores_and_know_their_places() {
    let grid = Grid([5, 4, 10]);
    let launch = |tasks: usize| {
        let mut session = vector_cores(tasks, Schedule::Seed(1));
        let y = tensor(&mut session, U16, &vec![0; 64 * tasks]);
        run(
            &mut session,
            &[&|dispatch, core| {
                let task = core.task().unwrap();
                let [along_x, along_y, along_z] = grid.place(task);
                fill(
                    dispatch,
                    Pipe::Mte3,
                    element(&y, 64 * task),
                    (100 * along_z + 10 * along_y + along_x) as u64,
                )
            }],
        );
        (contents(&mut session, &y), session.finish())
    };
    let (places, program) = launch(200);
    assert_eq!([4, 5, 20, 199].map(|task| places[64 * task]), [4, 10, 100, 934]);
    assert_eq!(check(&program, &CheckOptions::default()).verdict, Safety::Safe);
    let [one_wave, five_waves] = [&launch(48).1, &program].map(|program| time(program).unwrap());
    assert_eq!(five_waves.busy_cores, one_wave.busy_cores);
    assert!(five_waves.modelled_time_us > one_wave.modelled_time_us);
}

#[test]
fn a_later_launch_reads_what_an_earlier_one_wrote_and_branches_on_it() {
    let mut session = vector_cores(2, Schedule::Seed(3));
    let [x, y] = [(); 2].map(|()| tensor(&mut session, U16, &[0; 3]));
    run(
        &mut session,
        &[&|dispatch, core| fill(dispatch, Pipe::Mte3, element(&x, core.index()), 2)],
    );
    let first = session.next_launch(Launch::vector(1));
    run(
        &mut session,
        &[&|dispatch, _| {
            let index = dispatch.load("load", element(&x, 1))?;
            assert!(index.element.is_known());
            fill(dispatch, Pipe::Mte3, element(&y, index.element.bits as usize), 9)
        }],
    );
    assert_eq!(contents(&mut session, &y), [0, 0, 9]);
    for program in [first, session.finish()] {
        let report = check(&program, &CheckOptions::default());
        assert_eq!(report.verdict, Safety::Safe, "{report}");
    }
}

/// Each of four MLU cores stores its number, and then copies its neighbour's.
fn exchange(has_barrier: bool, schedule: Schedule) -> (Vec<u64>, tileproof::kernel::CheckReport) {
    let mut session = session(&mlu::Device::default().target(), Launch::union(1, 4), schedule);
    let [x, y] = [(); 2].map(|()| tensor(&mut session, U16, &[9; 4]));
    let store: Step =
        &|dispatch, core| fill(dispatch, Pipe::Io, element(&x, core.index()), core.index() as u64);
    let meet: Step = &|dispatch, _| {
        if has_barrier {
            dispatch.barrier(Barrier::ComputeCores);
        }
        Ok(())
    };
    let copy: Step = &|dispatch, core| {
        let from = element(&x, (core.index() + 1) % 4);
        call(dispatch, Pipe::Io, OperationKind::Copy, &[&from], &element(&y, core.index()))
    };
    run(&mut session, &[store, meet, copy]);
    (contents(&mut session, &y), check(&session.finish(), &CheckOptions::default()))
}

#[test]
fn a_barrier_orders_cores_and_a_race_without_it_names_its_callers() {
    let seeds = || (0..20).map(Schedule::Seed);
    for (values, report) in seeds().map(|seed| exchange(true, seed)) {
        assert_eq!((values, report.verdict), (vec![1, 2, 3, 0], Safety::Safe), "{report}");
    }
    assert!(seeds().any(|seed| exchange(false, seed).0.contains(&9)));
    let (_, report) = exchange(false, Schedule::InOrder);
    let race = &report.findings[0];
    assert_eq!(race.kind, FindingKind::Race);
    let mut chains: Vec<Vec<_>> = race
        .places
        .iter()
        .map(|place| place.chain().map(|step| (step.file.as_str(), step.line)).collect())
        .collect();
    chains.sort();
    assert_eq!(chains, [[("steps.h", 1), ("kernel.c", 40)], [("steps.h", 3), ("kernel.c", 40)]]);
}

#[test]
fn memory_that_a_core_places_starts_as_poison() {
    let mut session = vector_cores(1, Schedule::InOrder);
    let y = tensor(&mut session, U16, &[0; 16]);
    run(
        &mut session,
        &[&|dispatch, _| {
            let tile = View::dense(
                dispatch.place("tile".into(), Memory::Ub, 0..32, [].into_iter(), None),
                U16,
                &[16],
            );
            fill(dispatch, Pipe::Vector, tile.clone().narrowed(0, 0, 10, 1), 1)?;
            dispatch.order([Pipe::Vector, Pipe::Mte3]);
            call(dispatch, Pipe::Mte3, OperationKind::Copy, &[&tile], &y)
        }],
    );
    let poisoned = session.poisoned();
    assert_eq!(poisoned.iter().map(|found| found.elements).collect::<Vec<_>>(), [6]);
}
