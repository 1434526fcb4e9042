//! The command line takes the type of a matmul's output from its file.

use tileproof::{DType, bf16};

use crate::cli::{Folder, LAYER};
use crate::support::{Layer, held_by, tensor};

#[test]
fn an_audit_takes_the_type_that_its_file_records_or_is_named_with() {
    let layer = Layer::new();
    let folder = Folder::with_layer(&layer);
    let y = held_by::<bf16>(layer.gelu());
    for file in ["b.npy", "b.safetensors", "b.npz:y", "b.bin", "b.csv"] {
        folder.save(file, &tensor::<bf16>(&Layer::SHAPE, &y));
    }
    folder.save("wide.npy", &tensor::<f32>(&Layer::SHAPE, &y));
    for actual in ["b.npy", "b.safetensors", "b.npz:y", "b.bin:bf16", "b.csv:bf16", "wide.npy:bf16"]
    {
        assert_eq!(
            folder.json(&format!("audit gmm {LAYER} --actual {actual}"), 0)["dtype"],
            "bf16"
        );
    }
    // A wider file does not say which type the kernel has, and the values must not choose it.
    folder.assert_refused(&format!("audit gmm {LAYER} --actual wide.npy"), &["wide.npy", "f32"]);
}

#[test]
fn a_result_gets_the_type_that_its_destination_is_named_with() {
    let folder = Folder::with_layer(&Layer::new());
    for command in ["reference", "run"] {
        for (out, dtype) in [("r.npy:bf16", DType::BF16), ("r.npy", DType::F16)] {
            folder.json(&format!("{command} gmm {LAYER} --act silu --out {out}"), 0);
            assert_eq!(folder.load("r.npy").dtype(), dtype);
        }
    }
}
