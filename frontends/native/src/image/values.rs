//! The arguments of a call, and their bytes for each type.

use tileproof_device::program::ElementType;

use super::Image;
use super::types::{Member, Type};

/// A kernel may copy a struct in whole blocks of so many bytes.
const BLOCK: usize = 32;
/// It stands for the shape of a tensor with no dimensions, in a list.
const NO_SHAPE: u64 = 0xffff_ffff;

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
    /// The first elements of an array. The rest are zeros.
    Elements(Vec<Value>),
    /// A struct, by the names of its fields. The rest are zeros. For a pointer, it is in the device's memory.
    Fields {
        /// Its name, for a pointer whose struct the fields do not tell.
        of: Option<String>,
        /// Each with its value.
        fields: Vec<(String, Value)>,
    },
    /// A list of tensors in the device's memory, as Ascend C's `ListTensorDesc` reads it. Each has its shape.
    Tensors(Vec<(Value, Vec<u64>)>),
}

/// What an argument points to in the device's memory.
pub enum Placed {
    /// The buffer with this position among those of the call.
    Buffer(usize),
    /// A buffer that must be made, with these bytes.
    New(Vec<u8>),
}

pub struct Writer<'a> {
    pub image: &'a Image,
    pub address_of: &'a mut dyn FnMut(Placed) -> u64,
}

impl Writer<'_> {
    /// The error says what the parameter takes.
    pub fn write(&mut self, ty: &Type, value: &Value, to: &mut [u8]) -> Result<(), String> {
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
                (self.address_of)(Placed::Buffer(*buffer)) + *offset as u64
            }
            (Type::Pointer(_), Value::Fields { of, fields }) => {
                let names: Vec<_> = fields.iter().map(|(name, _)| name.as_str()).collect();
                let ty = self.image.struct_with(of.as_deref(), &names)?;
                let mut bytes = vec![0; ty.size().next_multiple_of(BLOCK)];
                self.write(&ty, value, &mut bytes)?;
                (self.address_of)(Placed::New(bytes))
            }
            (Type::Pointer(_), Value::Tensors(tensors)) => {
                let bytes = self.list_of(tensors)?;
                (self.address_of)(Placed::New(bytes))
            }
            (Type::Aggregate(_, members), Value::Fields { fields, .. }) if !is_array(members) => {
                return fields.iter().try_for_each(|(name, value)| {
                    let member = ty.field(name).ok_or_else(|| lacks(name, members))?;
                    let written = self.write(&member.ty, value, &mut to[member.offset..]);
                    written.map_err(|why| format!("has a field `{name}` that {why}"))
                });
            }
            (Type::Aggregate(_, members), Value::Elements(values)) if is_array(members) => {
                if values.len() > members.len() {
                    return Err(format!("has {} elements, not {}", members.len(), values.len()));
                }
                return self.write_members(members, values, to);
            }
            (Type::Aggregate(size, _), Value::Bytes(bytes)) if bytes.len() == *size => {
                to[..*size].copy_from_slice(bytes);
                return Ok(());
            }
            (Type::Aggregate(_, members), Value::Members(values))
                if values.len() == members.len() =>
            {
                return self.write_members(members, values, to);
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

    fn write_members(
        &mut self,
        members: &[Member],
        values: &[Value],
        to: &mut [u8],
    ) -> Result<(), String> {
        let mut pairs = members.iter().zip(values);
        pairs
            .try_for_each(|(member, value)| self.write(&member.ty, value, &mut to[member.offset..]))
    }

    /// Words: the offset of the pointers, then each tensor's rank and shape, and then the pointers. The upper half of
    /// the first rank counts the tensors, and that of each other is its position.
    fn list_of(&mut self, tensors: &[(Value, Vec<u64>)]) -> Result<Vec<u8>, String> {
        let mut words = vec![0];
        for (position, (_, shape)) in tensors.iter().enumerate() {
            let upper = if position == 0 { tensors.len() } else { position };
            words.push((upper as u64) << 32 | shape.len() as u64);
            words.extend(if shape.is_empty() { &[NO_SHAPE][..] } else { shape });
        }
        words[0] = 8 * words.len() as u64;
        for (tensor, _) in tensors {
            let mut pointer = [0; 8];
            self.write(&Type::Pointer(None), tensor, &mut pointer)?;
            words.push(u64::from_le_bytes(pointer));
        }
        Ok(words.into_iter().flat_map(u64::to_le_bytes).collect())
    }
}

fn is_array(members: &[Member]) -> bool {
    members.first().is_some_and(|first| first.name.is_none())
}

fn lacks(name: &str, members: &[Member]) -> String {
    let names: Vec<_> = members.iter().filter_map(|member| member.name.as_deref()).collect();
    format!("has no field `{name}`, only {}", names.join(", "))
}

/// Code often passes anything as bytes, and a 16-bit float as an integer of its size.
fn is_mistaken_for(given: ElementType, wanted: ElementType) -> bool {
    let is_bytes = given.size() == 1 || wanted.size() == 1;
    let are_floats = given.format().is_some() && wanted.format().is_some();
    !is_bytes && (given.size() != wanted.size() || are_floats && given != wanted)
}
