//! Planning keeps the meaning of random modules.

use tileproof_hivm::eval::{Launch, Outcome};
use tileproof_hivm::ir::{Editor, Op};
use tileproof_passes::RefusalKind;
use tileproof_passes::plan::{planning_keeps_meaning, random_module};

use crate::support::{comparison, plan, try_plan};

fn bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..random.usize(..160)).map(|_| random.u8(..)).collect()
}

#[test]
fn planning_keeps_the_meaning_of_random_modules() {
    let (mut compared, mut refused) = (0, 0);
    for seed in 0..400 {
        match planning_keeps_meaning(&bytes(seed)) {
            Ok((_, elements)) => compared += elements,
            Err(refusal) => {
                assert_eq!(refusal.kind, RefusalKind::Input, "seed {seed}: {refusal}");
                refused += 1;
            }
        }
    }
    assert!(compared > 100_000 && refused < 30, "{compared} elements, {refused} refusals");
}

#[test]
fn random_modules_expose_a_plan_that_shares_too_much() {
    let is_exposed = |seed: &u64| {
        let Ok(planned) = try_plan(&random_module(&bytes(*seed)), "") else { return false };
        let mut ir = Editor::new(planned.after);
        let casts = ir.top().walk().filter(|op| op.name() == "hivm.hir.pointer_cast");
        let casts: Vec<_> = casts.map(Op::id).collect();
        let first = ir.op(casts[0]).operands().next().unwrap().id();
        casts.into_iter().for_each(|cast| ir.set_group(cast, "addrs", [first]));
        matches!(comparison(&planned.before, &ir, &Launch::default()).0, Outcome::Differ(_))
    };
    assert!((0..40).filter(is_exposed).count() >= 20);
}

#[test]
fn planning_is_deterministic() {
    let text = random_module(&bytes(3));
    let (first, second) = (plan(&text, ""), plan(&text, ""));
    assert_eq!((first.after.difference(&second.after), first.plans), (None, second.plans));
}
