//! The enums that attributes in the op table take.

use crate::ir::{Attribute, Type};

/// A dialect's enum, such as `#hivm.pipe<PIPE_V>`.
#[derive(Debug)]
pub(crate) struct Enumeration {
    pub kind: &'static str,
    /// Separated by spaces.
    pub cases: &'static str,
}

impl Enumeration {
    /// Whether attributes of this kind hold a set of cases.
    pub fn is_flag_set(kind: &str) -> bool {
        matches!(kind, "arith.fastmath" | "arith.overflow")
    }

    pub fn admits(&self, attribute: &Attribute) -> bool {
        let is_case = |word| self.cases.split(' ').any(|case| case == word);
        matches!(attribute, Attribute::Enum { kind, case }
            if &**kind == self.kind && case.split(',').all(is_case))
    }
}

const fn enumeration(kind: &'static str, cases: &'static str) -> Enumeration {
    Enumeration { kind, cases }
}

pub(super) static ENUMERATIONS: &[Enumeration] = &[
    enumeration("arith.fastmath", "none reassoc nnan ninf nsz arcp contract afn fast"),
    enumeration("arith.overflow", "none nsw nuw"),
    enumeration("hivm.DCCIMode", "single_cache_line all_cache_lines"),
    enumeration("hivm.DataCacheKind", "all ub out atomic"),
    enumeration("hivm.address_space", "zero gm cbuf ca cb cc ub"),
    enumeration("hivm.atomic_kind", "none add max min and or xor umax umin"),
    enumeration("hivm.cast", "cast_signed cast_unsigned bitcast"),
    enumeration("hivm.compare_mode", "eq ne lt gt ge le"),
    enumeration("hivm.deinterleave_mode", "CHANNEL_0 CHANNEL_1 ALL_CHANNELS"),
    enumeration("hivm.descale_mode", "DescaleNull DescalePerChannel DescalePerTensor"),
    enumeration("hivm.dma_mode", "nz2nd nz2dn normal"),
    enumeration(
        "hivm.event",
        "EVENT_ID0 EVENT_ID1 EVENT_ID2 EVENT_ID3 EVENT_ID4 EVENT_ID5 EVENT_ID6 EVENT_ID7",
    ),
    enumeration("hivm.fixpipe_dual_dst_mode", "NO_DUAL ROW_SPLIT COLUMN_SPLIT"),
    enumeration("hivm.fixpipe_pre_quant_mode", "NO_QUANT S322I8 F322F16 F322BF16"),
    enumeration("hivm.fixpipe_pre_relu_mode", "NO_RELU NORMAL_RELU LEAKY_RELU P_RELU"),
    enumeration("hivm.padmode", "PadNull PadFirstElem PadValue"),
    enumeration(
        "hivm.pipe",
        "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_FIX PIPE_MTE4 PIPE_MTE5 \
         PIPE_V2 VIRTUAL_PIPE_MTE2_L1A VIRTUAL_PIPE_MTE2_L1B PIPE_NUM PIPE_UNASSIGNED",
    ),
    enumeration(
        "hivm.reduce_op",
        "sum prod max min max_with_index_left max_with_index_right min_with_index_left \
         min_with_index_right any all xori ori andi none",
    ),
    enumeration("hivm.round_mode", "rint round floor ceil trunc odd truncwithoverflow"),
    enumeration(
        "hivm.sync_block_instr_mode",
        "INTER_BLOCK_SYNCHRONIZATION INTER_SUBBLOCK_SYNCHRONIZATION INTRA_BLOCK_SYNCHRONIZATION",
    ),
    enumeration(
        "hivm.sync_block_mode",
        "ALL_CUBE ALL_VECTOR ALL_SUB_VECTOR BARRIER_CUBE BARRIER_VECTOR ALL",
    ),
    enumeration("hivm.tcore_type", "CUBE VECTOR CUBE_OR_VECTOR CUBE_AND_VECTOR"),
    enumeration("hivm.unit_flag", "DISABLED RESERVED ENABLED_WITHOUT_UPDATE ENABLED_WITH_UPDATE"),
    enumeration("linalg.iterator_type", "parallel reduction"),
    enumeration("linalg.type_fn", "cast_signed cast_unsigned"),
];

/// An enum that is stored as the position of its word.
#[derive(Debug)]
pub(crate) struct Keywords {
    pub name: &'static str,
    width: u32,
    /// Separated by spaces.
    pub words: &'static str,
}

impl Keywords {
    pub fn word(&self, attribute: &Attribute) -> Option<&'static str> {
        let typed = attribute.ty() == Some(Type::signless(self.width));
        self.words.split(' ').nth(attribute.as_int()?.try_into().ok()?).filter(|_| typed)
    }

    pub fn attribute(&self, word: &str) -> Option<Attribute> {
        let value = self.words.split(' ').position(|known| known == word)? as i64;
        Some(Attribute::Integer { value, ty: Type::signless(self.width) })
    }
}

pub(super) static KEYWORDS: &[Keywords] = &[
    Keywords { name: "cmpi", width: 64, words: "eq ne slt sle sgt sge ult ule ugt uge" },
    Keywords {
        name: "cmpf",
        width: 64,
        words: "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
    },
    Keywords {
        name: "rounding",
        width: 32,
        words: "to_nearest_even downward upward toward_zero to_nearest_away",
    },
    Keywords {
        name: "rmw",
        width: 64,
        words: "addf addi assign maximumf maxs maxu minimumf mins minu mulf muli ori andi maxnumf \
                minnumf",
    },
];
