//! Lays out the arguments of a call, by the System V convention for x86-64. `runtime/library.h` makes the call.

use tileproof_device::program::ElementType;

use super::Image;
use super::types::{Signature, Type};
use super::values::{Number, Placed, Value, Writer};
use crate::SourceError;

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
const STACK_WORDS: usize = 512;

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
    /// `address_of` gets a buffer, and the name of the parameter that points into it.
    pub fn of(
        image: &Image,
        signature: &Signature,
        values: &[Value],
        address_of: &mut dyn FnMut(Placed, &str) -> u64,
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
                let address_of = &mut |placed| address_of(placed, name);
                let written = Writer { image, address_of }.write(ty, value, &mut bytes);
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
            members.iter().any(|member| has_integer(&member.ty, offset + member.offset, word))
        }
        _ => offset / 8 == word,
    }
}
