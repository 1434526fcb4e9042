//! The activations, in the order of operations of the vendor's library.

use tileproof_tensor::Activation;

use crate::program::Function::{self, Abs, Add, Div, Exp, Max, Min, Mul};
use crate::program::target::Pipe;
use crate::program::{Region, Stream, Value};

/// The f32 working space of a strip.
#[derive(Clone, Copy)]
pub(super) struct Scratch {
    pub dequantised: Region,
    pub broadcast: Region,
    pub product: Region,
    activated: Region,
}

impl Scratch {
    pub fn new(mut buffer: impl FnMut(&str) -> Region) -> Self {
        Self {
            dequantised: buffer("dequantised"),
            broadcast: buffer("broadcast"),
            product: buffer("product"),
            activated: buffer("activated"),
        }
    }

    pub fn map(self, view: impl Fn(Region) -> Region) -> Self {
        Self {
            dequantised: view(self.dequantised),
            broadcast: view(self.broadcast),
            product: view(self.product),
            activated: view(self.activated),
        }
    }
}

/// The vector pipe does not order its own instructions.
#[track_caller]
pub(super) fn then_barrier<const N: usize>(
    stream: &mut Stream,
    function: Function,
    to: Region,
    of: [Value; N],
) {
    stream.vector(function, to, of);
    stream.pipe_barrier(Pipe::Vector);
}

/// Returns where the result is. `z` is the dequantised values or the product, and the broadcast
/// scales are dead.
pub(super) fn activate(
    stream: &mut Stream,
    activation: Activation,
    z: Region,
    scratch: Scratch,
) -> Region {
    let y = scratch.activated;
    let t = scratch.broadcast;
    match activation {
        Activation::Relu => then_barrier(stream, Max, y, [z.into(), 0.0.into()]),
        Activation::Silu | Activation::FastGelu => {
            let slope = if activation == Activation::Silu { -1.0 } else { -1.702 };
            then_barrier(stream, Mul, t, [z.into(), slope.into()]);
            divide_by_one_plus_exp(stream, y, z, t);
        }
        Activation::GeluTanh => {
            then_barrier(stream, Mul, t, [z.into(), z.into()]);
            then_barrier(stream, Mul, t, [z.into(), t.into()]);
            then_barrier(stream, Mul, t, [t.into(), 0.044_715.into()]);
            then_barrier(stream, Add, t, [z.into(), t.into()]);
            then_barrier(stream, Mul, t, [t.into(), 1.595_769_121_605_730_8.into()]);
            then_barrier(stream, Abs, y, [t.into()]);
            then_barrier(stream, Mul, y, [y.into(), (-1.0).into()]);
            divide_by_one_plus_exp(stream, y, z, y);
            then_barrier(stream, Min, t, [t.into(), 0.0.into()]);
            then_barrier(stream, Exp, t, [t.into()]);
            then_barrier(stream, Mul, y, [y.into(), t.into()]);
        }
        _ => return z,
    }
    y
}

/// `to = z / (exp(t) + 1)`, which spoils `t`.
fn divide_by_one_plus_exp(stream: &mut Stream, to: Region, z: Region, t: Region) {
    then_barrier(stream, Exp, t, [t.into()]);
    then_barrier(stream, Add, t, [t.into(), 1.0.into()]);
    then_barrier(stream, Div, to, [z.into(), t.into()]);
}
