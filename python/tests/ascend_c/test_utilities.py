"""Functions of scalars, traits, lists of tensors, and the compiler's own copies."""

import numpy as np

import tileproof

from .cases import Case, assert_cases

N = np.arange(1, 129)


def values(*expressions):
    return "; ".join(f"d.SetValue({at}, {text})" for at, text in enumerate(expressions))


def scalars():
    counts = ["ScalarGetCountOfValue<1>(13)", "GetBitCount<0>(13)", "ScalarGetSFFValue<0>(7)"]
    counts += ["GetSFFValue<1>(0)", "ScalarCountLeadingZero(5)", "CountLeadingZero(0)"]
    yield Case(values(*counts, "ConstCeil(9, 4)"), [], [3, 61, 3, -1, 61, 64, 3])
    yield Case(values("CeilAlign(65537, 8)", "CeilAlign(65537l, 8)"), [], [65544, 8])
    modes = {"RINT": -2, "ROUND": -3, "FLOOR": -3, "CEIL": -2}
    casts = [f"(ScalarCast<float, int32_t, RoundMode::CAST_{mode}>(-2.5))" for mode in modes]
    yield Case(values(*casts), [], list(modes.values()))
    odd = "(Cast<float, half, RoundMode::CAST_ODD>(2048.5))"
    yield Case(values(odd, "ToFloat(ToBfloat16(257))", "Cast(Cast(259.0f))"), [], [2050, 256, 260])
    bits = ["GetScalarBitcodeValue(half(1))", "(GetScalarBitcodeValue<uint16_t, half>(0x4000))"]
    yield Case(values(*bits, "max(1, 2.5)", "Std::min(3, 2u)"), [], [0x3C00, 2, 2.5, 2])
    limits = ["Max", "Lowest", "Min", "DeNormMin", "Infinity", "NegativeInfinity", "QuietNaN"]
    for of, dtype in {"half": np.float16, "float": np.float32}.items():
        known = np.finfo(dtype)
        expected = [known.max, known.min, known.tiny, known.smallest_subnormal, np.inf, -np.inf]
        code = values(*(f"NumericLimits<T>::{name}()" for name in limits))
        yield Case(code, [], [*expected, np.nan], of)
    traits = ["(IsSameType<T, half>::value)", "(SupportType<T, half, float>())"]
    traits += ["sizeof(Conditional<false, T, half>::type)", "Std::get<1>(Std::make_tuple(1, 7))"]
    yield Case(values(*traits, "GetDataBlockSizeInBytes()"), [], [0, 1, 2, 7, 32])
    yield Case(values("SizeOfBits<T>::value", "SizeOfBits<int4b_t>::value"), [], [32, 4])
    code = "WriteGmByPassDCache(g.GetPhyAddr(1), 5); DataCopy(d, g, 8)"
    yield Case(code, [N, N], [1, 5, 3], "int32_t")
    yield Case(values("ReadGmByPassDCache(g.GetPhyAddr(2))"), [N, N], [3], "int32_t")
    yield Case('ascendc_assert(g.GetValue(0) == 2, "it is %d", 1)', [N, N], "crash")
    hints = "DumpTensor(a, 0, 8); ICachePreLoad(2); WaitPreTaskEnd(); SetNextTaskStart()"
    yield Case(f"{hints}; {values('GetSystemCycle() + 1')}", [], [1])


def intrinsics():
    to, ub, gm = "(T *)d.GetPhyAddr()", "(T *)a.GetPhyAddr()", "g.GetPhyAddr(0)"
    back = "pipe_barrier(PIPE_ALL); DataCopy(d, g, 16)"
    yield Case(f"copy_gm_to_ubuf({to}, {gm}, 0, 2, 1, 1, 0)", [N, N], [*N[:8], *N[16:24], 0])
    yield Case(f"copy_ubuf_to_ubuf({to}, (T *)32, 0, 1, 1, 0, 0)", [N], [*N[8:16], 0])
    yield Case(f"copy_ubuf_to_gm({gm}, {ub}, 0, 1, 1, 0, 0); {back}", [N], [*N[:8], 0])
    code = f"copy_gm_to_ubuf_align_b32({to}, {gm}, 0, 1, 8, 0, 0, 0, 0)"
    yield Case(code, [N, N], [1, 2, 1])
    code = f"copy_ubuf_to_gm_align_b16({gm}, {ub}, 0, 2, 2, 0, 0, 0, 2); {back}"
    yield Case(code, [N], [1, 0, 17, 0], "half")
    place = ["get_block_idx()", "get_block_num()", "get_subblockid()", "*(T *)get_imm(8)"]
    yield Case(values(*place), [N], [0, 1, 0, 3])
    yield Case(f"*{gm} = 9; dcci({gm}, SINGLE_CACHE_LINE); dsb(DSB_DDR); {back}", [], [9])
    meet = "ffts_cross_core_sync(PIPE_MTE3, GetffstMsg(0, 2)); wait_flag_dev({})"
    yield from (Case(meet.format(2), [], [0]), Case(meet.format(1), [], "invalid-launch"))
    code = "AscendCUtils::SetMask<T>(1); Add<T, false>(d, a, a, MASK_PLACEHOLDER, 1, {})"
    yield Case(code, [N], [2, 0])
    yield Case("AscendCUtils::SetOverflow(1); Abs(d, a, 1)", [-N], [1, 0])
    yield Case("AscendCUtils::SetOverflow(0)", [], "saturate")
    yield Case(f"DataCopyGM2UBImpl({to}, {gm}, {{1, 1, 0, 0}}); Barrier()", [N, N], [*N[:8], 0])
    yield Case(f"DataCopyUB2GMImpl({gm}, {ub}, {{1, 1, 0, 0}}); {back}", [N], [*N[:8], 0])
    how = "DataCopyExtParams(1, 8, 0, 0, 0)"
    code = f"DataCopyPadGm2UBImpl({to}, {gm}, {how}, DataCopyPadExtParams<T>(true, 1, 0, 7))"
    yield Case(code, [N, N], [7, 1, 2, 7])
    yield Case(f"DataCopyPadUB2GMImpl({gm}, {ub}, {how}); {back}", [N], [1, 2, 0])


def settings():
    """Calls that set up a kernel, and change no value."""
    own_workspace = "GetSysWorkSpacePtr() == nullptr"
    code = "InitSocState(); g.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE); DataCopy(d, g, 8)"
    yield Case(f"{code}; PipeBarrier<PIPE_ALL>(); {values(own_workspace)}", [N, N], [1, 2])
    yield Case("DataCopy(d, tensors.GetWithOffset<T>(8, 32), 8)", [N], N[8:16])
    take = "pipe.AllocEventID<HardEvent::V_S>()"
    again = f"auto id = {take}; pipe.ReleaseEventID<HardEvent::V_S>(id)"
    yield Case(f"{again}; {values(f'{take} == id', f'{take} == id')}", [], [1, 0])
    shape = "uint32_t sizes[] = {3, 5}; a.SetShapeInfo(ShapeInfo(2, sizes))"
    yield Case(f"{shape}; {values('a.GetShapeInfo().shape[1]')}", [], [5])
    queue = "TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 1, 32); auto t = q.AllocTensor<T>()"
    yield Case(f"{queue}; q.FreeTensor(t); q.FreeAllEvent(); pipe.Destroy()", [], [0])
    back = "SetAtomicNone(); PipeBarrier<PIPE_ALL>(); DataCopy(d, g, 8)"
    for name, fold in {"Max": np.maximum, "Min": np.minimum}.items():
        code = f"SetAtomic{name}<T>(); DataCopy(g, a, 8); {back}"
        yield Case(code, [N, 9 - N], fold(N, 9 - N)[:8])
    collectives = ["InitV2(memory, nullptr)", "AllReduce<true>(memory, memory, 1, 0, 0)"]
    for call in [*collectives, "Wait(0)", "GetWindowsInAddr(0)", "Finalize()"]:
        yield Case(f"Hccl<> cards; cards.{call}", [], "between cards")
    yield Case("GetHcclContext<HCCL_GROUP_ID_0>()", [], "between cards")


def test_scalars_and_intrinsics(tmp_path):
    assert_cases([*scalars(), *intrinsics(), *settings()], tmp_path)


def test_a_list_of_tensors_is_read_and_printed(tmp_path, capfd):
    (tmp_path / "list.cpp").write_text(
        """#include "kernel_operator.h"
        using namespace AscendC;
        __global__ __aicore__ void show(GM_ADDR words, half *first, half *second) {
          auto *list = (__gm__ uint64_t *)words;
          list[7] = (uint64_t)first, list[8] = (uint64_t)second;
          ListTensorDesc tensors(list);
          uint64_t shape[2];
          TensorDesc<half> last;
          last.SetShapeAddr(shape);
          tensors.GetDesc(last, tensors.GetSize() - 1);
          printf("%d: %d by %d, %.1f ", (int)last.GetIndex(), (int)last.GetDim(),
                 (int)last.GetShape(1), last.GetDataObj().GetValue(0));
          PRINTF("%.1f\\n", *tensors.GetDataPtr<half>(0));
        }"""
    )
    words = np.array([56, 2, 1, 1, 2 | 1 << 32, 1, 3, 0, 0], np.uint64)
    library = tileproof.build(tmp_path / "list.cpp")
    library.launch("show", 1, words, np.float16([0.5]), np.float16([1.5, 0, 0]))
    assert capfd.readouterr().out == "1: 2 by 3, 1.5 0.5\n"


def test_a_tensor_with_no_buffer_takes_only_the_memory_that_it_reaches(tmp_path):
    (tmp_path / "fixed.cpp").write_text(
        """#include "kernel_operator.h"
        using namespace AscendC;
        __global__ __vector__ void fill() {
          Duplicate(LocalTensor<float>(TPosition::VECCALC, 4096, 64), 1.0f, 64);
        }"""
    )
    library = tileproof.build(tmp_path / "fixed.cpp")
    library.launch("fill", 1)
    assert " 4,352 of 196,608 bytes" in str(library.report)
