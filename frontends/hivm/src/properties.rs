//! What must hold for any input, for the tests and the fuzzer.

use crate::ir::Module;
use crate::{Error, Form, Source, parse};

/// Any bytes are refused with a located error, or print to a fixed point in both forms. Returns
/// how many modules were accepted.
///
/// The bytes must be few enough that their generic form is within the limit on input size.
pub fn text_is_refused_or_round_trips(bytes: &[u8]) -> usize {
    let lines = bytes.iter().filter(|&&byte| byte == b'\n').count() + 1;
    let assert_located = |error: Error| {
        let location = error.location();
        assert!((1..=lines).contains(&(location.line as usize)), "{error}");
        assert!((1..=bytes.len() + 1).contains(&(location.column as usize)), "{error}");
        assert_eq!(error.to_string().lines().count(), 3, "{error}");
    };
    let Ok(source) = Source::decode(bytes).map_err(assert_located) else { return 0 };
    let modules = source.sections().filter_map(|part| part.parse().map_err(assert_located).ok());
    modules.inspect(printing_is_a_fixed_point).count()
}

/// Each form of `module` parses back to the same IR, which prints to the same text.
pub fn printing_is_a_fixed_point(module: &Module) {
    for form in [Form::Custom, Form::Generic] {
        let text = module.print(form);
        let again = parse(&text).unwrap_or_else(|error| panic!("{form:?}: {error}\n{text}"));
        assert_eq!(module.difference(&again), None, "{form:?}:\n{text}");
        assert_eq!(again.print(form), text, "{form:?}");
    }
}
