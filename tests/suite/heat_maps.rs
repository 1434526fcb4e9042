//! The borders of groups and tiles on heat maps.

use tileproof::{AuditOptions, Provenance, Scan, audit_grouped_matmul, audit_logcumsumexp, f16};

use crate::cli::{Folder, LAYER};
use crate::pictures::{between, section};
use crate::support::{Layer, held_by, normal, scan, tensor};

/// The rows and the columns before which borders of one kind lie, on an unfolded map of this extent.
fn borders(page: &str, kind: &str, extent: [usize; 2]) -> [Vec<usize>; 2] {
    let map = section(page, "map");
    let height: f64 = between(map, "width=\"800\" height=\"", "\"")[0].parse().unwrap();
    let mut found = [Vec::new(), Vec::new()];
    for line in path(map, kind).split('M').skip(1) {
        let numbers: Vec<f64> = line.split([' ', 'H', 'V']).map(|n| n.parse().unwrap()).collect();
        let (axis, share) =
            if line.contains('H') { (0, numbers[1] / height) } else { (1, numbers[0] / 800.0) };
        found[axis].push((share * extent[axis] as f64).round() as usize);
    }
    found
}

fn path<'p>(page: &'p str, kind: &str) -> &'p str {
    between(page, &format!("<path class=\"{kind}-border\" d=\""), "\"").first().unwrap_or(&"")
}

fn audited(counts: &[i64]) -> String {
    let (layer, rows) = (Layer::sized(16, 32, counts), counts.iter().sum::<i64>() as usize);
    let actual = tensor::<f16>(&[rows, 32], &vec![0.0; rows * 32]);
    let report = audit_grouped_matmul(&layer.matmul(), &actual, &AuditOptions::default());
    report.unwrap().to_html(&Provenance::default())
}

#[test]
fn an_audit_shows_its_groups_and_says_when_it_thins_them() {
    let page = audited(&[0, 20, 0, 7, 21, 0]);
    assert_eq!(borders(&page, "group", [48, 32]), [vec![20, 27], vec![]]);
    assert!(
        page.contains("group borders")
            && !page.contains("tile borders")
            && !page.contains("are drawn")
    );

    let dense = audited(&[2; 50]);
    assert_eq!(borders(&dense, "group", [100, 32])[0], (2..100).step_by(4).collect::<Vec<_>>());
    assert!(dense.contains("Of the 49 group borders, 25 are drawn"));
}

#[test]
fn the_tiles_of_a_matmul_start_afresh_in_each_group() {
    let folder = Folder::with_layer(&Layer::new());
    let tiles = "--tile-m 16 --tile-n 32 --act relu";
    folder.json(&format!("run gmm {LAYER} {tiles} --out y.npy --html page.html"), 0);
    let page = folder.read("page.html");
    assert_eq!(borders(&page, "group", Layer::SHAPE), [vec![20], vec![]]);
    assert_eq!(borders(&page, "tile", Layer::SHAPE), [vec![16, 36], vec![32, 64]]);
}

#[test]
fn the_tiles_of_a_scan_are_those_of_its_launch() {
    let folder = Folder::new();
    let run = |shape: &[usize], flags: &str| {
        folder.save("x.npy", &tensor::<f32>(shape, &normal(shape.iter().product(), 1)));
        let command =
            format!("run lcse --input x.npy --dim 1 {flags} --out y.npy --html page.html");
        (folder.json(&command, 0)["check"]["strategy"].to_string(), folder.read("page.html"))
    };
    for (flags, len, columns) in [
        ("", 71, [24, 48]),
        ("--reverse", 71, [23, 47]),
        ("--exclusive", 72, [25, 49]),
        ("--exclusive --reverse", 72, [23, 47]),
    ] {
        let (strategy, page) =
            run(&[8, len, 2], &format!("--tile 48 --team 1 --clusters 1 {flags}"));
        assert!(strategy.contains("1 × 24 × 2"), "{strategy}");
        assert_eq!(
            borders(&page, "tile", [16, len]),
            [vec![2, 4, 6, 8, 10, 12, 14], columns.to_vec()],
            "{flags}"
        );
    }

    // One line is folded, here into 16 rows of 64. The border at 250 is a step in the fourth.
    let (_, page) = run(&[1, 1000], "--variant paper --tile 250 --clusters 1");
    assert!(
        path(&page, "tile").starts_with("M0 75.0H725.0V56.2H800.0M"),
        "{}",
        path(&page, "tile")
    );
    assert_eq!(path(&page, "tile").matches('M').count(), 3);
}

#[test]
fn a_diagnosed_tile_size_is_drawn_from_the_end_that_it_is_counted_from() {
    let x = held_by::<f32>(normal(200, 2));
    let y: Vec<_> = x.chunks(100).flat_map(|line| line.chunks(30).flat_map(scan)).collect();
    for (reverse, columns) in [(false, [30, 60, 90]), (true, [10, 40, 70])] {
        let [x, y] = [&x, &y].map(|values| {
            let turned: Vec<_> = values.iter().rev().copied().collect();
            tensor::<f32>(&[2, 100], if reverse { &turned } else { values })
        });
        let report =
            audit_logcumsumexp(&x, &y, Scan::default().reverse(reverse), &AuditOptions::default());
        let page = report.unwrap().to_html(&Provenance::default());
        assert_eq!(borders(&page, "restart", [2, 100]), [vec![], columns.to_vec()]);
    }
}
