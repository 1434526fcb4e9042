//! Every builtin, by its name.

use std::sync::LazyLock;

use foldhash::HashMap;
use tileproof_device::program::function::Rounding;
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Barrier, ElementType, Formula, Function as F};
use tileproof_device::session::Stop;
use tileproof_tensor::Format;

use super::atomics::Returns;
use super::builtin::{Builtin, Done};
use super::elementwise::Step::{self, A, Apply, B, Constant, Round};
use super::elementwise::{self, Form};
use super::gathers::Scattered::{Destination, Source};
use super::layouts::{self, Turn};
use super::selection::{self, Mask};
use super::{copies, gathers, products, reductions, streams};
use crate::launch::Answer;

pub type Perform = fn(&mut Builtin) -> Done;

/// Only the first two are performed by the memory core too.
pub enum Meaning {
    /// Whether a pointer is into this memory.
    Query(Memory),
    AnyCore(Perform),
    Compute(Perform),
    /// It returns a value.
    Valued(fn(&mut Builtin) -> Result<Answer, Stop>),
    Map(Vec<Step>, Form),
    Convert(Formula),
    Atomic(F, Returns),
}

pub static TABLE: LazyLock<HashMap<String, Meaning>> = LazyLock::new(|| {
    let mut table = HashMap::default();
    add_binary(&mut table);
    add_unary(&mut table);
    add_conversions(&mut table);
    add_atomics(&mut table);
    table.extend(ANY_CORE.map(|(name, perform)| (name.to_owned(), Meaning::AnyCore(perform))));
    table.extend(COMPUTE.map(|(name, perform)| (name.to_owned(), Meaning::Compute(perform))));
    table.extend(valued().map(|(name, meaning)| (name.to_owned(), meaning)));
    table
});

type Table = HashMap<String, Meaning>;

const ANY_CORE: [(&str, Perform); 23] = [
    ("__memcpy", |builtin| copies::memcpy(builtin, false)),
    ("__memcpy_async", |builtin| copies::memcpy(builtin, true)),
    ("__gather", |builtin| gathers::gather_or_scatter(builtin, Source, false)),
    ("__gather_async", |builtin| gathers::gather_or_scatter(builtin, Source, true)),
    ("__scatter", |builtin| gathers::gather_or_scatter(builtin, Destination, false)),
    ("__scatter_async", |builtin| gathers::gather_or_scatter(builtin, Destination, true)),
    ("__bang_gather_async", gathers::gather_from_gdram),
    ("__gdramset", |builtin| copies::set(builtin, Memory::Gdram, false)),
    ("__gdramset_async", |builtin| copies::set(builtin, Memory::Gdram, true)),
    ("__sramset", |builtin| copies::set(builtin, Memory::Sram, false)),
    ("__sync", streams::sync_all_streams),
    ("__sync_io", |builtin| streams::sync(builtin, &[Pipe::Io])),
    ("__sync_move", |builtin| streams::sync(builtin, &[Pipe::Move])),
    ("__sync_compute", streams::sync_compute),
    ("__sync_io_move_compute", streams::sync_io_move_compute),
    ("__sync_cluster", |builtin| streams::barrier(builtin, Barrier::Cluster)),
    ("__sync_all", |builtin| streams::barrier(builtin, Barrier::All)),
    ("__sync_all_ipu", |builtin| streams::barrier(builtin, Barrier::ComputeCores)),
    ("__sync_all_mpu", |builtin| streams::barrier(builtin, Barrier::MemoryCores)),
    ("__sync_all_ipu_within_cluster", |builtin| {
        streams::barrier(builtin, Barrier::ClusterComputeCores)
    }),
    // They only take turns at the memory's bandwidth, and order nothing.
    ("__bang_lock", |_| Ok(())),
    ("__bang_unlock", |_| Ok(())),
    // What `bang.h` calls when the count of a filter is used.
    ("await", |builtin| streams::sync(builtin, &[Pipe::Vector])),
];

const COMPUTE: [(&str, Perform); 37] = [
    ("__bang_write_value", copies::write_value),
    ("__memset_nram", copies::write_value),
    ("__nramset", copies::write_value),
    ("__nramset_async", |builtin| copies::set(builtin, Memory::Nram, true)),
    ("__memset_nram_async", |builtin| copies::set(builtin, Memory::Nram, true)),
    ("__bang_write_zero", copies::write_zero),
    ("__bang_move", copies::move_bytes),
    ("__extension", gathers::extension),
    ("__bang_fusion", elementwise::fusion),
    ("__bang_relun", elementwise::relun),
    ("__bang_incseq", elementwise::incseq),
    ("__bang_transpose", |builtin| layouts::turn(builtin, Turn::Transpose)),
    ("__bang_mirror", |builtin| layouts::turn(builtin, Turn::Mirror)),
    ("__bang_rotate90", |builtin| layouts::turn(builtin, Turn::Quarter)),
    ("__bang_rotate180", |builtin| layouts::turn(builtin, Turn::Half)),
    ("__bang_rotate270", |builtin| layouts::turn(builtin, Turn::ThreeQuarters)),
    ("__bang_pad", layouts::pad),
    ("__bang_reduce_sum", reductions::reduce_sum),
    ("__bang_argmax", |builtin| reductions::extreme(builtin, F::Max)),
    ("__bang_argmin", |builtin| reductions::extreme(builtin, F::Min)),
    ("__bang_max", |builtin| reductions::extreme(builtin, F::Max)),
    ("__bang_min", |builtin| reductions::extreme(builtin, F::Min)),
    ("__bang_sumpool", |builtin| reductions::pool(builtin, F::Add)),
    ("__bang_maxpool", |builtin| reductions::pool(builtin, F::MaxNumber)),
    ("__bang_minpool", |builtin| reductions::pool(builtin, F::MinNumber)),
    ("__bang_maxpool_index", |builtin| reductions::pool_index(builtin, F::MaxNumber)),
    ("__bang_minpool_index", |builtin| reductions::pool_index(builtin, F::MinNumber)),
    ("__bang_maxpool_value_index", |builtin| reductions::pool_value_index(builtin, F::MaxNumber)),
    ("__bang_minpool_value_index", |builtin| reductions::pool_value_index(builtin, F::MinNumber)),
    ("__bang_maxpool_bp", reductions::maxpool_backward),
    ("__bang_collect", |builtin| selection::filter(builtin, Mask::Elements).map(drop)),
    ("__bang_collect_bitindex", |builtin| selection::filter(builtin, Mask::Bits).map(drop)),
    ("__bang_select", selection::select),
    ("__bang_lut", selection::look_up),
    ("__bang_conv", products::conv),
    ("__bang_matmul", products::matmul),
    ("__bang_reshape_filter", products::reshape_filter),
];

fn valued() -> [(&'static str, Meaning); 9] {
    [
        ("__bang_sum", Meaning::Valued(reductions::sum)),
        (
            "__bang_count",
            Meaning::Valued(|builtin| selection::search(builtin, |set| Some(set.len() as u32))),
        ),
        (
            "__bang_findfirst1",
            Meaning::Valued(|builtin| selection::search(builtin, |set| set.first().copied())),
        ),
        (
            "__bang_findlast1",
            Meaning::Valued(|builtin| selection::search(builtin, |set| set.last().copied())),
        ),
        ("__bang_filter", Meaning::Valued(|builtin| selection::filter(builtin, Mask::Elements))),
        (
            "__bang_filter_bitindex",
            Meaning::Valued(|builtin| selection::filter(builtin, Mask::Bits)),
        ),
        ("__is_dram", Meaning::Query(Memory::Gdram)),
        ("__is_nram", Meaning::Query(Memory::Nram)),
        ("__is_sram", Meaning::Query(Memory::Sram)),
    ]
}

/// Each has a form for a scalar, and one whose second operand repeats.
fn add_binary(table: &mut Table) {
    let comparisons = [
        ("eq", F::Equal),
        ("ne", F::NotEqual),
        ("lt", F::Less),
        ("le", F::LessEqual),
        ("gt", F::Greater),
        ("ge", F::GreaterEqual),
    ];
    let others = [
        ("add", F::Add),
        ("sub", F::Sub),
        ("mul", F::Mul),
        ("div", F::Div),
        ("rem", F::Remainder),
        ("maxequal", F::Max),
        ("minequal", F::Min),
        ("maxeq", F::Max),
        ("mineq", F::Min),
        ("maximum", F::MaxNumber),
        ("minimum", F::MinNumber),
        ("nan_maximum", F::Max),
        ("nan_minimum", F::Min),
        ("band", F::And),
        ("bor", F::Or),
        ("bxor", F::Xor),
        ("sll", F::ShiftLeft),
        ("srl", F::ShiftRight),
    ];
    let plain = comparisons
        .into_iter()
        .chain(others)
        .map(|(name, function)| (name, vec![A, B, Apply(function)]));
    // 1 and 0 stand for true and false in any type, and the bits of those combine as they do.
    let truth = |operand| [operand, Constant(0.0), Apply(F::NotEqual)];
    let logical = [("and", F::And), ("or", F::Or), ("xor", F::Xor)];
    let logical = logical
        .map(|(name, function)| (name, [&truth(A)[..], &truth(B), &[Apply(function)]].concat()));
    for (name, recipe) in plain.chain(logical) {
        for suffix in ["", "_scalar", "_const"] {
            table.insert(
                format!("__bang_{name}{suffix}"),
                Meaning::Map(recipe.clone(), Form::Binary),
            );
        }
        table.insert(format!("__bang_cycle_{name}"), Meaning::Map(recipe, Form::Cycle));
    }
    for (name, function) in comparisons {
        table.insert(
            format!("__bang_{name}_bitindex"),
            Meaning::Map(vec![A, B, Apply(function)], Form::Bits),
        );
    }
    let hypot = vec![A, A, Apply(F::Mul), B, B, Apply(F::Mul), Apply(F::Add), Apply(F::Sqrt)];
    table.insert("__cn_vector_hypot_f32".to_owned(), Meaning::Map(hypot, Form::CountFirst));
    table.insert(
        "__cn_vector_mod_scalar_u64".to_owned(),
        Meaning::Map(vec![A, B, Apply(F::Remainder)], Form::CountFirst),
    );
}

fn add_unary(table: &mut Table) {
    let of = |function| vec![A, Apply(function)];
    let rows: [(&[&str], _); 21] = [
        (&["abs", "active_abs"], of(F::Abs)),
        (&["neg"], vec![A, Constant(-1.0), Apply(F::Mul)]),
        (&["square"], vec![A, A, Apply(F::Mul)]),
        (&["relu", "active_relu"], of(F::Relu)),
        (&["not"], vec![A, Constant(0.0), Apply(F::Equal)]),
        (&["bnot"], of(F::Not)),
        (&["floor"], vec![A, Round(Rounding::Down)]),
        (&["ceil"], vec![A, Round(Rounding::Up)]),
        (&["trunc"], vec![A, Round(Rounding::Zero)]),
        (&["recip", "active_recip", "active_reciphp"], of(F::Reciprocal)),
        (&["sqrt", "active_sqrt", "active_sqrthp"], of(F::Sqrt)),
        (&["rsqrt", "active_rsqrt", "active_rsqrthp"], of(F::Rsqrt)),
        (&["pow2", "active_pow2"], of(F::Exp2)),
        (&["log2", "log"], of(F::Log2)),
        (&["active_exp", "active_exphp", "active_exp_less_0"], of(F::Exp)),
        (&["active_log", "active_loghp"], of(F::Log)),
        (&["sin", "active_sin"], of(F::Sin)),
        (&["cos", "active_cos"], of(F::Cos)),
        (&["active_tanh"], of(F::Tanh)),
        (
            &["active_sign"],
            vec![A, Constant(0.0), Apply(F::Less), Constant(-1.0), Constant(1.0), Apply(F::Select)],
        ),
        (
            &["active_sigmoid"],
            vec![
                A,
                Apply(F::Negate),
                Apply(F::Exp),
                Constant(1.0),
                Apply(F::Add),
                Apply(F::Reciprocal),
            ],
        ),
    ];
    for (names, recipe) in rows {
        table.extend(
            names
                .iter()
                .map(|name| (format!("__bang_{name}"), Meaning::Map(recipe.clone(), Form::Unary))),
        );
    }
    for (name, function) in [("sin", F::Sin), ("cos", F::Cos)] {
        table.insert(
            format!("__cn_vector_{name}_f32"),
            Meaning::Map(of(function), Form::CountFirst),
        );
    }
    table.insert(
        "__cn_vector_cast_f32_to_s32".to_owned(),
        Meaning::Compute(elementwise::cast_to_int),
    );
}

/// With no suffix, a conversion to an integer rounds towards zero, and any other to nearest.
fn add_conversions(table: &mut Table) {
    let int = |width, is_unsigned| ElementType::Int { width, is_unsigned };
    let types = [
        ("float", ElementType::Float(Format::F32)),
        ("half", ElementType::Float(Format::F16)),
        ("bfloat16", ElementType::Float(Format::BF16)),
        ("int8", int(8, false)),
        ("uchar", int(8, true)),
        ("int16", int(16, false)),
        ("int32", int(32, false)),
        ("int", int(32, false)),
        ("uint32", int(32, true)),
        ("int64", int(64, false)),
    ];
    let modes = [
        ("_tz", Rounding::Zero),
        ("_dn", Rounding::Down),
        ("_up", Rounding::Up),
        ("_rd", Rounding::Away),
        ("_rn", Rounding::Even),
    ];
    for (source, from) in types {
        for (target, to) in types.into_iter().filter(|&(_, to)| to != from) {
            let plain = ("", if to.format().is_some() { Rounding::Even } else { Rounding::Zero });
            let rounds = from.format().is_some() || to.format().is_some();
            for (suffix, rounding) in modes.into_iter().filter(|_| rounds).chain([plain]) {
                let formula = Formula { rounding, ..Formula::new(F::Convert, from, to) };
                table
                    .insert(format!("__bang_{source}2{target}{suffix}"), Meaning::Convert(formula));
            }
        }
    }
}

fn add_atomics(table: &mut Table) {
    for (name, function) in [
        ("add", F::Add),
        ("max", F::Max),
        ("min", F::Min),
        ("and", F::And),
        ("or", F::Or),
        ("xor", F::Xor),
    ] {
        table
            .insert(format!("__bang_atomic_{name}"), Meaning::Atomic(function, Returns::OldValues));
        table.insert(
            format!("__bang_atomic_reduce_{name}"),
            Meaning::Atomic(function, Returns::Nothing),
        );
    }
}
