//! Properties of the grouped matmul reference and audit.

use tileproof::{
    AuditOptions, GroupListType, GroupedMatmul, MatmulReference, ReferenceOptions, Tensor, Verdict,
    WeightFormat, audit_grouped_matmul,
};
use tileproof_bounds::Scaled;
use tileproof_tensor::{CheckedMatmul, Format, WeightLayout};

use super::kernels::Machine;
use super::scan::spoiled;
use super::{MatmulCase, assert_coherent, assert_same_bits, fast_paths, rounded_tensor};

fn reference(matmul: &GroupedMatmul, options: &ReferenceOptions) -> MatmulReference {
    tileproof::grouped_matmul(matmul, options).unwrap_or_else(|error| panic!("{error}"))
}

/// Every fast path gives the bits, and the overflows, of the MPFR path.
pub fn matmul_paths_agree(case: &MatmulCase) {
    let definition = reference(&case.matmul(), &ReferenceOptions::default().mpfr_only(true));
    for (name, options) in fast_paths() {
        let fast = reference(&case.matmul(), &options);
        assert_same_bits(&fast.output, &definition.output, &name);
        assert_eq!(fast.overflow, definition.overflow, "{name}");
    }
}

/// NZ weights and the other kinds of group list spell the same product.
pub fn matmul_layouts_agree(case: &MatmulCase) {
    let options = ReferenceOptions::default();
    let plain = reference(&case.matmul(), &options).output;

    let stored = case.layout.convert(case.weight.values().unwrap_or_default(), WeightFormat::Nz);
    let shape = WeightLayout { format: WeightFormat::Nz, ..case.layout }.storage_shape();
    let weight = Tensor::new(&shape, stored).unwrap_or_else(|error| panic!("{error}"));
    let counts = case.counts.values::<i64>().unwrap_or_default();
    let totals = (1..=counts.len()).map(|end| counts[..end].iter().sum()).collect();
    let occupied = (0..).zip(counts).filter(|&(_, &count)| count > 0);
    let pairs = occupied.flat_map(|(group, &count)| [group, count]).collect();
    for (list, kind) in [(totals, GroupListType::Cumulative), (pairs, GroupListType::Sparse)] {
        let list: Vec<i64> = list;
        let list = Tensor::from(list);
        let mut matmul = case.matmul();
        matmul.weight = &weight;
        matmul.weight_format = WeightFormat::Nz;
        matmul.group_list = &list;
        matmul.group_list_type = kind;
        assert_same_bits(&reference(&matmul, &options).output, &plain, kind.name());
    }
}

/// A sound kernel never violates the bound, and one spoiled element is always found.
pub fn matmul_audit_is_fair(case: &MatmulCase) {
    let given = case.matmul();
    let matmul = CheckedMatmul::new(&given).unwrap_or_else(|error| panic!("{error}"));
    let mut random = fastrand::Rng::with_seed(case.seed);
    let compute = [Format::F32, Format::F32, Format::F64, matmul.out][random.usize(..4)];
    let mut machine = Machine::new(compute, case.seed);

    // Where the kernel's hypotheses fail, the correctly rounded result stands in for it.
    let exact = reference(&given, &ReferenceOptions::default()).output;
    let mut output: Vec<_> = (0..exact.len()).map(|position| exact.get(position)).collect();
    let WeightLayout { k, n, .. } = matmul.layout;
    for group in &matmul.groups {
        for (row, column) in
            group.rows.clone().flat_map(|row| (0..n).map(move |column| (row, column)))
        {
            let weight = |i| matmul.weight[(group.index * k + i) * n + column];
            let products = (0..k).map(|i| f64::from(matmul.x[row * k + i]) * f64::from(weight(i)));
            let channel = group.index * n + column;
            let scaled = Scaled {
                sum: products.sum::<f64>()
                    + matmul.bias.as_ref().map_or(0.0, |bias| bias[channel].into()),
                scale: matmul.scale[channel].into(),
                token_scale: matmul.token_scale(row).into(),
            };
            let slot = &mut output[row * n + column];
            *slot = machine.epilogue(scaled, matmul.activation).unwrap_or(*slot);
        }
    }
    let mut options = AuditOptions::default();
    options.compute = Some(compute.dtype());
    let audit = |output: &[f64]| {
        let actual = rounded_tensor(matmul.out, exact.shape(), output.iter().copied());
        let report = audit_grouped_matmul(&given, &actual, &options);
        report.inspect(assert_coherent).unwrap_or_else(|error| panic!("{error}"))
    };
    let sound = audit(&output);
    assert_ne!(sound.verdict, Verdict::Fail, "{sound}");

    if sound.judged > 0 {
        let position = random.usize(..sound.judged as usize);
        let has_tight_bound = compute != matmul.out && !sound.grades[1].too_wide;
        let y = exact.get(position);
        output[position] = if y.is_infinite() { f64::NAN } else { spoiled(y, has_tight_bound) };
        let faulty = audit(&output);
        assert_eq!((faulty.verdict, faulty.violations), (Verdict::Fail, 1), "{faulty}");
    }
}
