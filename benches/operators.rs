//! The references and audits at the sizes of the published kernels.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use tileproof::{
    AuditOptions, GroupedMatmul, ReferenceOptions, Scan, Tensor, audit_grouped_matmul,
    audit_logcumsumexp, grouped_matmul, logcumsumexp,
};

const SCAN_ELEMENTS: usize = 9_388_608;

fn normal(random: &mut fastrand::Rng, len: usize, deviation: f64) -> Vec<f64> {
    let mut draw =
        || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
    (0..len).map(|_| deviation * draw()).collect()
}

fn log_softmax(row: &[f64]) -> impl Iterator<Item = f64> {
    let total = row.iter().map(|x| x.exp()).sum::<f64>().ln();
    row.iter().map(move |x| x - total)
}

fn singles(values: &[f64]) -> Tensor {
    values.iter().map(|&x| x as f32).collect::<Vec<_>>().into()
}

fn scans(criterion: &mut Criterion) {
    let values = normal(&mut fastrand::Rng::with_seed(0), SCAN_ELEMENTS, 1.0);
    let (scan, options) = (Scan::default(), ReferenceOptions::default());
    let mut group = criterion.benchmark_group("logcumsumexp");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(SCAN_ELEMENTS as u64));
    for len in [SCAN_ELEMENTS, 64] {
        let softened = values.chunks(len).flat_map(log_softmax).collect();
        for (name, values) in [("normal", values.clone()), ("log-softmax", softened)] {
            for input in [singles(&values), values.into()] {
                let input = input.reshape(&[SCAN_ELEMENTS / len, len]).unwrap();
                let id = format!("reference/{} {name} rows of {len}", input.dtype());
                group.bench_function(id, |bencher| {
                    bencher.iter(|| logcumsumexp(&input, scan, &options))
                });
            }
        }
    }

    // Half of the elements are one step off, as from a typical f32 kernel.
    let input = singles(&values);
    let exact = logcumsumexp(&input, scan, &options).unwrap();
    let nudge = |&y: &f32| f32::from_bits(y.to_bits() & !1);
    let actual = Tensor::from(exact.values().unwrap().iter().map(nudge).collect::<Vec<_>>());
    group.bench_function("audit", |bencher| {
        bencher.iter(|| audit_logcumsumexp(&input, &actual, scan, &AuditOptions::default()));
    });
}

fn matmuls(criterion: &mut Criterion) {
    let (groups, m, k, n) = (8, 1024, 1024, 8192);
    let random = &mut fastrand::Rng::with_seed(0);
    let mut integers = |shape: &[usize]| {
        Tensor::new(shape, (0..shape.iter().product()).map(|_: usize| random.i8(-10..10)).collect())
            .unwrap()
    };
    let (x, weight) = (integers(&[m, k]), integers(&[groups, k, n]));
    let counts = Tensor::from(vec![(m / groups) as i64; groups]);
    let scale = singles(&normal(random, groups * n, 0.01)).reshape(&[groups, n]).unwrap();
    let token_scale = singles(&normal(random, m, 0.01));
    let mut matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
    matmul.pertoken_scale = Some(&token_scale);

    let options = ReferenceOptions::default();
    let mut group = criterion.benchmark_group("grouped-matmul");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements((m * n) as u64));
    group.bench_function("reference", |bencher| bencher.iter(|| grouped_matmul(&matmul, &options)));
    let actual = grouped_matmul(&matmul, &options).unwrap().output;
    group.bench_function("audit", |bencher| {
        bencher.iter(|| audit_grouped_matmul(&matmul, &actual, &AuditOptions::default()));
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = scans, matmuls
}
criterion_main!(benches);
