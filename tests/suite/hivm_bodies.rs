//! Short runs of HIVM ops in one frame, each with what the commands must say of it.

use tileproof_hivm::eval::{self, Kernel, Launch, Outcome, Question};

use crate::cli::Folder;

const FRAME: &str = include_str!("../fixtures/hivm/bodies/frame.mlir");

fn assert_as_listed(bodies: &str) {
    let folder = Folder::new();
    folder.write("frame.mlir", FRAME);
    folder.save("x.npy", &vec![1.0_f32; 256].into());
    for case in bodies.split("// ----- ").skip(1) {
        let (title, body) = case.split_once('\n').unwrap();
        folder.write("k.mlir", FRAME.replace("// BODY", body));
        let comments = body.lines().filter_map(|line| line.strip_prefix("// "));
        let listed: Vec<_> = comments.map(|line| line.split_once(" => ").unwrap()).collect();
        assert!(!listed.is_empty(), "{title}");
        for (command, answer) in listed {
            let (status, phrase) = answer.split_once(' ').unwrap();
            let run = folder.run(command);
            let said = run.stdout + &run.stderr;
            let is_right = run.status.to_string() == status && said.contains(phrase);
            assert!(is_right, "{title}: {command} gave {}\n{said}", run.status);
        }
    }
}

#[test]
fn ops_touch_and_wait_as_the_library_does() {
    assert_as_listed(include_str!("../fixtures/hivm/bodies/library.mlir"));
}

#[test]
fn a_bad_read_is_excused_only_if_its_value_reaches_nothing() {
    assert_as_listed(include_str!("../fixtures/hivm/bodies/reads.mlir"));
}

#[test]
fn equiv_is_symmetric_and_tries_wide_and_special_values() {
    assert_as_listed(include_str!("../fixtures/hivm/bodies/values.mlir"));
}

#[test]
fn a_large_difference_that_rounding_could_explain_does_not_pass_a_compilation() {
    let there_and_back = "%up = arith.constant 1.0e8 : f32\n%down = arith.constant -1.0e8 : f32
        hivm.hir.vadd ins(%head, %up : !ub8, f32) outs(%head : !ub8)
        hivm.hir.vadd ins(%head, %down : !ub8, f32) outs(%head : !ub8)";
    let modules = [there_and_back, ""]
        .map(|body| tileproof_hivm::parse(FRAME.replace("// BODY", body)).unwrap());
    let kernels = modules.each_ref().map(|module| Kernel::find(module, None).unwrap());
    let [source, compiled] =
        kernels.each_ref().map(|kernel| Launch::default().bind(kernel).unwrap());
    let outcome = eval::compare(&source, &compiled, Question::Compilation, 0).unwrap().outcome;
    assert!(matches!(&outcome, Outcome::Open(eval::Gap::Rounding { .. })), "{outcome:?}");
}
