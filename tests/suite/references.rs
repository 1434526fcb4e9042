//! The references at sizes, and in corners, that the property tests do not reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tileproof::{
    Activation, DType, GroupListType, GroupedMatmul, Operand, ReferenceOptions, Scan, Tensor,
    WeightFormat, f16, grouped_matmul, logcumsumexp,
};
use tileproof_kit::properties::fast_paths;

use crate::support::{Layer, normal, scan, tensor};

fn mpfr() -> ReferenceOptions {
    ReferenceOptions::default().mpfr_only(true)
}

pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn values(tensor: &Tensor) -> Vec<f64> {
    (0..tensor.len()).map(|position| tensor.get(position)).collect()
}

#[test]
fn reverse_and_exclusive_scans_of_columns() {
    let input = Tensor::new(&[3, 2], vec![0.0, 9e9, 0.0, 7e9, 0.0, 8e9]).unwrap();
    let scanned = |scan| values(&logcumsumexp(&input, scan, &ReferenceOptions::default()).unwrap());
    let (empty, ln_2, ln_3) = (f64::NEG_INFINITY, std::f64::consts::LN_2, 1.098_612_288_668_109_8);
    assert_eq!(scanned(Scan::along(0)), [0.0, 9e9, ln_2, 9e9, ln_3, 9e9]);
    assert_eq!(scanned(Scan::along(-2).reverse(true)), [ln_3, 9e9, ln_2, 8e9, 0.0, 8e9]);
    assert_eq!(scanned(Scan::along(0).exclusive(true)), [empty, empty, 0.0, 9e9, ln_2, 9e9]);
    assert_eq!(
        scanned(Scan::along(0).reverse(true).exclusive(true)),
        [ln_2, 8e9, 0.0, 8e9, empty, empty]
    );
}

#[test]
fn empty_and_rank_zero_tensors_keep_their_shape() {
    let options = ReferenceOptions::default();
    for input in [tensor::<f32>(&[], &[2.5]), tensor::<f16>(&[4, 0, 1 << 40], &[])] {
        assert_eq!(logcumsumexp(&input, Scan::default(), &options).unwrap(), input);
    }
    let error = logcumsumexp(&vec![1_i64].into(), Scan::default(), &options).unwrap_err();
    assert_eq!(error.operand(), Some(Operand::Input));
}

#[test]
fn long_scans_match_mpfr_at_any_thread_count() {
    let noise = normal(140_000, 1);
    let total = *scan(&noise).last().unwrap();
    let log_softmax: Vec<_> = noise.iter().map(|x| x - total).collect();
    for (input, dim) in [
        (tensor::<f32>(&[140_000], &log_softmax), 0),
        (tensor::<f64>(&[140_000], &log_softmax), 0),
        (tensor::<f32>(&[2, 1000, 70], &noise), 1),
    ] {
        let scan = Scan::along(dim);
        let definition = logcumsumexp(&input, scan, &mpfr()).unwrap();
        for ((path, options), threads) in fast_paths().zip([1, 2, 7]) {
            let fast = with_threads(threads, || logcumsumexp(&input, scan, &options).unwrap());
            assert!(fast.as_bytes() == definition.as_bytes(), "{path} on {threads} threads");
        }
    }
}

#[test]
fn an_f16_scan_overflows_where_the_exact_sum_does() {
    // 65504 + ln k reaches the overflow threshold, 65520, at k = ⌈e^16⌉ = 8,886,111.
    let input = Tensor::from(vec![f16::MAX; 8_886_111]);
    let output = logcumsumexp(&input, Scan::default(), &ReferenceOptions::default()).unwrap();
    assert_eq!([output.get(8_886_109), output.get(8_886_110)], [65504.0, f64::INFINITY]);
}

#[test]
fn progress_counts_each_element_once() {
    let finished = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&finished);
    let options =
        ReferenceOptions::default().progress(move |n| _ = counter.fetch_add(n, Ordering::Relaxed));
    let halves = tensor::<f64>(&[500, 2], &[-std::f64::consts::LN_2; 1000]);
    logcumsumexp(&halves, Scan::default(), &options).unwrap();
    grouped_matmul(&Layer::new().matmul(), &options).unwrap();
    assert_eq!(finished.load(Ordering::Relaxed), 1000 + 48 * 96);
}

#[test]
fn sums_beyond_int32_stay_exact_and_are_reported() {
    let k = 140_000;
    let x = Tensor::new(&[2, k], [vec![1_i8; k], vec![-128; k]].concat()).unwrap();
    let weight = Tensor::new(&[k, 1], vec![-128_i8; k]).unwrap();
    let (counts, scale) = (Tensor::from(vec![2_i32]), Tensor::from(vec![1.0_f32]));
    // The bias brings the second row's 2,293,760,000 back into range, too late for the hardware.
    let bias = Tensor::from(vec![-2_000_000_000_i32]);
    let mut matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
    (matmul.bias, matmul.activation, matmul.out_dtype) =
        (Some(&bias), Activation::None, DType::BF16);
    for options in fast_paths().map(|(_, options)| options).chain([mpfr()]) {
        let result = grouped_matmul(&matmul, &options).unwrap();
        assert_eq!(values(&result.output), [-2_021_654_528.0, 293_601_280.0]);
        assert_eq!(
            result.overflow.map(|overflow| (overflow.count, overflow.first)),
            Some((1, [1, 0]))
        );
    }
}

#[test]
fn a_sparse_list_gives_out_rows_in_its_own_order() {
    let x = Tensor::new(&[4, 1], vec![1_i8; 4]).unwrap();
    let weight = Tensor::new(&[3, 1, 1], vec![1_i8, 2, 3]).unwrap();
    let (pairs, scale) =
        (Tensor::new(&[2, 2], vec![2_i64, 1, 0, 2]).unwrap(), tensor::<f16>(&[3, 1], &[1.0; 3]));
    let mut matmul = GroupedMatmul::new(&x, &weight, &pairs, &scale);
    (matmul.group_list_type, matmul.activation) = (GroupListType::Sparse, Activation::Relu);
    let output = grouped_matmul(&matmul, &ReferenceOptions::default()).unwrap().output;
    assert_eq!(values(&output), [3.0, 1.0, 1.0, 0.0]);
}

#[test]
fn each_bad_operand_is_named() {
    let layer = Layer::new();
    let (short, inexact) = (tensor::<f32>(&[5], &[1.0; 5]), tensor::<f64>(&[3, 96], &[0.1; 288]));
    let totals = Tensor::from(vec![20_i64, 20, 48]);
    let refusal = |matmul: GroupedMatmul| grouped_matmul(&matmul, &mpfr()).unwrap_err().to_string();
    macro_rules! assert_refused {
        ($field:ident = $value:expr, $cause:literal) => {
            let mut matmul = layer.matmul();
            matmul.$field = $value;
            assert!(refusal(matmul).contains($cause), "{}", refusal(matmul));
        };
    }
    assert_refused!(x = &short, "x: its shape is [5]");
    assert_refused!(weight = &layer.x, "weight: its shape is [48, 64]");
    assert_refused!(scale = &short, "scale: its shape is [5], but it must be [G, N] = [3, 96]");
    assert_refused!(scale = &inexact, "scale: element 0 is 0.1");
    assert_refused!(pertoken_scale = Some(&short), "pertoken-scale: its shape is [5]");
    assert_refused!(bias = Some(&layer.scale), "bias: it holds floats");
    assert_refused!(group_list = &totals, "valid with the group list type cumulative");
    assert_refused!(out_dtype = DType::F32, "f16 or bf16");

    let unpadded = Tensor::new(&[3, 64, 5], vec![0_i8; 960]).unwrap();
    let five_columns = tensor::<f32>(&[3, 5], &[1.0; 15]);
    let mut matmul = GroupedMatmul::new(&layer.x, &unpadded, &layer.counts, &five_columns);
    matmul.weight_format = WeightFormat::Nz;
    assert!(refusal(matmul).contains("[3, 1, 4, 16, 32]"));
}

#[test]
fn an_output_too_large_for_memory_is_refused() {
    let x = Tensor::new(&[1 << 50, 0], Vec::<i8>::new()).unwrap();
    let weight = Tensor::new(&[0, 8], Vec::<i8>::new()).unwrap();
    let (counts, scale) = (Tensor::from(vec![1_i64 << 50]), Tensor::from(vec![1.0_f32; 8]));
    let result = grouped_matmul(&GroupedMatmul::new(&x, &weight, &counts, &scale), &mpfr());
    assert!(result.unwrap_err().cause().contains("does not fit in memory"));
}
