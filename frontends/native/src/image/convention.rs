//! Lays out the arguments of a call, by the System V convention for x86-64. `runtime/library.h` makes the call.

use tileproof_device::program::ElementType;

use super::types::{Signature, Type};
use crate::SourceError;

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
const STACK_WORDS: usize = 512;

/// A number of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Number {
    Int(i128),
    Float(f64),
}

/// One argument. It is converted to the type of its parameter, if that can hold it.
#[derive(Clone, Debug)]
pub enum Value {
    /// For a number or an enumeration. An integer is also an address, such as 0 or a handle.
    Number(Number),
    /// The name of an enumerator.
    Name(String),
    /// A pointer into the device's memory.
    Device {
        /// The position of a buffer among those of the call.
        buffer: usize,
        /// Bytes from its start.
        offset: usize,
        /// The type of the elements there, if it is known.
        element: Option<ElementType>,
    },
    /// For a pointer, what it finds in the host's memory. For a struct, its bytes.
    Bytes(Vec<u8>),
    /// The members of a struct or an array, in order.
    Members(Vec<Value>),
}

/// The arguments of one call, where the function expects them.
#[derive(Default)]
pub struct Invocation {
    floats: Vec<u64>,
    integers: Vec<u64>,
    stack: Vec<u64>,
    /// The position of a word, with the bytes that it must point to.
    blocks: Vec<(usize, Vec<u8>)>,
}

impl Invocation {
    /// `address_of` gets the position of a buffer, and the name of the parameter that points into it.
    pub fn of(
        signature: &Signature,
        values: &[Value],
        address_of: &mut dyn FnMut(usize, &str) -> u64,
    ) -> Result<Self, SourceError> {
        let Signature { name: function, parameters, .. } = signature;
        if values.len() != parameters.len() {
            let names: Vec<_> = parameters.iter().map(|(name, _)| name.as_str()).collect();
            let cause = format!(
                "`{function}` takes {} arguments ({}), not {}",
                names.len(),
                names.join(", "),
                values.len()
            );
            return Err(SourceError::Usage(cause));
        }
        let mut call = Self::default();
        for ((name, ty), value) in parameters.iter().zip(values) {
            let mut bytes_of = |ty: &Type| {
                let mut bytes = vec![0; ty.size().next_multiple_of(8)];
                let written = write(ty, value, &mut bytes, &mut |buffer| address_of(buffer, name));
                let unsuited = |why| SourceError::Usage(format!("`{name}` of `{function}` {why}"));
                written.map(|()| bytes).map_err(unsuited)
            };
            match (ty, value) {
                (Type::Pointer(_), Value::Bytes(block)) => call.push_pointer_to(block.clone()),
                (Type::Reference(referent), _) => call.push_pointer_to(bytes_of(referent)?),
                _ => call.push(ty, &bytes_of(ty)?),
            }
        }
        if call.stack.len() > STACK_WORDS {
            return Err(SourceError::Usage(format!(
                "the arguments of `{function}` take over {} bytes",
                8 * STACK_WORDS
            )));
        }
        Ok(call)
    }

    /// The runtime puts the block in the host's memory.
    fn push_pointer_to(&mut self, block: Vec<u8>) {
        let position = match self.integers.len() {
            INTEGER_REGISTERS => INTEGER_REGISTERS + self.stack.len(),
            taken => taken,
        };
        self.blocks.push((position, block));
        self.push(&Type::Pointer(None), &[0; 8]);
    }

    fn push(&mut self, ty: &Type, bytes: &[u8]) {
        let mut words: Vec<_> =
            bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        if let (Type::Number(ty @ ElementType::Int { .. }) | Type::Enumeration(ty, _), [word]) =
            (ty, &mut words[..])
        {
            // The caller extends a narrow integer.
            *word = ty.int(*word) as u64;
        }
        let is_integer = |word: usize| has_integer(ty, 0, word);
        let integers = (0..words.len()).filter(|&word| is_integer(word)).count();
        let fits = words.len() <= 2
            && self.integers.len() + integers <= INTEGER_REGISTERS
            && self.floats.len() + words.len() - integers <= FLOAT_REGISTERS;
        if !fits {
            return self.stack.extend(words);
        }
        for (position, word) in words.into_iter().enumerate() {
            if is_integer(position) { &mut self.integers } else { &mut self.floats }.push(word);
        }
    }

    /// As the runtime reads it. `shape` is what `<<<>>>` would give.
    pub fn into_bytes(mut self, shape: [u64; 5]) -> Vec<u8> {
        self.floats.resize(FLOAT_REGISTERS, 0);
        self.integers.resize(INTEGER_REGISTERS, 0);
        self.stack.resize(STACK_WORDS, 0);
        let words =
            [&self.floats[..], &self.integers, &self.stack, &shape, &[self.blocks.len() as u64]]
                .concat();
        let mut bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        for (position, block) in self.blocks {
            bytes.extend(
                [position as u64, block.len() as u64].into_iter().flat_map(u64::to_le_bytes),
            );
            bytes.extend(block);
        }
        bytes
    }
}

impl Signature {
    /// What the function returned, from the two registers that may hold it.
    pub fn result_of(&self, integer: u64, float: u64) -> Option<Number> {
        match self.result {
            Type::Number(ty @ ElementType::Float(_)) => {
                Some(Number::Float(ty.value(float & ty.ones())))
            }
            Type::Number(ty) | Type::Enumeration(ty, _) => {
                Some(Number::Int(ty.int(integer & ty.ones())))
            }
            Type::Pointer(_) => Some(Number::Int(integer.into())),
            Type::Void | Type::Aggregate(..) | Type::Reference(_) => None,
        }
    }
}

/// Whether a type at some offset has anything but floats in one word.
fn has_integer(ty: &Type, offset: usize, word: usize) -> bool {
    match ty {
        Type::Void | Type::Number(ElementType::Float(_)) => false,
        Type::Aggregate(_, members) => {
            members.iter().any(|(at, member)| has_integer(member, offset + at, word))
        }
        _ => offset / 8 == word,
    }
}

/// The error says what the parameter takes.
fn write(
    ty: &Type,
    value: &Value,
    to: &mut [u8],
    address_of: &mut dyn FnMut(usize) -> u64,
) -> Result<(), String> {
    let bits = match (ty, value) {
        (Type::Number(ty @ ElementType::Float(_)), Value::Number(Number::Float(number))) => {
            ty.nearest(*number)
        }
        (Type::Number(ty @ ElementType::Float(_)), Value::Number(Number::Int(number))) => {
            ty.nearest(*number as f64)
        }
        (Type::Number(ty) | Type::Enumeration(ty, _), Value::Number(Number::Int(number))) => ty
            .holding(*number)
            .ok_or_else(|| format!("has {} bits, which cannot hold {number}", ty.width()))?,
        (Type::Enumeration(ty, values), Value::Name(name)) => {
            let found = values.iter().find(|(known, _)| known == name);
            ty.wrapped(found.ok_or_else(|| format!("has no enumerator {name}"))?.1)
        }
        (Type::Pointer(_), Value::Number(Number::Int(address))) => *address as u64,
        (Type::Pointer(pointee), Value::Device { buffer, offset, element }) => {
            if let (Some((name, wanted)), Some(given)) = (pointee, element)
                && is_mistaken_for(*given, *wanted)
            {
                return Err(format!(
                    "points to {}, and the array has elements of another type",
                    name.replace("_Float16", "half")
                ));
            }
            address_of(*buffer) + *offset as u64
        }
        (Type::Aggregate(size, _), Value::Bytes(bytes)) if bytes.len() == *size => {
            to[..*size].copy_from_slice(bytes);
            return Ok(());
        }
        (Type::Aggregate(_, members), Value::Members(values)) if values.len() == members.len() => {
            let mut pairs = members.iter().zip(values);
            return pairs
                .try_for_each(|((at, ty), value)| write(ty, value, &mut to[*at..], address_of));
        }
        (Type::Aggregate(size, members), _) => {
            return Err(format!(
                "takes a tuple of {} members, or their {size} bytes",
                members.len()
            ));
        }
        (Type::Pointer(_), _) => {
            return Err("takes an array, or bytes for the host to read".to_owned());
        }
        (Type::Number(ElementType::Float(_)), _) => return Err("takes a number".to_owned()),
        _ => return Err("takes an integer".to_owned()),
    };
    to[..ty.size()].copy_from_slice(&bits.to_le_bytes()[..ty.size()]);
    Ok(())
}

/// Code often passes anything as bytes, and a 16-bit float as an integer of its size.
fn is_mistaken_for(given: ElementType, wanted: ElementType) -> bool {
    let is_bytes = given.size() == 1 || wanted.size() == 1;
    let are_floats = given.format().is_some() && wanted.format().is_some();
    !is_bytes && (given.size() != wanted.size() || are_floats && given != wanted)
}
