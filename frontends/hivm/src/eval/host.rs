//! A launch as a host makes it: its arguments point into allocations, which have addresses.

use std::sync::Arc;

use tileproof_tensor::Tensor;

use super::kernel::Kernel;
use super::launch::Given;
use super::parameters::{Parameter, ParameterKind};

/// What a host knows of a launch, besides its values. Each list has arguments by name.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// Contents that are taken byte for byte, and are returned so too.
    pub raw: Vec<(String, Arc<Tensor>)>,
    /// How many bytes into its buffer an argument points.
    pub offsets: Vec<(String, usize)>,
    /// The address of the start of an argument's buffer.
    pub addresses: Vec<(String, u64)>,
    /// Buffers that are no argument, and that the kernel reaches through their addresses. They are `held0` and so on.
    pub held: Vec<(u64, Arc<Tensor>)>,
    /// What findings call an argument.
    pub labels: Vec<(String, String)>,
}

impl Host {
    /// Gives a kernel its held buffers and its labels.
    ///
    /// # Errors
    /// If a label is for no argument.
    pub fn prepare(&self, kernel: &mut Kernel) -> Result<(), String> {
        let held = self.held.iter().enumerate();
        kernel.parameters.extend(held.map(|(nth, (_, data))| Parameter::held(nth, data.dtype())));
        for (name, label) in &self.labels {
            let position = kernel.position(name)?;
            kernel.parameters[position].label = label.as_str().into();
        }
        Ok(())
    }

    /// The kernel must have been prepared.
    pub(super) fn give_contents(&self, kernel: &Kernel, given: &mut [Given]) -> Result<(), String> {
        let mut all: Vec<_> =
            (kernel.declared..).zip(self.held.iter().map(|(_, data)| data)).collect();
        for (name, data) in &self.raw {
            all.push((buffer(kernel, "--raw", name)?, data));
        }
        for (position, data) in all {
            let slot = &mut given[position];
            if slot.bytes.replace(data.as_bytes().len()).is_some() {
                let name = &kernel.parameters[position].name;
                return Err(format!("--raw {name}: its size or its contents are given twice"));
            }
            slot.data = Some(data.clone());
            slot.is_raw = true;
        }
        Ok(())
    }

    /// Arguments that are one buffer must have been joined.
    pub(super) fn give_places(&self, kernel: &Kernel, given: &mut [Given]) -> Result<(), String> {
        let owner = |given: &[Given], at: usize| given[at].alias_of.unwrap_or(at);
        for (name, offset) in &self.offsets {
            let position = buffer(kernel, "--offset", name)?;
            if given[owner(given, position)].bytes.is_none_or(|bytes| *offset > bytes) {
                return Err(format!(
                    "--offset {name}={offset}: give its buffer at least that many bytes"
                ));
            }
            given[position].offset = *offset;
        }
        for (name, address) in &self.addresses {
            let position = owner(given, buffer(kernel, "--address", name)?);
            given[position].address = Some(*address);
        }
        for (slot, (address, _)) in given[kernel.declared..].iter_mut().zip(&self.held) {
            slot.address = Some(*address);
        }
        Ok(())
    }
}

fn buffer(kernel: &Kernel, flag: &str, name: &str) -> Result<usize, String> {
    let position = kernel.position(name).map_err(|cause| format!("{flag} {name}: {cause}"))?;
    match kernel.parameters[position].kind {
        ParameterKind::Buffer => Ok(position),
        _ => Err(format!("{flag} {name}: it is not a buffer that the caller supplies")),
    }
}
