//! The kernel's activation on its own, so that its f32 result can be seen before the final cast.

use tileproof_tensor::{Activation, DType};

use super::Device;
use super::epilogue::{Scratch, activate};
use crate::program::target::Memory;
use crate::program::{Builder, Launch, LaunchError, Program};

const TILE: usize = 2048;

/// A program from `len` values of z to their activations, both in f32. Execute it in order.
pub fn activation_probe(activation: Activation, len: usize) -> Result<Program, LaunchError> {
    let mut builder = Builder::new(&Device::default().target(), Launch::mixed(1, 1))?;
    let z = builder.input("z", DType::F32, &[len]);
    let y = builder.output("y", DType::F32, &[len]);
    for core in builder.cores().into_iter().filter(|core| core.sub_block().is_some()) {
        let scratch =
            Scratch::new(|name| builder.alloc(core, Memory::Ub, name, DType::F32, &[TILE]));
        builder.stream(core).tiles(0..len, TILE, move |stream, tile| {
            let scratch = scratch.map(|buffer| buffer.slice(0..tile.len()));
            stream.copy(scratch.dequantised, z.slice(tile.clone()));
            let activated = activate(stream, activation, scratch.dequantised, scratch);
            stream.copy(y.slice(tile), activated);
        });
    }
    Ok(builder.build())
}
