//! What each elementwise op computes, on scalars and on vectors alike.
//!
//! Functions are correctly rounded or nearly so, through `libm`. A device's are less accurate.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::f64::consts::FRAC_PI_2;

use tileproof_tensor::Format;

use super::causes::{DOUBT, OVERFLOW};
use super::number::{Elem, Lane, Mark, Noise, State};
use crate::ir::Op;

type Real2 = fn(f64, f64) -> f64;
/// `None` has no defined value.
type Int2 = fn(i128, i128) -> Option<i128>;

#[derive(Clone, Copy)]
pub enum Formula {
    /// The bits, unchanged.
    Copy,
    /// By the operands' type: a formula for floats, and one for integers.
    Arithmetic(Real2, Int2),
    /// A fold of it may be reordered.
    Add,
    /// So may a fold of this. An integer zero decides the result.
    Multiply,
    /// As `Arithmetic`, for a maximum or a minimum.
    Extreme(Real2, Int2),
    /// The same, for a function that the compiler builds from others.
    Expanded(Real2, Int2, Expansion),
    /// Of an integer, by 0 to 63 places.
    Shift(fn(i128, i128) -> i128),
    /// On the bits of any type. An operand whose every bit is the second field decides the result.
    Bitwise(fn(u64, u64) -> u64, Option<bool>),
    /// Whether it holds for less, equal, greater and unordered operands.
    Compare([bool; 4]),
    /// Whether it holds for one float.
    Test(fn(f64) -> bool),
    Select,
    Fma,
    /// How a value between two results is rounded, and whether an integer wraps or saturates.
    Convert(Rounding, bool),
}

/// What the error of an expanded function is in proportion to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expansion {
    /// Its result.
    Relative,
    /// Its result or 1, whichever is larger.
    Absolute,
    /// The same, but its argument is clamped, so it stops short of a right angle.
    Arctangent,
    /// Its result, times the logarithm of that: it goes through an exponential.
    Exponential,
    /// The same, and through a logarithm of its base.
    Power,
    /// Its argument, which is reduced, and the slope there.
    Periodic,
    /// The dividend, from which a rounded multiple is taken.
    Remainder,
}

/// How many unit roundoffs of f32 an expansion may err by, in that proportion.
const EXPANSION_ERROR: f64 = 64.0;
/// The compiler clamps the argument of an arctangent to the reciprocal of this.
const ARCTANGENT_GAP: f64 = 1e-4;

impl Expansion {
    /// Its steps may also be rounded to `format`.
    pub fn error(self, argument: f64, result: f64, format: Format) -> f64 {
        let size = result.abs();
        let scale = match self {
            Self::Relative => size / 16.0,
            Self::Absolute | Self::Arctangent => size.max(1.0),
            Self::Exponential | Self::Power => {
                size * (1.0 + libm::log(size.max(f64::MIN_POSITIVE)).abs())
            }
            Self::Periodic => (1.0 + argument.abs()) * (1.0 + size * size),
            Self::Remainder => argument.abs() / 16.0,
        };
        let narrow_steps = match self {
            Self::Absolute | Self::Arctangent => format.unit_roundoff(),
            _ => 0.0,
        };
        let is_clamped = self == Self::Arctangent && (size - FRAC_PI_2).abs() < ARCTANGENT_GAP;
        let gap = if is_clamped { ARCTANGENT_GAP } else { 0.0 };
        (EXPANSION_ERROR * Format::F32.unit_roundoff() + narrow_steps) * scale + gap
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Even,
    Away,
    Down,
    Up,
    Zero,
    Odd,
}

/// A formula, with the types that it reads and gives.
#[derive(Clone, Copy)]
pub struct Typed {
    pub formula: Formula,
    pub from: Elem,
    pub to: Elem,
}

const NO_INT: Int2 = |_, _| None;
const NO_REAL: Real2 = |_, _| f64::NAN;

fn larger(a: f64, b: f64) -> f64 {
    match a.total_cmp(&b) {
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        Less => b,
        _ => a,
    }
}

fn power(base: i128, exponent: i128) -> Option<i128> {
    if exponent < 0 {
        // The reciprocal is truncated.
        return Some(if base.abs() == 1 {
            base.pow((exponent % 2).unsigned_abs() as u32)
        } else {
            0
        });
    }
    Some(base.wrapping_pow(exponent.try_into().ok()?))
}

fn floor_div(a: i128, b: i128) -> Option<i128> {
    Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)))
}

impl Formula {
    pub const MAX: Self = Self::Extreme(larger, |a, b| Some(a.max(b)));
    pub const MIN: Self = Self::Extreme(|a, b| -larger(-a, -b), |a, b| Some(a.min(b)));
    pub const AND: Self = Self::Bitwise(|a, b| a & b, Some(false));
    pub const OR: Self = Self::Bitwise(|a, b| a | b, Some(true));
    pub const XOR: Self = Self::Bitwise(|a, b| a ^ b, None);
    pub const RELU: Self = Self::Extreme(|a, _| larger(a, 0.0), |a, _| Some(a.max(0)));
    pub const NEAREST: Self = Self::Convert(Rounding::Even, false);

    pub const MOD: Self = Self::Expanded(libm::fmod, i128::checked_rem, Expansion::Remainder);

    pub fn rounding_by(mode: &str) -> Self {
        Self::Convert(rounding(mode), mode == "truncwithoverflow")
    }

    /// By the name that Triton calls it under, which ends in a code for its type.
    pub fn of_libdevice(symbol: &str) -> Option<Self> {
        let name = symbol.strip_prefix("__hmf_")?;
        let stems = [Some(name), name.strip_suffix("Dh"), name.strip_suffix('f')];
        stems.into_iter().flatten().find_map(|stem| match stem {
            "isnan" => Some(Self::Test(f64::is_nan)),
            "isinf" => Some(Self::Test(f64::is_infinite)),
            "relu" => Some(Self::RELU),
            "recip" => Self::named("vrec"),
            "fabs" => Self::named("absf"),
            "pow" | "powi" => Self::named("powf"),
            "atan" | "exp" | "log" | "log1p" | "round" | "rsqrt" | "sqrt" | "tan" | "tanh" => {
                Self::named(stem)
            }
            _ => None,
        })
    }

    /// By an op's name without its dialect. The second value says that it reads integers as unsigned
    /// or as signed, whatever their type.
    pub fn of(op: Op) -> Option<(Self, Option<bool>)> {
        use Formula::Convert;
        let name = op.name().rsplit('.').next()?;
        let formula = match name {
            "call" => Self::of_libdevice(op.string("callee")?)?,
            "cmpi" | "cmpf" => comparison(op.case("predicate")?, name == "cmpf")?,
            "vcmp" => match op.case("compare_mode")? {
                "ne" => comparison("une", true)?,
                mode => comparison(mode, false)?,
            },
            "extsi" | "extui" | "trunci" | "index_cast" | "index_castui" => {
                Convert(Rounding::Zero, true)
            }
            "fptosi" | "fptoui" => Convert(Rounding::Zero, false),
            "sitofp" | "uitofp" | "extf" => Self::NEAREST,
            "truncf" => Convert(rounding(op.case("roundingmode").unwrap_or("rint")), false),
            "vcast" if op.case("cast") == Some("bitcast") => Self::Copy,
            "vcast" => Self::rounding_by(op.case("round_mode")?),
            _ => Self::named(name)?,
        };
        let is_unsigned = match name {
            "vcast" => (op.case("cast") == Some("cast_unsigned")).then_some(true),
            "cmpi" => Some(op.case("predicate")?.starts_with('u')),
            _ if name.starts_with('v') => None,
            _ => Some(name.ends_with("ui") || name == "uitofp"),
        };
        Some((formula, is_unsigned))
    }

    /// Of an op that needs no attribute.
    fn named(name: &str) -> Option<Self> {
        use Expansion::{Absolute, Arctangent, Exponential, Periodic, Relative};
        use Formula::{Arithmetic, Bitwise, Expanded, Extreme};
        let real = |function: Real2| Arithmetic(function, NO_INT);
        let int = |function: Int2| Arithmetic(NO_REAL, function);
        let expanded = |function: Real2, expansion| Expanded(function, NO_INT, expansion);
        Some(match name {
            "vbrc" | "bitcast" => Self::Copy,
            "addi" | "addf" | "vadd" => Self::Add,
            "muli" | "mulf" | "vmul" => Self::Multiply,
            "subi" | "subf" | "vsub" => Arithmetic(|a, b| a - b, |a, b| Some(a - b)),
            "divsi" | "divui" | "vdiv" => Arithmetic(|a, b| a / b, i128::checked_div),
            "divf" => expanded(|a, b| a / b, Relative),
            "remf" | "remsi" | "remui" | "vmod" => Self::MOD,
            "floordivsi" => int(floor_div),
            "ceildivsi" | "ceildivui" => int(|a, b| Some(-floor_div(-a, b)?)),
            "maximumf" | "maxsi" | "maxui" | "vmax" => Self::MAX,
            "minimumf" | "minsi" | "minui" | "vmin" => Self::MIN,
            "maxnumf" => Extreme(libm::fmax, NO_INT),
            "minnumf" => Extreme(libm::fmin, NO_INT),
            "andi" | "vand" => Self::AND,
            "ori" | "vor" => Self::OR,
            "xori" | "vxor" => Self::XOR,
            "vnot" => Bitwise(|a, _| !a, None),
            "shli" | "vshl" => Self::Shift(|a, b| a << b),
            "shrsi" | "shrui" | "vshr" => Self::Shift(|a, b| a >> b),
            "powf" | "ipowi" | "vpow" => Expanded(libm::pow, power, Expansion::Power),
            "absf" | "absi" | "vabs" => Arithmetic(|a, _| a.abs(), |a, _| Some(a.abs())),
            "negf" => real(|a, _| -a),
            "vrelu" => Self::RELU,
            "vrec" => real(|a, _| 1.0 / a),
            "sqrt" | "vsqrt" => real(|a, _| libm::sqrt(a)),
            "vrsqrt" => real(|a, _| 1.0 / libm::sqrt(a)),
            "rsqrt" => expanded(|a, _| 1.0 / libm::sqrt(a), Relative),
            "exp" | "vexp" => real(|a, _| libm::exp(a)),
            "log" | "vln" => real(|a, _| libm::log(a)),
            "sin" | "vsin" => expanded(|a, _| libm::sin(a), Periodic),
            "cos" | "vcos" => expanded(|a, _| libm::cos(a), Periodic),
            "tan" => expanded(|a, _| libm::tan(a), Periodic),
            "tanh" | "vtanh" => expanded(|a, _| libm::tanh(a), Absolute),
            "erf" | "verf" => expanded(|a, _| libm::erf(a), Absolute),
            "exp2" => expanded(|a, _| libm::exp2(a), Exponential),
            "expm1" => expanded(|a, _| libm::expm1(a), Absolute),
            "log2" => expanded(|a, _| libm::log2(a), Relative),
            "log10" => expanded(|a, _| libm::log10(a), Relative),
            "log1p" => expanded(|a, _| libm::log1p(a), Absolute),
            "atan" => expanded(|a, _| libm::atan(a), Arctangent),
            "atan2" => expanded(libm::atan2, Arctangent),
            "copysign" => real(libm::copysign),
            "floor" => real(|a, _| libm::floor(a)),
            "ceil" => real(|a, _| libm::ceil(a)),
            "trunc" => real(|a, _| libm::trunc(a)),
            "round" => real(|a, _| libm::round(a)),
            "roundeven" => real(|a, _| libm::rint(a)),
            "fma" => Self::Fma,
            "select" | "vsel" => Self::Select,
            _ => return None,
        })
    }

    pub fn typed(self, from: Elem, to: Elem) -> Typed {
        Typed { formula: self, from, to }
    }
}

fn comparison(predicate: &str, is_float: bool) -> Option<Formula> {
    let relation = predicate.get(predicate.len().checked_sub(2)?..)?;
    let [less, equal, greater] = match (predicate, relation) {
        ("true" | "ord", _) => [true; 3],
        ("false" | "uno", _) => [false; 3],
        (_, "eq") => [false, true, false],
        (_, "ne") => [true, false, true],
        (_, "lt") => [true, false, false],
        (_, "le") => [true, true, false],
        (_, "gt") => [false, false, true],
        (_, "ge") => [false, true, true],
        _ => return None,
    };
    let unordered = is_float && (predicate.starts_with('u') || predicate == "true");
    Some(Formula::Compare([less, equal, greater, unordered]))
}

fn rounding(mode: &str) -> Rounding {
    match mode {
        "round" | "to_nearest_away" => Rounding::Away,
        "floor" | "downward" => Rounding::Down,
        "ceil" | "upward" => Rounding::Up,
        "trunc" | "truncwithoverflow" | "toward_zero" => Rounding::Zero,
        "odd" => Rounding::Odd,
        _ => Rounding::Even,
    }
}

impl Rounding {
    pub fn to_integer(self, x: f64) -> f64 {
        match self {
            Self::Even => libm::rint(x),
            Self::Away => libm::round(x),
            Self::Down => libm::floor(x),
            Self::Up => libm::ceil(x),
            Self::Odd if x.fract() != 0.0 && x.trunc() % 2.0 == 0.0 => x.trunc() + x.signum(),
            Self::Zero | Self::Odd => libm::trunc(x),
        }
    }

    fn to_format(self, x: f64, format: Format) -> f64 {
        let rounded = self.to_integer(x / format.ulp(x)) * format.ulp(x);
        let is_inward = matches!(self, Self::Zero | Self::Odd)
            || self == if x > 0.0 { Self::Down } else { Self::Up };
        let limit = if is_inward && x.is_finite() { format.max_finite() } else { f64::INFINITY };
        rounded.clamp(-limit, limit)
    }
}

impl Typed {
    /// `undefined` marks a result that has no value, such as an integer divided by zero. Operands that
    /// the formula does not have are known zeros.
    #[inline]
    pub fn apply(self, [a, b, c]: [Lane; 3], undefined: Mark, noise: &mut Noise) -> Lane {
        let mark = a.mark.max(b.mark).max(c.mark);
        match self.formula {
            Formula::Copy if noise.doubts.of_lowering && self.exposes_loose_bits(a.bits) => {
                Lane { mark: a.mark.max(DOUBT), ..a }
            }
            Formula::Copy => a,
            Formula::Select => select(a, b, c),
            Formula::Bitwise(_, Some(bit)) if mark.state != State::Known => {
                let decisive = Lane::known(if bit { self.to.ones() } else { 0 });
                if a == decisive || b == decisive {
                    decisive
                } else {
                    self.marked(a, b, c, mark, noise)
                }
            }
            Formula::Multiply
                if self.from.format().is_none() && [a, b].contains(&Lane::known(0)) =>
            {
                Lane::known(0)
            }
            _ if mark.state != State::Known && mark != OVERFLOW => {
                self.marked(a, b, c, mark, noise)
            }
            _ => match self.bits(a.bits, b.bits, c.bits, noise) {
                Some(bits) if noise.doubts.are_raised() => {
                    let doubt = self.doubt([a.bits, b.bits], bits, noise.doubts);
                    Lane { bits, mark: mark.max(doubt.unwrap_or(mark)) }
                }
                Some(bits) => Lane::known(bits),
                None => Lane { bits: 0, mark: undefined },
            },
        }
    }

    /// Poison has bits, which a run shows. An unknown value has none worth computing.
    fn marked(self, a: Lane, b: Lane, c: Lane, mark: Mark, noise: &mut Noise) -> Lane {
        let has_bits = mark.state == State::Poison;
        let bits = has_bits.then(|| self.bits(a.bits, b.bits, c.bits, noise)).flatten();
        Lane { bits: bits.unwrap_or(0), mark }
    }

    #[inline]
    fn bits(self, a: u64, b: u64, c: u64, noise: &mut Noise) -> Option<u64> {
        let Self { formula, from, to } = self;
        let round = |noise: &mut Noise, format, exact, reordered| {
            to.nearest(noise.round(format, exact, reordered))
        };
        Some(match (formula, from.format()) {
            (Formula::Arithmetic(real, _) | Formula::Extreme(real, _), Some(format)) => {
                round(noise, format, real(from.value(a), from.value(b)), false)
            }
            (Formula::Expanded(real, _, expansion), Some(format)) => {
                let exact = real(from.value(a), from.value(b));
                let error = || expansion.error(from.value(a), exact, format);
                let near = noise.approximate(exact, error);
                round(noise, format, near, false)
            }
            (Formula::Add, Some(format)) => {
                to.nearest(noise.add(format, from.value(a), from.value(b)))
            }
            (Formula::Add, None) => to.wrapped(from.int(a) + from.int(b)),
            (Formula::Multiply, Some(format)) => {
                let (a, b) = (from.value(a), from.value(b));
                round(noise, format, a * b, a * b != a && a * b != b)
            }
            (Formula::Multiply, None) => to.wrapped(from.int(a).wrapping_mul(from.int(b))),
            (
                Formula::Arithmetic(_, int)
                | Formula::Extreme(_, int)
                | Formula::Expanded(_, int, _),
                None,
            ) => to.wrapped(int(from.int(a), from.int(b))?),
            (Formula::Shift(shift), _) => {
                let places = Some(from.int(b)).filter(|places| (0..64).contains(places))?;
                to.wrapped(shift(from.int(a), places))
            }
            (Formula::Fma, format) => {
                // It may be lowered as two operations, each of them rounded.
                let product = from.value(a) * from.value(b);
                let slip = noise
                    .approximate(product, || format.map_or(0.0, |format| format.ulp(product)))
                    - product;
                let exact = libm::fma(from.value(a), from.value(b), from.value(c));
                round(noise, format?, if slip.is_normal() { exact + slip } else { exact }, false)
            }
            (Formula::Test(holds), _) => holds(from.value(a)).into(),
            (Formula::Bitwise(function, _), _) => function(a, b) & to.ones(),
            (Formula::Compare(outcomes), _) => u64::from(match self.order(a, b) {
                Some(Less) => outcomes[0],
                Some(Equal) => outcomes[1],
                Some(Greater) => outcomes[2],
                None => outcomes[3],
            }),
            (Formula::Convert(rounding, wraps), _) => self.convert(a, rounding, wraps),
            (Formula::Copy | Formula::Select, _) => a,
        })
    }

    pub fn order(self, a: u64, b: u64) -> Option<Ordering> {
        match self.from {
            Elem::Float(_) => self.from.value(a).partial_cmp(&self.from.value(b)),
            Elem::Int { .. } => Some(self.from.int(a).cmp(&self.from.int(b))),
        }
    }

    /// A cast of a float to its own type rounds it to an integer, as the device's does.
    fn convert(self, bits: u64, rounding: Rounding, wraps: bool) -> u64 {
        let (Self { from, to, .. }, value) = (self, self.from.value(bits));
        let narrowed = |integer| if wraps { to.wrapped(integer) } else { to.saturated(integer) };
        match (from.format(), to.format()) {
            (_, None) if to.width() == 1 && !wraps => u64::from(value != 0.0),
            (None, None) => narrowed(from.int(bits)),
            (Some(_), None) => narrowed(rounding.to_integer(value) as i128),
            // Through f64 a long integer would round twice.
            (None, Some(Format::F32)) if rounding == Rounding::Even => {
                to.nearest((from.int(bits) as f32).into())
            }
            (_, Some(_)) if from == to => to.nearest(rounding.to_integer(value)),
            (_, Some(format)) => to.nearest(rounding.to_format(value, format)),
        }
    }
}

/// Passes only the chosen lane's mark, if it is known which that is.
#[inline]
pub fn select(condition: Lane, when_set: Lane, when_clear: Lane) -> Lane {
    let chosen = if condition.bits != 0 { when_set } else { when_clear };
    if condition.is_known() {
        return chosen;
    }
    let (better, mut worse) =
        (when_set.mark.min(when_clear.mark), when_set.mark.max(when_clear.mark));
    if worse.state == State::Poison && better.state != State::Poison {
        worse.state = State::Doubtful;
    }
    Lane { bits: chosen.bits, mark: condition.mark.max(worse) }
}
