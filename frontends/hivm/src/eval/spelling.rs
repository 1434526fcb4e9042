//! How HIVM, MLIR and Triton spell the functions of the table, and the types of elements.

use tileproof_device::program::function::{Overflow, Rounding};
use tileproof_device::program::{ElementType, Formula, Function};

use crate::ir::{Op, Signedness, Type};

/// Of a scalar type, or of the elements of a shaped one.
pub fn element_type(ty: &Type) -> Option<ElementType> {
    if let Type::Float(float) = ty.element() {
        return Some(ElementType::Float(float.format()));
    }
    let integer = ty.element().as_integer()?;
    let width = integer.width;
    let is_unsigned = integer.signedness == Signedness::Unsigned || width == 1;
    matches!(width, 1 | 8 | 16 | 32 | 64).then_some(ElementType::Int { width, is_unsigned })
}

/// The formula of an op on arguments and a result of these types, if it has one.
pub fn formula(op: Op, from: ElementType, to: ElementType) -> Option<Formula> {
    let name = op.name().rsplit('.').next()?;
    // MLIR's ops say how they read an integer, and HIVM's go by its type.
    let is_unsigned = match name {
        "vcast" => (op.case("cast") == Some("cast_unsigned")).then_some(true),
        "cmpi" => Some(op.case("predicate")?.starts_with('u')),
        _ if name.starts_with('v') => None,
        _ => Some(name.ends_with("ui") || name == "uitofp"),
    };
    let [from, to] = [from, to].map(|ty| is_unsigned.map_or(ty, |sign| ty.with_sign(sign)));
    match name {
        "call" => of_libdevice(op.string("callee")?, from, to),
        "cmpi" | "cmpf" => comparison(op.case("predicate")?, from, to),
        "vcmp" if op.case("compare_mode")? == "ne" => comparison("une", from, to),
        "vcmp" => comparison(op.case("compare_mode")?, from, to),
        "extsi" | "extui" | "trunci" | "index_cast" | "index_castui" => {
            Some(cast("truncwithoverflow", from, to))
        }
        "fptosi" | "fptoui" => Some(cast("trunc", from, to)),
        "sitofp" | "uitofp" | "extf" => Some(cast("rint", from, to)),
        "truncf" => Some(cast(op.case("roundingmode").unwrap_or("rint"), from, to)),
        "vcast" if op.case("cast") == Some("bitcast") => named("bitcast", from, to),
        "vcast" => Some(cast(op.case("round_mode")?, from, to)),
        _ => named(name, from, to),
    }
}

/// Of an op that needs no attribute, by its name without its dialect.
pub fn named(name: &str, from: ElementType, to: ElementType) -> Option<Formula> {
    use Function::*;
    let function = match name {
        "vbrc" | "bitcast" => Reinterpret,
        "addi" | "addf" | "vadd" => Add,
        "muli" | "mulf" | "vmul" => Mul,
        "subi" | "subf" | "vsub" => Sub,
        "divf" | "vdiv" if from.format().is_some() => Div,
        "divsi" | "divui" | "vdiv" => Quotient,
        "floordivsi" => FloorQuotient,
        "ceildivsi" | "ceildivui" => CeilQuotient,
        "remf" | "remsi" | "remui" | "vmod" => Remainder,
        "maximumf" | "maxsi" | "maxui" | "vmax" => Max,
        "minimumf" | "minsi" | "minui" | "vmin" => Min,
        "maxnumf" => MaxNumber,
        "minnumf" => MinNumber,
        "andi" | "vand" => And,
        "ori" | "vor" => Or,
        "xori" | "vxor" => Xor,
        "vnot" => Not,
        "shli" | "vshl" => ShiftLeft,
        "shrsi" | "shrui" | "vshr" => ShiftRight,
        "powf" | "ipowi" | "vpow" => Pow,
        "absf" | "absi" | "vabs" => Abs,
        "negf" => Negate,
        "copysign" => CopySign,
        "vrelu" => Relu,
        "vrec" => Reciprocal,
        "sqrt" | "vsqrt" => Sqrt,
        "rsqrt" | "vrsqrt" => Rsqrt,
        "exp" | "vexp" => Exp,
        "exp2" => Exp2,
        "expm1" => Expm1,
        "log" | "vln" => Log,
        "log2" => Log2,
        "log10" => Log10,
        "log1p" => Log1p,
        "sin" | "vsin" => Sin,
        "cos" | "vcos" => Cos,
        "tan" => Tan,
        "atan" => Atan,
        "atan2" => Atan2,
        "tanh" | "vtanh" => Tanh,
        "erf" | "verf" => Erf,
        "floor" | "ceil" | "trunc" | "round" | "roundeven" => Round,
        "fma" => Fma,
        "select" | "vsel" => return Some(Formula::new(Select, ElementType::BOOL, to)),
        _ => return None,
    };
    let mut formula = Formula::new(function, from, to);
    formula.is_instruction = matches!(name, "vdiv" | "vrsqrt");
    if function == Round {
        formula.rounding = rounding(name);
    }
    function.takes(from).then_some(formula)
}

/// By the name that Triton calls it under, which ends in a code for its type.
pub fn of_libdevice(symbol: &str, from: ElementType, to: ElementType) -> Option<Formula> {
    let name = symbol.strip_prefix("__hmf_")?;
    let stems = [Some(name), name.strip_suffix("Dh"), name.strip_suffix('f')];
    stems.into_iter().flatten().find_map(|stem| match stem {
        "isnan" => Some(Formula::new(Function::IsNan, from, to)),
        "isinf" => Some(Formula::new(Function::IsInfinite, from, to)),
        "relu" => named("vrelu", from, to),
        "recip" => named("vrec", from, to),
        "fabs" => named("absf", from, to),
        "pow" | "powi" => named("powf", from, to),
        "atan" | "exp" | "log" | "log1p" | "round" | "rsqrt" | "sqrt" | "tan" | "tanh" => {
            named(stem, from, to)
        }
        _ => None,
    })
}

/// By its rounding mode. A cast of a float to its own type makes it whole, as the device's does.
pub fn cast(mode: &str, from: ElementType, to: ElementType) -> Formula {
    let function =
        if from == to && to.format().is_some() { Function::Round } else { Function::Convert };
    let overflow = if mode == "truncwithoverflow" { Overflow::Wrap } else { Overflow::Saturate };
    Formula { rounding: rounding(mode), overflow, ..Formula::new(function, from, to) }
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

/// On floats, a predicate that starts with `u` holds beside a NaN.
fn comparison(predicate: &str, from: ElementType, to: ElementType) -> Option<Formula> {
    let relation = predicate.get(predicate.len().checked_sub(2)?..)?;
    let function = match (predicate, relation) {
        ("true" | "ord", _) => Function::Ordered,
        ("false" | "uno", _) => Function::Unordered,
        (_, "eq") => Function::Equal,
        (_, "ne") => Function::NotEqual,
        (_, "lt") => Function::Less,
        (_, "le") => Function::LessEqual,
        (_, "gt") => Function::Greater,
        (_, "ge") => Function::GreaterEqual,
        _ => return None,
    };
    let if_unordered = Some(predicate.starts_with('u') || predicate == "true");
    Some(Formula { if_unordered, ..Formula::new(function, from, to) })
}
