//! Short runs of HIVM ops in one frame, each with what the commands must say of it.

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
