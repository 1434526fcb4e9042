//! An operator's kernel of Ascend C, launched from Rust.

use tileproof::kernel::Safety;
use tileproof::source::{Argument, BuildOptions, Library, SourceOptions};

use super::has_clang;

const KERNEL: &str = "python/tests/ascend_c/operators/total/op_kernel/total.cpp";

#[test]
fn a_template_takes_a_list_of_tensors_and_a_tiling_by_its_fields() {
    if !has_clang() {
        return;
    }
    let mut library = Library::build(&[KERNEL], &BuildOptions::default()).unwrap();
    let parts = [[1.0_f32; 8], [10.0; 8]];
    let mut y = [0.0_f32; 8];
    let arguments = [
        Argument::tensors(parts.iter().map(|part| (Argument::input(part), &[8][..]))),
        0.into(),
        Argument::output(&mut y),
        Argument::workspace((16 << 20) + 32),
        Argument::fields([("weights", Argument::elements([2, 3]))]),
    ];
    let options = SourceOptions::default();
    let called =
        library.launch("total<float, 2, true>", [1; 3], None, arguments, &options).unwrap();
    assert_eq!(called.report.check.verdict, Safety::Safe, "{}", called.report);
    assert_eq!(y, [-32.0; 8]);
}
