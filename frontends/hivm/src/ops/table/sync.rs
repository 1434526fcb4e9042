//! The HIVM ops that order work, or that read and set the state of a core.

use super::{Declaration, OP};

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "hivm.hir.set_flag hivm.hir.wait_flag",
        operands: "dynamic_event_id?: i64",
        attributes: "set_pipe: hivm.pipe, wait_pipe: hivm.pipe, static_event_id?: hivm.event",
        syntax: "[$set_pipe, $wait_pipe, @either(event_id)] @attrs",
        ..OP
    },
    Declaration {
        names: "hivm.hir.pipe_barrier",
        attributes: "pipe: hivm.pipe",
        syntax: "[$pipe] @attrs",
        ..OP
    },
    Declaration {
        names: "hivm.hir.sync_block_set",
        operands: "dynamic_flag_id?: i64, ffts_base_addr?: i64",
        attributes: "tcore_type: hivm.tcore_type, tpipe: hivm.pipe, pipe: hivm.pipe, \
                     static_flag_id?: i64, tsync_instr_mode?: hivm.sync_block_instr_mode = \
                     INTRA_BLOCK_SYNCHRONIZATION",
        syntax: " @attrs[$tcore_type, $tpipe, $pipe] flag = @either(flag_id){ ffts_base_addr = \
                 $ffts_base_addr}{ sync_instr_mode = $tsync_instr_mode}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.sync_block_wait",
        operands: "dynamic_flag_id?: i64",
        attributes: "tcore_type: hivm.tcore_type, tpipe: hivm.pipe, pipe: hivm.pipe, \
                     static_flag_id?: i64",
        syntax: " @attrs[$tcore_type, $tpipe, $pipe] flag = @either(flag_id)",
        ..OP
    },
    Declaration {
        names: "hivm.hir.sync_block",
        operands: "ffts_base_addr?: i64",
        attributes: "sync_block_mode: hivm.sync_block_mode, flag_id?: integer, tcube_pipe?: \
                     hivm.pipe, tvector_pipe?: hivm.pipe",
        syntax: " @attrs[$sync_block_mode{, $flag_id}]{ ffts_base_addr = $ffts_base_addr}{ \
                 tcube_pipe = $tcube_pipe}{ tvector_pipe = $tvector_pipe}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.create_sync_block_lock",
        operands: "lockArg?: memref",
        results: "result: memref",
        syntax: "{ from $lockArg} @attrs :{ from @type(lockArg) to} @type(result)",
        ..OP
    },
    Declaration {
        names: "hivm.hir.sync_block_lock hivm.hir.sync_block_unlock hivm.hir.free_lock_var",
        operands: "lock_var: memref",
        syntax: " @attrs lock_var(@typed(lock_var))",
        ..OP
    },
    Declaration {
        names: "hivm.hir.set_ffts_base_addr",
        operands: "ffts_base_addr: i64",
        syntax: " @attrs $ffts_base_addr",
        ..OP
    },
    Declaration {
        names: "hivm.hir.get_block_idx hivm.hir.get_block_num hivm.hir.get_sub_block_idx \
                hivm.hir.get_sub_block_num hivm.hir.get_sys_cnt",
        results: "result: i64",
        syntax: " @attrs -> @type(result)",
        ..OP
    },
    Declaration { names: "hivm.hir.set_mask_norm hivm.hir.init_debug hivm.hir.finish_debug", ..OP },
    Declaration {
        names: "hivm.hir.set_ctrl",
        attributes: "enable: bool, idx: i64",
        syntax: " @attrs $enable at ctrl[$idx]",
        ..OP
    },
    Declaration {
        names: "hivm.hir.debug",
        operands: "arg",
        attributes: "debugtype: string, prefix: string, hex: bool, tcoretype?: hivm.tcore_type, \
                     memscope?: hivm.address_space",
        syntax: " @attrs @typed(arg)",
        ..OP
    },
];
