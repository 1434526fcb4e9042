//! Finds the struct that some named fields belong to, where a parameter is only a pointer to bytes.

use std::collections::BTreeMap;

use super::Image;
use super::types::{Type, Types, name_of};

/// `GET_TILING_DATA` and its kin make an instance of this for each struct that they read.
const READER: &str = "read_tiling<";

/// Each by its name.
type Structs = BTreeMap<String, Type>;

impl Image {
    /// The struct with this name, or else the one tiling that has all these fields. The error completes a sentence
    /// about the parameter.
    pub(crate) fn struct_with(&self, name: Option<&str>, fields: &[&str]) -> Result<Type, String> {
        if let Some(name) = name {
            let named = self.structs(&|known| known == name).into_values().next();
            return named.ok_or_else(|| format!("is given as a `{name}`, but the files use none"));
        }
        let has_all = |ty: &Type| fields.iter().all(|field| ty.field(field).is_some());
        let mut candidates = self.tilings();
        if candidates.is_empty() {
            candidates = self.structs(&|_| true);
        }
        let fitting: Vec<_> = candidates.iter().filter(|(_, ty)| has_all(ty)).collect();
        let Some((_, largest)) = fitting.iter().max_by_key(|(_, ty)| ty.size()) else {
            // Writing to the nearest says which field it lacks.
            let shared = |ty: &Type| fields.iter().filter(|name| ty.field(name).is_some()).count();
            let is_only = candidates.len() == 1;
            let nearest = candidates.into_values().max_by_key(shared);
            let nearest = nearest.filter(|ty| is_only || shared(ty) > 0);
            return nearest.ok_or_else(|| format!("has no field `{}`", fields.join("`, `")));
        };
        let agrees = |ty: &Type| fields.iter().all(|field| ty.field(field) == largest.field(field));
        if fitting.iter().all(|(_, ty)| agrees(ty)) {
            return Ok((*largest).clone());
        }
        let names: Vec<_> = fitting.iter().map(|(name, _)| name.as_str()).collect();
        Err(format!("could be any of `{}`; name one, with `fields_of`", names.join("`, `")))
    }

    fn tilings(&self) -> Structs {
        let readers = self.functions.iter().filter(|(name, _)| name.starts_with(READER));
        let read = readers.filter_map(|(_, functions)| {
            let function = functions.first()?;
            let unit = &self.units[function.unit];
            let types = Types { dwarf: &self.dwarf, unit };
            let entry = unit.entry(function.entry).ok()?;
            let name = name_of(&self.dwarf, unit, &types.underlying(&entry)?)?;
            Some((name, types.type_of(&entry)?))
        });
        read.collect()
    }

    /// Those that are plain data.
    fn structs(&self, is_wanted: &dyn Fn(&str) -> bool) -> Structs {
        let mut found = Structs::new();
        for unit in &self.units {
            let types = Types { dwarf: &self.dwarf, unit };
            let mut entries = unit.entries();
            while let Ok(Some(entry)) = entries.next_dfs() {
                let is_struct =
                    matches!(entry.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type);
                let name = is_struct.then(|| name_of(&self.dwarf, unit, entry)).flatten();
                let Some(name) = name.filter(|name| is_wanted(name)) else { continue };
                found.extend(types.structure(entry).map(|ty| (name, ty)));
            }
        }
        found
    }
}
