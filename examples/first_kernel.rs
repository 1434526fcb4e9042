//! Doubles a vector on one MLU core, first without waiting for the load.

use tileproof::kernel::{
    Builder, CheckOptions, ExecuteOptions, Function, Launch, LaunchError, Memory, Program, Safety,
    check, execute,
};
use tileproof::{DType, Tensor, mlu};

fn double(waits: bool) -> Result<Program, LaunchError> {
    let mut builder = Builder::new(&mlu::Device::Mlu370X4.target(), Launch::block(1))?;
    let x = builder.input("x", DType::F32, &[256]);
    let y = builder.output("y", DType::F32, &[256]);
    let core = builder.cores()[0];
    let tile = builder.alloc(core, Memory::Nram, "tile", DType::F32, &[256]);

    let stream = builder.stream(core);
    stream.copy_async(tile, x); // the destination comes first
    if waits {
        stream.sync();
    }
    stream.vector(Function::Mul, tile, [tile.into(), 2.0.into()]);
    stream.copy(y, tile); // syncs before and after
    Ok(builder.build())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{}", check(&double(false)?, &CheckOptions::default()));

    let mended = double(true)?;
    assert_eq!(check(&mended, &CheckOptions::default()).verdict, Safety::Safe);
    let x = Tensor::from(vec![1.5_f32; 256]);
    let run = execute(&mended, &[&x], &ExecuteOptions::default())?;
    assert_eq!(run.outputs[0].get(0), 3.0);
    Ok(())
}
