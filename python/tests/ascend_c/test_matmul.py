"""MatmulImpl on a cube core, the registered Matmul, and the host's tiling."""

import numpy as np

import tileproof

from .cube_cases import Case, assert_cases, nz, small, word

M, N, K = 40, 48, 24
A, B, BIAS = small(M, K), small(K, N), small(N)
C = A @ B
AB = {"a": A, "b": B}
PRELUDE = f"""
    constexpr auto ND = CubeFormat::ND, NZ = CubeFormat::NZ;
    template <class T, CubeFormat format = ND> using In = MatmulType<TPosition::GM, format, T,
        true>;
    template <class T> using InUb = MatmulType<TPosition::VECOUT, ND, T>;
    TCubeTiling tiled(int m = 16, int n = 32) {{
      TCubeTiling t;
      t.M = t.singleCoreM = {M}; t.N = t.singleCoreN = {N}; t.Ka = t.Kb = t.singleCoreK = {K};
      t.baseM = m; t.baseN = n; t.baseK = 32;
        t.isBias = t.stepM = t.stepN = t.depthA1 = t.depthB1 = 1;
      return t;
    }}
    template <class T> LocalTensor<T> room(TPipe &pipe, int count) {{
      TBuf<> buffer; pipe.InitBuffer(buffer, count * sizeof(T)); return buffer.Get<T>();
    }}
    template <HardEvent event> void pass() {{ SetFlag<event>(0); WaitFlag<event>(0); }}
    constexpr auto FIXED = GetMatmulApiTiling<In<half>, In<half>, In<float>, In<float>>(
        GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulShapeParams{{{M}, {N}, {K}, 16, 16,
        16}}));"""
SET = "mm.SetTensorA(a); mm.SetTensorB(b)"
ALL = f"{SET}; mm.IterateAll(c); mm.End()"


def direct(code, types="In<T>, In<T>, In<R>, In<S>", tiling=""):
    return f"auto t = tiled(); {tiling}; matmul::MatmulImpl<{types}> mm; mm.Init(&t, &pipe); {code}"


def served(code, types="In<T>, In<T>, In<R>, In<S>"):
    return f"""auto t = tiled(); Matmul<{types}> mm; REGIST_MATMUL_OBJ(&pipe, workspace, mm, &t);
        if (GetSubBlockIdx() == 1) return; {code}"""


def tiles(*corners):
    """Each in room for a whole one."""
    parts = [C[16 * row :][:16, 32 * column :][:, :32].ravel() for row, column in corners]
    return [np.pad(part, (0, 512 - part.size)) for part in parts]


DOWN = [(row, column) for column in range(2) for row in range(3)]


def layouts():
    for of, to in ("half", "half"), ("bfloat16_t", "bfloat16_t"), ("float", "float"):
        yield Case(direct(ALL), AB, C, of, to)
    yield Case(
        direct(f"mm.SetBias(bias); {ALL}"), AB | {"bias": BIAS}, C + BIAS, "int8_t", "int32_t"
    )
    yield Case(direct(f"mm.SetBias(bias); mm.DisableBias(); {ALL}"), AB | {"bias": BIAS}, C)
    turned = "mm.SetTensorA(a, true); mm.SetTensorB(b, true); while (mm.Iterate()) mm.GetTensorC(c)"
    yield Case(direct(turned), {"a": A.T, "b": B.T}, C)
    strips = "In<T, NZ>, In<T, NZ>, In<R>"
    yield Case(direct(turned, strips), {"a": nz(A.T, 16), "b": nz(B.T, 16)}, C)
    yield Case(direct(ALL, strips), {"a": nz(A, 32), "b": nz(B, 32)}, C, "int8_t", "int32_t")
    yield Case(direct(ALL, "In<T>, In<T>, In<R, NZ>"), AB, nz(C, 16)[:, :M])
    code = (
        f"mm.SetOrgShape({M}, {N}, {K}, {K}, 8); mm.SetSingleShape(3, 5, 7); mm.SetTail(2); {ALL}"
    )
    yield Case(direct(code), AB, np.pad(A[:2, :7] @ B[:7, :5], [(0, 0), (0, 3)]))
    code = (
        f"MatmulImpl<In<T>, In<T>, In<R>, In<S>, FIXED> mm; mm.Init((TCubeTiling *)0, &pipe); {ALL}"
    )
    yield Case(code, AB, C)


def iterations():
    each = f"{SET}; for (int at = 0; mm.Iterate(); ++at) mm.GetTensorC(c[512 * at], 0, true)"
    yield Case(direct(each), AB, tiles(*DOWN))
    yield Case(direct(each, tiling="t.iterateOrder = 1"), AB, tiles(*sorted(DOWN)))
    yield Case(direct(each, tiling="t.stepN = 2"), AB, tiles(*sorted(DOWN)))
    halves = f"""mm.SetTail(-1, -1, 12); {SET}; mm.Iterate(); mm.SetTensorA(a[12]);
        mm.SetTensorB(b[{12 * N}]); mm.Iterate(true); mm.GetTensorC(c)"""
    yield Case(direct(halves, tiling="t.baseM = t.baseN = 48"), AB, C)
    yield Case(direct(f"mm.SetBias(bias); {ALL}; mm.ClearBias(); {ALL}"), AB | {"bias": BIAS}, C)
    yield Case(direct(f"{ALL}; {SET}; mm.IterateAll(c, 1)"), AB, 2 * C, to="half")
    old = small(M, N)
    for mode, function in enumerate([np.add, np.maximum, np.minimum], 1):
        yield Case(direct(f"{SET}; mm.IterateAll(c, {mode})"), AB | {"c": old}, function(C, old))


def quantised():
    code = direct(f"mm.SetQuantScalar({word(0.25 + 2**-14)}); {ALL}")
    yield Case(code, AB, C / 4, "int8_t", "half")
    scales, offsets = 2.0 ** small(N), 40 * small(N)
    code = direct(f"mm.SetQuantVector(words); {SET}; while (mm.Iterate()) mm.GetTensorC(c)")
    yield Case(code, AB | {"words": word(scales)}, C * scales, "int8_t", "half")
    shifted = np.rint(C * scales).clip(-256, 255) + offsets
    inputs = AB | {"words": word(scales, offsets)}
    yield Case(code, inputs, shifted.clip(-128, 127), "int8_t", "int8_t")
    yield Case(
        code, AB | {"words": word(scales) | np.uint64(1 << 36)}, "`Matmul`", "int8_t", "half"
    )


def faults():
    yield Case(direct(ALL, tiling="t.baseK = 4096"), {}, "misuse")
    yield Case(direct(ALL, tiling="t.baseM = t.baseN = 256"), {}, "misuse")
    yield Case(direct(ALL, tiling="t.depthB1 = 256"), {}, "misuse")
    yield Case(direct(f"{SET}; mm.IterateAll(c[8000])"), {}, "bounds")
    yield Case(direct(f"mm.SetHF32(true); {ALL}"), AB, "`Matmul`", "float")
    yield Case(direct("mm.IterateBatch(c, false, 0, false)"), {}, "`IterateBatch`")
    chain = f"{SET}; mm.IterateAll(spare); %s; mm.SetTensorA(spare); mm.IterateAll(c)"
    yield Case(direct(chain % ""), AB, "race", "float")
    yield Case(direct(chain % "PipeBarrier<PIPE_FIX>()"), AB, "race", "float")
    expected = C.ravel()[: M * K].reshape(M, K) @ B
    yield Case(direct(chain % "pass<HardEvent::FIX_MTE2>()"), AB, expected, "float")


def registered():
    yield Case(served(f"mm.SetBias(bias); {ALL}"), AB | {"bias": BIAS}, C + BIAS)
    each = f"""auto ub = room<R>(pipe, 512); {SET}; mm.SetWorkspace(spare);
        for (int at = 0; mm.Iterate<%s>(); ++at) {{
          mm.GetTensorC(ub, 0, true); pass<HardEvent::V_MTE3>();
          DataCopy(c[512 * at], ub, (at %% 3 == 2 ? 8 : 16) * (at < 3 ? 32 : 16)); %s; }}"""
    to_ub = "In<T>, In<T>, InUb<R>"
    yield Case(served(each % ("true", ""), to_ub), AB, tiles(*DOWN))
    yield Case(served(each % ("false", "pass<HardEvent::MTE3_MTE2>()"), to_ub), AB, tiles(*DOWN))
    yield Case(served(each % ("false", ""), to_ub), AB, "race")
    code = f"""auto left = room<T>(pipe, {M * K}); auto ub = room<R>(pipe, {M * N});
        DataCopy(left, a, {M * K}); pass<HardEvent::MTE2_V>(); mm.SetTensorA(left);
        mm.SetTensorB(b);
        mm.IterateAll(ub); pass<HardEvent::V_MTE3>(); DataCopy(c, ub, {M * N})"""
    yield Case(served(code, "InUb<T>, In<T>, InUb<R>"), AB, "do not fill their blocks")
    part = code.replace("mm.SetTensorA", f"mm.SetOrgShape({M}, {N}, 99, {K}); mm.SetTensorA")
    yield Case(served(part, "InUb<T>, In<T>, InUb<R>"), AB, C, "float")
    later = f"""auto ub = room<R>(pipe, 64); {SET}; mm.IterateAll<false>(spare, 0, false, true); %s;
        DataCopy(ub, spare, 64); pass<HardEvent::MTE2_MTE3>(); DataCopy(c, ub, 64)"""
    yield Case(served(later % "mm.WaitIterateAll()"), AB, C.ravel()[:64])
    yield Case(served(later % "PipeBarrier<PIPE_ALL>()"), AB, "race")
    second = f"{SET}; mm.IterateAll<false>(c, 0, false, true); mm.WaitIterateAll()"
    yield Case(served(later % second), AB, "a later one is under way")
    yield Case(served("mm.WaitIterateAll()"), {}, "misuse")
    both = served("mm.SetTensorA(a[GetSubBlockIdx()]); mm.SetTensorB(b); mm.IterateAll(c)")
    yield Case(both.replace("== 1", "== 2"), AB, "race")
    yield Case(served(f"{ALL}; {SET}; mm.IterateAll(c, 1)"), AB, 2 * C, to="half")


def test_on_a_cube_core(tmp_path):
    assert_cases([*layouts(), *iterations(), *quantised(), *faults()], PRELUDE, tmp_path)


def test_registered(tmp_path):
    assert_cases(registered(), PRELUDE, tmp_path)


def test_registered_for_the_cube_core_alone(tmp_path):
    case = Case(served(f"if (GetSubBlockNum() == 1) {{ {ALL}; }}"), AB, C)
    assert_cases([case], f"#define ASCENDC_CUBE_ONLY\n{PRELUDE}", tmp_path)


def test_the_hosts_tiling_keeps_to_what_is_asked(tmp_path):
    (tmp_path / "host.cpp").write_text("""#include "tiling/tiling_api.h"
        #include "acl/acl.h"
        using namespace matmul_tiling;
        extern "C" int tile(int *to, int cores, int single_m, int base_m, int base_n) {
          MultiCoreMatmulTiling tiler(*platform_ascendc::PlatformAscendCManager::GetInstance());
          tiler.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
          tiler.SetDim(cores); tiler.SetOrgShape(1024, 640, 300); tiler.SetShape(1024, 640, 300);
          tiler.SetSingleShape(single_m); tiler.SetFixSplit(base_m, base_n);
          optiling::TCubeTiling tiling;
          const int status = tiler.GetTiling(tiling);
          int fields[50];
          tiling.SaveToBuffer(fields, sizeof fields);
          aclrtMemcpy(to, 44, fields, 44, ACL_MEMCPY_HOST_TO_DEVICE);
          return status;
        }""")
    (tmp_path / "kernel.cpp").write_text('#include "kernel_operator.h"\n__global__ void none() {}')
    library = tileproof.build([tmp_path / "host.cpp", tmp_path / "kernel.cpp"])
    fields = np.zeros(11, np.int32)
    for asked in (1, -1, -1, -1), (2, -1, 256, 128), (48, -1, -1, -1), (8, 512, 64, -1):
        assert library.call("tile", fields, *asked) == 0
        cores, *whole, single_m, single_n, single_k, base_m, base_n, base_k = fields
        assert [*whole, single_k] == [1024, 640, 300, 300, 300]
        assert asked[0] / 2 < cores == -(-1024 // single_m) * -(-640 // single_n) <= asked[0]
        assert all(
            given in (-1, got)
            for given, got in zip(asked[1:], (single_m, base_m, base_n), strict=True)
        )
        assert base_m * base_n * 4 <= 1 << 17 and 0 < max(base_m, base_n) * base_k * 2 <= 1 << 16
    assert library.call("tile", fields, 1, -1, 256, 256) == -1
    # A fixed size that is no whole number of fractals is left out.
    assert library.call("tile", fields, 1, -1, 37, 64) == 0
    assert fields[8] % 16 == 0 and fields[9] != 64
