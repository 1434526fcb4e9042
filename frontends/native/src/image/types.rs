//! The types of a function's parameters, from the program's debugging information.

use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, Reader as _, UnitOffset};
use tileproof_device::program::ElementType;
use tileproof_tensor::Format;

use super::{Reader, Unit};
use crate::SourceError;

type Entry = DebuggingInformationEntry<Reader>;

/// As much of a type as a call needs.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Number(ElementType),
    Enumeration(ElementType, Vec<(String, i128)>),
    /// With the name and the type of the numbers that it points to, if it does.
    Pointer(Option<(String, ElementType)>),
    /// A reference to this type. The function gets a copy, and what it writes there is lost.
    Reference(Box<Type>),
    /// A struct or an array: its size, and its members.
    Aggregate(usize, Vec<Member>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// An element of an array has none.
    pub name: Option<String>,
    pub offset: usize,
    pub ty: Type,
}

impl Type {
    pub fn field(&self, name: &str) -> Option<&Member> {
        let Self::Aggregate(_, members) = self else { return None };
        members.iter().find(|member| member.name.as_deref() == Some(name))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Void => 0,
            Self::Number(ty) | Self::Enumeration(ty, _) => ty.size(),
            Self::Pointer(_) | Self::Reference(_) => 8,
            Self::Aggregate(size, _) => *size,
        }
    }
}

pub struct Signature {
    pub name: String,
    pub address: u64,
    pub parameters: Vec<(String, Type)>,
    pub result: Type,
}

pub(super) fn name_of(dwarf: &Dwarf<Reader>, unit: &Unit, entry: &Entry) -> Option<String> {
    let name = dwarf.attr_string(unit, entry.attr_value(gimli::DW_AT_name)?).ok()?;
    Some(name.to_string_lossy().ok()?.into_owned())
}

fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<usize> {
    entry.attr_value(attribute)?.udata_value()?.try_into().ok()
}

impl Signature {
    pub(super) fn of(
        dwarf: &Dwarf<Reader>,
        unit: &Unit,
        function: UnitOffset,
        name: &str,
        address: u64,
    ) -> Result<Self, SourceError> {
        let types = Types { dwarf, unit };
        let unsupported = |what: &str| {
            SourceError::Usage(format!(
                "{what} of `{name}` has a type that cannot be passed; call it from a function that takes pointers and numbers"
            ))
        };
        let entry = unit.entry(function).ok();
        let result = entry
            .and_then(|entry| types.type_of(&entry))
            .filter(|ty| !matches!(ty, Type::Aggregate(..) | Type::Reference(_)));
        let mut parameters = Vec::new();
        for (nth, parameter) in (1..).zip(types.children(function, gimli::DW_TAG_formal_parameter))
        {
            let name =
                name_of(dwarf, unit, &parameter).unwrap_or_else(|| format!("parameter {nth}"));
            let ty = types.type_of(&parameter).ok_or_else(|| unsupported(&format!("`{name}`")))?;
            parameters.push((name, ty));
        }
        Ok(Self {
            name: name.to_owned(),
            address,
            parameters,
            result: result.ok_or_else(|| unsupported("the result"))?,
        })
    }
}

pub(super) struct Types<'a> {
    pub dwarf: &'a Dwarf<Reader>,
    pub unit: &'a Unit,
}

impl Types<'_> {
    fn children(&self, parent: UnitOffset, tag: gimli::DwTag) -> Vec<Entry> {
        let mut found = Vec::new();
        let Ok(mut tree) = self.unit.entries_tree(Some(parent)) else { return found };
        let Ok(root) = tree.root() else { return found };
        let mut children = root.children();
        while let Ok(Some(child)) = children.next() {
            found.extend((child.entry().tag() == tag).then(|| child.entry().clone()));
        }
        found
    }

    /// What an entry's type is, past any `typedef` and qualifier. `None` for `void`.
    pub fn underlying(&self, entry: &Entry) -> Option<Entry> {
        let AttributeValue::UnitRef(offset) = entry.attr_value(gimli::DW_AT_type)? else {
            return None;
        };
        let named = self.unit.entry(offset).ok()?;
        match named.tag() {
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type => self.underlying(&named),
            _ => Some(named),
        }
    }

    /// `None` for a type that is not plain data.
    pub fn type_of(&self, entry: &Entry) -> Option<Type> {
        let Some(ty) = self.underlying(entry) else { return Some(Type::Void) };
        match ty.tag() {
            gimli::DW_TAG_base_type => self.base(&ty).map(Type::Number),
            gimli::DW_TAG_pointer_type => {
                let pointee =
                    self.underlying(&ty).filter(|pointee| pointee.tag() == gimli::DW_TAG_base_type);
                Some(Type::Pointer(
                    pointee.and_then(|to| name_of(self.dwarf, self.unit, &to).zip(self.base(&to))),
                ))
            }
            gimli::DW_TAG_reference_type => Some(Type::Reference(self.type_of(&ty)?.into())),
            gimli::DW_TAG_enumeration_type => self.enumeration(&ty),
            gimli::DW_TAG_array_type => {
                let ranges = self.children(ty.offset(), gimli::DW_TAG_subrange_type);
                let len = ranges
                    .iter()
                    .map(|range| number(range, gimli::DW_AT_count))
                    .product::<Option<usize>>()?;
                let element = self.type_of(&ty)?;
                let size = element.size();
                let member = |nth| Member { name: None, offset: nth * size, ty: element.clone() };
                Some(Type::Aggregate(len * size, (0..len).map(member).collect()))
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => self.structure(&ty),
            _ => None,
        }
    }

    fn base(&self, ty: &Entry) -> Option<ElementType> {
        let AttributeValue::Encoding(encoding) = ty.attr_value(gimli::DW_AT_encoding)? else {
            return None;
        };
        let size = number(ty, gimli::DW_AT_byte_size).filter(|&size| size <= 8)?;
        Some(match (encoding, size) {
            (gimli::DW_ATE_float, 2) if name_of(self.dwarf, self.unit, ty)? == "__bf16" => {
                ElementType::Float(Format::BF16)
            }
            (gimli::DW_ATE_float, 2) => ElementType::Float(Format::F16),
            (gimli::DW_ATE_float, 4) => ElementType::Float(Format::F32),
            (gimli::DW_ATE_float, _) => ElementType::Float(Format::F64),
            (gimli::DW_ATE_complex_float, _) => return None,
            _ => {
                let is_unsigned =
                    !matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char);
                ElementType::Int { width: 8 * size as u32, is_unsigned }
            }
        })
    }

    fn enumeration(&self, ty: &Entry) -> Option<Type> {
        let width = 8 * number(ty, gimli::DW_AT_byte_size)? as u32;
        let named = |enumerator: &Entry| {
            let value = match enumerator.attr_value(gimli::DW_AT_const_value)? {
                AttributeValue::Sdata(signed) => signed.into(),
                other => other.udata_value()?.into(),
            };
            Some((name_of(self.dwarf, self.unit, enumerator)?, value))
        };
        let enumerators = self.children(ty.offset(), gimli::DW_TAG_enumerator);
        let values = enumerators.iter().filter_map(named).collect();
        Some(Type::Enumeration(ElementType::Int { width, is_unsigned: false }, values))
    }

    pub fn structure(&self, ty: &Entry) -> Option<Type> {
        let by_reference = Some(AttributeValue::CallingConvention(gimli::DW_CC_pass_by_reference));
        if ty.attr_value(gimli::DW_AT_calling_convention) == by_reference {
            return None;
        }
        let mut all = Vec::new();
        for base in self.children(ty.offset(), gimli::DW_TAG_inheritance) {
            let start = number(&base, gimli::DW_AT_data_member_location)?;
            let Type::Aggregate(_, inherited) = self.type_of(&base)? else { return None };
            all.extend(
                inherited.into_iter().map(|own| Member { offset: start + own.offset, ..own }),
            );
        }
        let mut members = self.children(ty.offset(), gimli::DW_TAG_member);
        members.retain(|member| member.attr_value(gimli::DW_AT_declaration).is_none());
        let placed = |member: &Entry| {
            let is_whole_bytes = member.attr_value(gimli::DW_AT_bit_size).is_none();
            let is_reference =
                self.underlying(member).is_some_and(|ty| ty.tag() == gimli::DW_TAG_reference_type);
            if is_reference {
                return None;
            }
            let offset = number(member, gimli::DW_AT_data_member_location);
            Some(Member {
                name: name_of(self.dwarf, self.unit, member),
                offset: offset.filter(|_| is_whole_bytes)?,
                ty: self.type_of(member)?,
            })
        };
        all.extend(members.iter().map(placed).collect::<Option<Vec<_>>>()?);
        Some(Type::Aggregate(number(ty, gimli::DW_AT_byte_size)?, all))
    }
}
