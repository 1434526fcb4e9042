//! The device, the launch and the buffers of a generated program.

use tileproof_device::kernels::mlu::Device;
use tileproof_device::program::target::{
    CopyLimits, CoreKind, Memory, MemorySpec, Pipe, PipeSpec, Route, Scope, Spec, Target,
};
use tileproof_device::program::{Builder, Core, Launch, Region};
use tileproof_tensor::DType;

use crate::oracle::dice::Dice;

/// Elements in each buffer but the output.
pub(super) const BUFFER_LEN: usize = 32;

/// The pipes that generated programs use.
pub(super) const PIPES: [Pipe; 4] = [Pipe::Scalar, Pipe::Vector, Pipe::Io, Pipe::Move];

/// A buffer, as any core would call its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Name {
    Input,
    InOut,
    Output,
    Workspace,
    /// In the cluster's memory.
    Shared,
    LocalA,
    LocalB,
    /// Shares addresses with the local buffers.
    LocalAlias,
    /// Shares addresses with the workspace or, rarely, with a tensor.
    DeviceAlias,
}

pub(super) struct Setting {
    /// Whether this is the MLU, which has barriers, or a toy with flags and queues.
    pub is_mlu: bool,
    pub has_clusters: bool,
    pub dtype: DType,
    /// It is 0 if there is no output.
    pub output_len: usize,
    /// The cores that move data. Any others only take part in barriers.
    pub workers: Vec<Core>,
    target: Target,
    launch: Launch,
    /// The element of the first local buffer at which the local alias begins.
    local_alias: Option<usize>,
    device_alias_address: Option<usize>,
}

impl Setting {
    pub fn choose(dice: &mut Dice, output_len: usize) -> Self {
        let is_mlu = dice.one_in(3);
        let target = if is_mlu { Device::default().target() } else { toy_target(dice) };
        let per_cluster = target.spec().kinds[0].per_cluster;
        let clusters = dice.pick(&[0, 0, 1, 1, 1, 1, 1, 2]);
        let launch = match clusters {
            0 => Launch::block(1),
            _ => Launch::union(clusters, clusters * per_cluster),
        };
        let cores = Builder::new(&target, launch).expect("two clusters fit").cores();
        let mut workers = vec![cores[0]];
        for _ in 0..dice.below(4) {
            workers.push(dice.pick(&[cores[1 % cores.len()], cores[cores.len() - 1]]));
        }
        if dice.one_in(4) {
            workers.push(dice.pick(&cores));
        }
        workers.sort_by_key(|core| core.index());
        workers.dedup();
        let dtype = dice.pick(&[DType::I32, DType::I32, DType::F32, DType::F16, DType::I8]);
        // Tensors lie 128 bytes apart: the input, the in-out tensor, the workspace, the output.
        let device_alias = dice.pick(&[256, 256, 256, 260, 264, 272, 128, 384, 0]);
        Self {
            is_mlu,
            has_clusters: clusters > 0,
            dtype,
            output_len,
            workers,
            target,
            launch,
            local_alias: dice.one_in(3).then(|| dice.pick(&[0, 0, 0, 4, 16, BUFFER_LEN])),
            device_alias_address: dice.one_in(8).then_some(device_alias),
        }
    }

    /// A builder with no instructions, and the buffers that each worker can name.
    pub fn declare(&self) -> (Builder, Vec<(Core, Name, Region)>) {
        let mut builder = Builder::new(&self.target, self.launch).expect("two clusters fit");
        let dtype = self.dtype;
        let shape = &[BUFFER_LEN];
        let first = self.workers[0];
        let mut tensors = vec![
            (Name::Input, builder.input("x", dtype, shape)),
            (Name::InOut, builder.in_out("z", dtype, shape)),
            (Name::Workspace, builder.workspace("w", dtype, shape)),
        ];
        if self.output_len > 0 {
            tensors.push((Name::Output, builder.output("y", dtype, &[self.output_len])));
        }
        if let Some(address) = self.device_alias_address {
            let alias = builder.alloc_at(first, Memory::Gdram, address, "v", dtype, shape);
            tensors.push((Name::DeviceAlias, alias));
        }
        let mut named = Vec::new();
        let mut shared = [None; 2];
        for &core in &self.workers {
            let mut own = tensors.clone();
            if self.has_clusters {
                let alloc = || builder.alloc(core, Memory::Sram, "s", dtype, shape);
                own.push((Name::Shared, *shared[core.cluster()].get_or_insert_with(alloc)));
            }
            let mut local = |name, label, memory, element: usize| {
                let address = element * dtype.size();
                own.push((name, builder.alloc_at(core, memory, address, label, dtype, shape)));
            };
            if core.task().is_some() || !self.is_mlu {
                local(Name::LocalA, "a", Memory::Nram, 0);
                local(Name::LocalB, "b", Memory::Nram, BUFFER_LEN);
                if let Some(element) = self.local_alias {
                    local(Name::LocalAlias, "c", Memory::Nram, element);
                }
            }
            named.extend(own.into_iter().map(|(name, region)| (core, name, region)));
        }
        (builder, named)
    }
}

/// Like an Ascend core group: one or two vector cores beside a cube core, with pipes that may
/// finish out of order and queues short enough to fill.
fn toy_target(dice: &mut Dice) -> Target {
    use Memory::{Gdram, Nram, Sram};
    let pipes = PIPES.map(|pipe| PipeSpec {
        pipe,
        is_serial: pipe == Pipe::Scalar || dice.one_in(4),
        queue: dice.pick(&[Some(1), Some(2), Some(2), Some(3), Some(3), None]),
    });
    let routes = [
        (Gdram, Nram, Pipe::Io),
        (Nram, Gdram, Pipe::Move),
        (Nram, Nram, Pipe::Vector),
        (Sram, Nram, Pipe::Io),
        (Nram, Sram, Pipe::Move),
        (Gdram, Gdram, Pipe::Io),
    ];
    let kind = |name, per_cluster| CoreKind {
        name,
        per_cluster,
        pipes: pipes.to_vec(),
        routes: routes.map(|(from, to, pipe)| Route { from, to, pipe }).to_vec(),
        events: Vec::new(),
        vector_memories: vec![Nram],
        scalar_memories: vec![Nram, Gdram],
    };
    let memory = |(memory, scope)| MemorySpec {
        memory,
        scope,
        capacity: 1024,
        alignment: 1,
        aligns_segments: false,
    };
    let memories = [(Nram, Scope::Core), (Sram, Scope::Cluster), (Gdram, Scope::Device)];
    Target::from_spec(Spec {
        name: "toy",
        family: tileproof_device::program::target::Family::Mlu,
        clusters: 2,
        kinds: vec![kind("vector core", dice.pick(&[1, 2, 2])), kind("cube core", 1)],
        memories: memories.map(memory).to_vec(),
        copies: CopyLimits { strided_axes: 3, segments: 1024, bytes: 1024 },
        has_contiguous_vectors: false,
        assumptions: Vec::new(),
        megahertz: 1000.0,
        l2_bytes: 0,
    })
}
