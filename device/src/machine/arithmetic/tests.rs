use tileproof_tensor::DType;

use super::*;
use crate::machine::{Elements, Machine};
use crate::program::{Function, Rows};

const F32: ElementType = ElementType::Float(Format::F32);

fn arithmetic(primitives: Primitives) -> Arithmetic {
    Machine::new(&MachineOptions { primitives, has_data: true, ..Default::default() }).arithmetic
}

fn apply(function: Function, perturbation: Perturbation, values: Vec<f64>) -> Vec<f64> {
    let primitives = Primitives { perturbation, ..Primitives::default() };
    let operand = Elements::nearest(F32, &values, [Mark::KNOWN].into_iter().collect());
    arithmetic(primitives)
        .map(Formula::on(function, F32), &[operand], values.len())
        .values::<f64>(F32, values.len())
}

fn combine(function: Function, dtype: DType, a: f64, b: f64) -> f64 {
    let ty = ElementType::from(dtype);
    let arguments = [a, b, 0.0].map(|x| Element::known(ty.nearest(x)));
    ty.value(arithmetic(Primitives::default()).apply(Formula::on(function, ty), arguments).bits)
}

fn rounded(dtype: DType, value: f64) -> f64 {
    let formula = Formula::new(Function::Convert, DType::F64.into(), dtype.into());
    formula.to.value(convert(formula, value.to_bits()))
}

#[test]
fn a_perturbed_result_is_the_furthest_within_its_error() {
    let inputs: Vec<f64> = (-400..400).map(|n| f64::from(n as f32 * 0.173)).collect();
    for (perturbation, sign) in [(Perturbation::Up, 1.0), (Perturbation::Down, -1.0)] {
        let results = apply(Function::Exp2, perturbation, inputs.clone());
        for (&x, &result) in inputs.iter().zip(&results) {
            let error = sign * (result - libm::exp2(x)) / Format::F32.ulp(libm::exp2(x));
            assert!(Format::F32.holds(result) && error > 0.99 && error <= 2.0, "{x}: {error}");
        }
    }
}

/// The lowest and the highest result in f32.
fn extremes(function: Function, ulp: f64, a: f64, b: f64) -> [f64; 2] {
    [Perturbation::Down, Perturbation::Up].map(|perturbation| {
        let primitives = Primitives { exp_ulp: ulp, log_ulp: ulp, div_ulp: ulp, perturbation };
        let operands = [a, b].map(|x| Element::known(F32.nearest(x)).into());
        let formula = Formula::on(function, F32);
        F32.value(arithmetic(primitives).map(formula, &operands[..function.arity()], 1).get(0).bits)
    })
}

#[test]
fn a_power_beside_one_has_the_ulp_of_its_own_side() {
    let steps = |counts: [f64; 2]| counts.map(|n| 1.0 + n * Format::F32.unit_roundoff());
    for function in [Function::Exp, Function::Exp2] {
        for size in (-149..-30).map(|exponent| libm::exp2(exponent.into())) {
            assert_eq!(extremes(function, 2.0, -size, 0.0), steps([-2.0, 0.0]), "{size:e}");
            assert_eq!(extremes(function, 2.0, size, 0.0), steps([-3.0, 4.0]), "{size:e}");
            assert_eq!(extremes(function, 0.5, size, 0.0), [1.0; 2], "{size:e}");
        }
    }
}

#[test]
fn an_exact_result_takes_the_whole_error() {
    let around_one = [-4.0, 4.0].map(|n| 1.0 + n * Format::F32.unit_roundoff());
    assert_eq!(extremes(Function::Exp, 2.0, 0.0, 0.0), around_one);
    assert_eq!(extremes(Function::Exp2, 2.0, -3.0, 0.0), around_one.map(|y| y / 8.0));
    assert_eq!(extremes(Function::Log2, 2.0, 16.0, 0.0), around_one.map(|y| y * 4.0));
    assert_eq!(extremes(Function::Div, 2.0, -6.0, -3.0), around_one.map(|y| y * 2.0));
}

/// Each product here has under 53 bits, so the comparisons are exact.
#[test]
fn a_perturbed_quotient_is_the_furthest_within_its_error() {
    let mut random = Rng::with_seed(1);
    for _ in 0..20_000 {
        let [a, b] = [(); 2].map(|()| f64::from(f32::from_bits(random.u32(1..0x7f80_0000))));
        let (a, ulp) = (if random.bool() { a } else { -a }, [0.5, 2.0, 2.25][random.usize(..3)]);
        if (a / b).abs() > 1e38 {
            continue;
        }
        let allowed = ulp * Format::F32.ulp(a / b);
        let is_within = |y: f64| (y - allowed) * b <= a && a <= (y + allowed) * b;
        let [low, high] = extremes(Function::Div, ulp, a, b);
        let beyond = [(low as f32).next_down(), (high as f32).next_up()].map(f64::from);
        assert!(is_within(low) && is_within(high), "{a:e} / {b:e} within {ulp}");
        assert!(!beyond.into_iter().any(is_within), "{a:e} / {b:e} within {ulp}");
    }
}

#[test]
fn special_results_are_not_perturbed() {
    let (inf, up) = (f64::INFINITY, Perturbation::Up);
    assert_eq!(apply(Function::Exp2, up, vec![-inf, inf]), [0.0, inf]);
    assert_eq!(apply(Function::Log2, up, vec![0.0, 1.0, inf]), [-inf, 0.0, inf]);
    assert_eq!(apply(Function::Exp2, Perturbation::Down, vec![-130.0]), [0.0]);
}

#[test]
fn integers_wrap_and_conversions_saturate() {
    assert_eq!(combine(Function::Add, DType::I8, 100.0, 100.0), -56.0);
    let odd = f64::from(i32::MAX);
    assert_eq!(combine(Function::Mul, DType::I32, odd, odd), 1.0);
    assert_eq!([300.0, 2.5, f64::NAN].map(|x| rounded(DType::I8, x)), [127.0, 2.0, 0.0]);
}

#[test]
fn max_and_min_keep_nan_and_order_the_zeros() {
    for function in [Function::Max, Function::Min] {
        assert!(combine(function, DType::F32, f64::NAN, 1.0).is_nan());
        assert!(combine(function, DType::F32, 1.0, f64::NAN).is_nan());
        let [one_way, other] =
            [(0.0, -0.0), (-0.0, 0.0)].map(|(a, b)| combine(function, DType::F32, a, b));
        assert_eq!(one_way.to_bits(), other.to_bits());
        assert_eq!(one_way.is_sign_negative(), function == Function::Min);
    }
}

/// Every function of the table, so a new one is covered at once.
#[test]
fn whole_operands_give_what_their_elements_do() {
    let mut random = Rng::with_seed(3);
    let floats = [Format::F16, Format::BF16, Format::F32, Format::F64].map(ElementType::Float);
    let integers = [8, 16, 32, 64]
        .map(|width| [false, true].map(|is_unsigned| ElementType::Int { width, is_unsigned }));
    let marks = [Mark::KNOWN, Mark::new(State::Unknown, 9), Mark::new(State::Poison, 7)];
    let types: Vec<_> = floats.into_iter().chain(integers.into_iter().flatten()).collect();
    for &function in Function::ALL {
        assert!(types.iter().any(|&ty| function.takes(ty)), "{function} takes no type");
        for &from in types.iter().filter(|&&ty| function.takes(ty)) {
            for kinds in [1, 1, 2, 3] {
                let to = if function == Function::Convert {
                    types[random.usize(..types.len())]
                } else {
                    from
                };
                let formula = Formula::new(function, from, to);
                let mut element = || {
                    let special = [0, 1, from.ones(), from.nearest(2.0), from.nearest(-0.0)];
                    let bits = special.get(random.usize(..12)).copied().unwrap_or(random.u64(..));
                    Element { bits: bits & from.ones(), mark: marks[random.usize(..kinds)] }
                };
                let operands: Vec<_> = (0..function.arity())
                    .map(|_| Elements::collect(from, (0..40).map(|_| element())))
                    .collect();
                let mut arithmetic = arithmetic(Primitives::default());
                let whole = arithmetic.map(formula, &operands, 40);
                for (index, got) in whole.iter(40).enumerate() {
                    let arguments = [0, 1, 2]
                        .map(|n| operands.get(n).map_or(Element::ZERO, |all| all.get(index)));
                    let wanted = arithmetic.apply(formula, arguments);
                    assert_eq!(got.mark, wanted.mark, "{formula:?} of {arguments:?}");
                    if arithmetic.wanted.has_bits(wanted.mark) {
                        assert_eq!(got.bits, wanted.bits, "{formula:?} of {arguments:?}");
                    }
                }
            }
        }
    }
}

/// Edge values and random ones, with one mark or several.
fn operand(random: &mut Rng, ty: ElementType, len: usize, marks: &[Mark]) -> Elements {
    let edges = [
        0,
        1,
        2,
        5,
        ty.ones(),
        ty.ones() >> 1,
        !(ty.ones() >> 1),
        ty.nearest(f64::NAN),
        ty.nearest(f64::INFINITY),
    ];
    let common = random.bool().then(|| marks[random.usize(..marks.len())]);
    let mut element = || {
        let bits =
            edges.get(random.usize(..2 * edges.len())).copied().unwrap_or_else(|| random.u64(..));
        Element {
            bits: bits & ty.ones(),
            mark: common.unwrap_or_else(|| marks[random.usize(..marks.len())]),
        }
    };
    let all: Vec<_> = (0..len).map(|_| element()).collect();
    if random.u8(..6) == 0 { all[0].into() } else { Elements::collect(ty, all) }
}

fn every_type() -> Vec<ElementType> {
    let integers = [8, 16, 32, 64]
        .into_iter()
        .flat_map(|width| [false, true].map(|is_unsigned| ElementType::Int { width, is_unsigned }));
    let floats = [Format::F16, Format::BF16, Format::F32, Format::F64].map(ElementType::Float);
    integers.chain(floats).chain([ElementType::BOOL]).collect()
}

/// The bits of an unknown value mean nothing, and nor do those of poison that is computed from one.
fn meant(element: Element, arguments: &[Element]) -> Element {
    let has_bits = |element: &Element| matches!(element.mark.state(), State::Known | State::Poison);
    if element.mark == Mark::KNOWN || has_bits(&element) && arguments.iter().all(has_bits) {
        element
    } else {
        Element { bits: 0, ..element }
    }
}

#[test]
fn whole_operands_give_what_single_elements_do() {
    let mut random = Rng::with_seed(7);
    let mut arithmetic = arithmetic(Primitives::default());
    let types = every_type();
    let all_marks = [Mark::KNOWN, Mark::new(State::Unknown, 20), Mark::new(State::Poison, 21)];
    let cases =
        Function::ALL.iter().flat_map(|&function| types.iter().map(move |&ty| (function, ty)));
    for (function, ty) in
        cases.filter(|&(function, ty)| function.takes(ty)).flat_map(|case| [case; 40])
    {
        let other = types[random.usize(..types.len())];
        let mut formula = match function.definition().meaning {
            Meaning::Convert => Formula::new(function, ty, other),
            Meaning::Compare(_) | Meaning::Test(_) if random.bool() => {
                Formula::new(function, ty, ElementType::BOOL)
            }
            Meaning::Select => Formula::new(function, ElementType::BOOL, ty),
            _ => Formula::on(function, ty),
        };
        formula.overflow = if random.bool() { Overflow::Wrap } else { Overflow::Saturate };
        formula.if_unordered = [None, Some(false), Some(true)][random.usize(..3)];
        let len = random.usize(2..70);
        let marks = &all_marks[..[1, 1, 2, 3][random.usize(..4)]];
        let type_of = |n: usize| if n == 0 { formula.from } else { ty };
        let operands: Vec<_> =
            (0..function.arity()).map(|n| operand(&mut random, type_of(n), len, marks)).collect();
        let whole = arithmetic.map(formula, &operands, len);
        for index in 0..len {
            let arguments = std::array::from_fn(|n| {
                operands.get(n).map_or(Element::ZERO, |all| all.get(index))
            });
            assert_eq!(
                meant(whole.get(index), &arguments),
                meant(arithmetic.apply(formula, arguments), &arguments),
                "{formula:?} of {arguments:x?}"
            );
        }
    }
}

#[test]
fn rows_are_folded_as_each_is_alone() {
    let mut random = Rng::with_seed(8);
    let mut arithmetic = arithmetic(Primitives::default());
    for (ty, run) in every_type().into_iter().flat_map(|ty| (1..40).map(move |run| (ty, run))) {
        let formula = Formula::on([Function::Add, Function::Mul, Function::Max][run % 3], ty);
        let values = (0..3 * run).map(|_| Element::known(ty.nearest(4.0 * random.f64())));
        let values: Vec<_> = values.collect();
        let folded =
            arithmetic.reduce(formula, &Elements::collect(ty, values.iter().copied()), 3, run);
        for (row, values) in values.chunks(run).enumerate() {
            let alone =
                fold_in_pairs(values, &mut |a, b| arithmetic.apply(formula, [a, b, Element::ZERO]));
            assert_eq!(folded.get(row), alone, "{formula:?} over {run}");
        }
    }
}

#[test]
fn each_sum_of_a_product_is_added_in_order_of_k() {
    let mut random = Rng::with_seed(9);
    let mut arithmetic = arithmetic(Primitives::default());
    let pairs = [
        (DType::F16, DType::F32),
        (DType::BF16, DType::F32),
        (DType::F32, DType::F32),
        (DType::I8, DType::I32),
    ];
    for ((from, to), k) in pairs.into_iter().flat_map(|pair| [1, 7, 300, 2100].map(|k| (pair, k))) {
        let [from, to] = [from, to].map(ElementType::from);
        let [m, n] = [random.usize(1..10), random.usize(1..70)];
        let factors = Rows { columns: k, pitch: k + random.usize(..3) };
        let sums = Rows { columns: n, pitch: n + random.usize(..3) };
        let mut filled = |ty: ElementType, len| {
            Elements::collect(
                ty,
                (0..len).map(|_| Element::known(ty.nearest(-128.0 + 20.0 * random.f64()))),
            )
        };
        let a = filled(from, m * factors.pitch);
        let b = filled(from, n * factors.pitch);
        let start = filled(to, m * sums.pitch);
        let start_pitch = if random.bool() { sums.pitch } else { 0 };
        let product = Product {
            a: &a,
            b: &b,
            from,
            factors,
            start: start.clone(),
            start_pitch,
            to,
            m,
            sums,
            padding: Mark::KNOWN,
        };
        let result = arithmetic.multiply(product);
        for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
            let value = |all: &Elements, row: usize, step| {
                from.value(all.get(row * factors.pitch + step).bits)
            };
            let terms = (0..k)
                .map(|step| to.value(to.nearest(value(&a, row, step) * value(&b, column, step))));
            let sum = terms.fold(start.get(row * start_pitch + column).bits, |sum, term| {
                to.nearest(to.value(sum) + term)
            });
            assert_eq!(result.get(row * sums.pitch + column).bits, sum, "{from:?}, k = {k}");
        }
    }
}
