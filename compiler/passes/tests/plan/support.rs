//! Small kernels in a short notation, and checks that every plan must pass.

use tileproof_hivm::eval::{Kernel, Launch, Number, Outcome, Question, compare};
use tileproof_hivm::ir::{Editor, Module, Op};
use tileproof_hivm::{Form, parse};
use tileproof_passes::Refusal;
use tileproof_passes::plan::{Options, Plan, plan_memory};

/// The bytes of a `$T`.
pub const TILE: u64 = 64;
pub const WORKSPACE: &str = "mem-plan-mode=global-work-space-plan";
pub const WORKSPACE_REUSE: &str =
    "mem-plan-mode=global-work-space-plan enable-global-workspace-reuse=true";

/// Spells out `$T`, a tile in UB; `$G`, one in GM; `$ub` and `$gm`; and these lines:
///
/// | Line | Meaning |
/// |---|---|
/// | `new a` | `%a` is a new tile |
/// | `load a` | the same, with the next part of the input; `reload a` has no new tile |
/// | `add c a b` | `%c` is a new tile that holds `%a + %b` |
/// | `store a` | to the next part of the output |
/// | `spill w a`, `fetch a w` | to a new tile of the workspace, and from one to a new tile |
///
/// In a loop, "next" also moves on with `%i`.
pub fn expand(text: &str) -> String {
    let line = |(at, line): (usize, &str)| {
        let part = |of| {
            let map = format!("affine_map<(d0) -> (d0 * 16 + {})>", at * 128);
            format!(
                "%o{at} = affine.apply {map}(%I)\n%p{at} = memref.reinterpret_cast {of} to offset: \
                 [%o{at}], sizes: [16], strides: [1] : $A to $P\n"
            )
        };
        let new = |a| format!("%{a} = memref.alloc() : $T\n");
        let load = |a| part("%in") + &format!("hivm.hir.load ins(%p{at} : $P) outs(%{a} : $T)");
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["new", a] => new(a),
            ["load", a] => new(a) + &load(a),
            ["reload", a] => load(a),
            ["add", c, a, b] => {
                new(c) + &format!("hivm.hir.vadd ins(%{a}, %{b} : $T, $T) outs(%{c} : $T)")
            }
            ["store", a] => {
                part("%out") + &format!("hivm.hir.store ins(%{a} : $T) outs(%p{at} : $P)")
            }
            ["spill", w, a] => format!(
                "%{w} = memref_ext.alloc_workspace() from %ws : from $W to $G\n\
                 hivm.hir.store ins(%{a} : $T) outs(%{w} : $G)"
            ),
            ["fetch", a, w] => new(a) + &format!("hivm.hir.load ins(%{w} : $G) outs(%{a} : $T)"),
            _ => line.to_owned(),
        }
    };
    // The depth of braces at which `%i` was defined.
    let (mut depth, mut loop_depth, mut lines) = (0, None, Vec::new());
    for (at, source) in text.split([';', '\n']).enumerate() {
        if source.contains("for %i") || source.contains("(%i: index") {
            loop_depth = Some(depth - usize::from(!source.contains("for %i")));
        }
        depth = depth + source.matches('{').count() - source.matches('}').count();
        loop_depth = loop_depth.filter(|&outside| outside < depth);
        lines.push(
            line((at, source)).replace("%I", if loop_depth.is_some() { "%i" } else { "%c0" }),
        );
    }
    let types = [
        ("$T", "memref<16xi32, $ub>"),
        ("$G", "memref<16xi32, $gm>"),
        ("$A", "memref<?xi32, $gm>"),
        ("$W", "memref<?xi8, $gm>"),
        ("$P", "memref<16xi32, strided<[1], offset: ?>, $gm>"),
        ("$ub", "#hivm.address_space<ub>"),
        ("$gm", "#hivm.address_space<gm>"),
    ];
    types.iter().fold(lines.join("\n"), |text, (short, long)| text.replace(short, long))
}

/// A kernel whose `%n` is a number of trips, and whose `%odd` says whether that is odd.
pub fn kernel(body: &str) -> String {
    expand(&format!(
        "func.func @kernel(%in: $A, %out: $A, %n: index, %ws: $W {{hacc.arg_type = \
         #hacc.arg_type<workspace>}}) {{
         %c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index
         %c2 = arith.constant 2 : index; %parity = arith.remui %n, %c2 : index
         %odd = arith.cmpi eq, %parity, %c1 : index
         {body}
         return
         }}"
    ))
}

pub struct Planned {
    pub before: Module,
    pub after: Module,
    pub plans: Vec<Plan>,
}

fn assert_valid(plan: &Plan) {
    let placed: Vec<_> = plan.buffers.iter().zip(&plan.offsets).collect();
    assert_eq!(plan.buffers.len(), plan.offsets.len());
    assert_eq!(placed.iter().map(|&(buffer, at)| at + buffer.size).max(), Some(plan.peak));
    assert!(plan.capacity.is_none_or(|capacity| plan.peak <= capacity));
    for (index, &(a, &a_at)) in placed.iter().enumerate() {
        assert_eq!(a_at % a.alignment, 0);
        for &(b, &b_at) in &placed[..index] {
            let meet_in_time = a.live.start.max(b.live.start) < a.live.end.min(b.live.end);
            let share_bytes = a_at.max(b_at) < (a_at + a.size).min(b_at + b.size);
            assert!(!(meet_in_time && share_bytes), "{plan:?}");
        }
    }
}

/// `options` are as on the vendor's command line.
pub fn try_plan(text: &str, options: &str) -> Result<Planned, Refusal> {
    let before = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let (mut ir, mut chosen) = (Editor::new(before.clone()), Options::default());
    for (name, value) in options.split_whitespace().filter_map(|option| option.split_once('=')) {
        chosen.set(name, value).unwrap();
    }
    let plans = plan_memory(&mut ir, &chosen)?;
    plans.iter().for_each(assert_valid);
    Ok(Planned { before, after: parse(ir.print(Form::Custom)).unwrap(), plans })
}

pub fn plan(text: &str, options: &str) -> Planned {
    try_plan(text, options).unwrap_or_else(|refusal| panic!("{refusal}\n{text}"))
}

/// Plans a [`kernel`], and checks that it keeps its meaning for 0 to 5 trips.
pub fn checked(body: &str, options: &str) -> Planned {
    let planned = plan(&kernel(body), options);
    planned.assert_agrees_on_any_trips();
    planned
}

pub fn comparison(before: &Module, after: &Module, launch: &Launch) -> (Outcome, usize) {
    let [before, after] = [before, after].map(|module| Kernel::find(module, None).unwrap());
    let found = compare(
        &launch.bind(&before).unwrap(),
        &launch.bind(&after).unwrap(),
        Question::Refinement,
        1,
    )
    .unwrap();
    (found.outcome, found.compared)
}

impl Planned {
    pub fn assert_agrees_on_any_trips(&self) {
        let compared = (0..=5).map(|trips| {
            let scalars = vec![("arg2".to_owned(), Number::Int(trips))];
            let launch = Launch { scalars, ..Launch::default() };
            let (outcome, compared) = comparison(&self.before, &self.after, &launch);
            let agrees = matches!(outcome, Outcome::Agree | Outcome::AgreeWhereDefined(_));
            assert!(agrees, "{trips}: {outcome:?}\n{}", self.after.print(Form::Custom));
            compared
        });
        assert!(compared.sum::<usize>() > 0);
    }

    pub fn peak(&self) -> u64 {
        self.plans.iter().map(|plan| plan.peak).max().unwrap()
    }

    pub fn count(&self, name: &str) -> usize {
        self.after.top().walk().filter(|op| op.name() == name).count()
    }

    pub fn copies(&self) -> usize {
        self.count("hivm.hir.copy")
    }

    /// Those of each placed buffer, in the order of the text.
    pub fn addresses(&self) -> Vec<Vec<u64>> {
        self.after.top().walk().map(addresses).filter(|list| !list.is_empty()).collect()
    }
}

pub fn addresses(op: Op) -> Vec<u64> {
    let group = if op.name() == "memref_ext.alloc_workspace" { "offset" } else { "addrs" };
    op.group(group).map(|address| address.constant().unwrap().as_int().unwrap() as u64).collect()
}
