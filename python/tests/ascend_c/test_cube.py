"""The cube core's loads, Mmad and the fixpipe."""

import numpy as np

from .cube_cases import Case, assert_cases, nz, small, word

PRELUDE = """
    template <TPosition position, class T> LocalTensor<T> room(TPipe &pipe, int bytes) {
      TBuf<position> buffer; pipe.InitBuffer(buffer, bytes); return buffer.template Get<T>();
    }
    template <HardEvent event> void pass() { SetFlag<event>(4); WaitFlag<event>(4); }
    template <class T> void to_strips(LocalTensor<T> to, GlobalTensor<T> from, int rows,
        int columns) {
      DataCopy(to, from, Nd2NzParams(1, rows, columns, 0, columns, (rows + 15) / 16 * 16, 1, 0));
    }
    template <class T> LoadData3DParamsV2<T> whole(int rows, int columns, bool transposes = false) {
      LoadData3DParamsV2<T> how;
      how.l1H = 1; how.l1W = how.mExtension = (rows + 15) / 16 * 16;
      how.channelSize = how.kExtension = columns; how.enTranspose = transposes;
      return how;
    }
    #define ROOMS \\
      auto a1 = room<TPosition::A1, T>(pipe, 16384), b1 = room<TPosition::B1, T>(pipe, 32768); \\
      auto a2 = room<TPosition::A2, T>(pipe, 16384), b2 = room<TPosition::B2, T>(pipe, 32768); \\
      auto sums = room<TPosition::CO1, S>(pipe, 16384), table = room<TPosition::C2, S>(pipe, 256); \
        \\
      auto bias1 = room<TPosition::C1, S>(pipe, 256); \\
      auto words1 = room<TPosition::C1, uint64_t>(pipe, 512); \\
      constexpr int c0 = 32 / sizeof(T); \\
      DataCopy(bias1, bias, 64); DataCopy(words1, words, 64)"""
M, N, K = 32, 64, 96
A, B, BIAS = small(M, K), small(K, N), small(N)
C = A @ B
#: With B by its columns, as L0B has it.
AB = {"a": A, "b": B.T}
FILL = f"to_strips(a1, a, {M}, {K}); to_strips(b1, b, {N}, {K})"
LOAD_A = f"""for (int i : {{0, 1}})
        LoadData(a2[i * 16 * {K}], a1, LoadData2DParams(i, {K} / c0, 2, 0, 0, false, 0))"""
LOAD_B = f"LoadData(b2, b1, LoadData2DParams(0, 4 * {K} / c0, 1, 0, 0, false, 0))"
MMAD = f"Mmad(sums, a2, b2, MmadParams({M}, {N}, {K}, 0, false, true))"
ADD_ON = MMAD.replace("true", "false")
OUT = f"FixpipeParamsV220 how({N}, {M}, {M}, {N}, false)"
STORE = "Fixpipe(c, sums, how)"


def steps(
    fill=FILL, load=f"{LOAD_A}; {LOAD_B}", mmad=MMAD, store=STORE, then="pass<HardEvent::M_FIX>()"
):
    return f"""ROOMS; {fill}; pass<HardEvent::MTE2_MTE1>(); {load}; pass<HardEvent::MTE1_M>();
        {mmad}; {then}; {OUT}; {store}"""


def loads():
    for of, to in ("half", "float"), ("float", "float"), ("int8_t", "int32_t"):
        yield Case(steps(), AB, C, of, to)
    by_rows = {"a": A, "b": B}
    fill = f"to_strips(a1, a, {M}, {K}); to_strips(b1, b, {K}, {N})"
    turn = f"""for (int i = 0; i < 6; ++i)
        LoadData(b2[i * 16 * {N}], b1, LoadData2DParams(i, 4, 6, 0, 0, true, 0))"""
    yield Case(steps(fill, f"{LOAD_A}; {turn}"), by_rows, C)
    turn = f"""for (int i : {{0, 1, 2}})
        LoadDataWithTranspose(b2[i * 32 * {N}], b1, LoadData2dTransposeParams(i, 2, 3, 1, 0))"""
    yield Case(steps(fill, f"{LOAD_A}; {turn}"), by_rows, C, "int8_t", "int32_t")
    bands = f"""to_strips(a1, a, {M}, {K});
        DataCopy(b1, b, Nd2NzParams(4, 16, {N}, 16 * {N}, {N}, 16, 1, 16 * {N}))"""
    turn = f"""for (int i = 0; i < 4; ++i)
        LoadDataWithTranspose(b2[i * 16 * {N}], b1, LoadData2dTransposeParams(4 * i, 4, 1, 0, 3))"""
    code = steps(bands, f"LoadData(a2, a1, whole<T>({M}, 64)); {turn}", MMAD.replace(str(K), "64"))
    yield Case(code, by_rows, A[:, :64] @ B[:64], "float")
    fill = f"to_strips(a1, a, 48, {M}); to_strips(b1, b, 48, {N})"
    load = f"LoadData(a2, a1, whole<T>(48, {M}, true)); LoadData(b2, b1, whole<T>(48, {N}))"
    for of in "half", "float":
        code = steps(fill, load, MMAD.replace(str(K), "48"))
        yield Case(code, {"a": A[:, :48].T, "b": B}, A[:, :48] @ B[:48], of)
    load = f"""uint8_t none[4] = {{}}; SetFmatrix(1, {M}, none, FmatrixMode::FMATRIX_LEFT);
        LoadData3DParamsV2Pro part; part.channelSize = {K};
        part.extConfig = 16ull << 32 | {M} << 16 | 32; LoadData(a2, a1, part); {LOAD_B}"""
    yield Case(steps(load=load, mmad=MMAD.replace(str(K), "32")), AB, A[:, 16:48] @ B[:32])
    load = f"InitConstValue(a2, InitConstValueParams<T>(2, 6, 0, 2)); {LOAD_B}"
    yield Case(steps(load=load), AB, np.full((M, K), 2) @ B)
    fill = """Fill(a1, InitConstValueParams<T>(1, 192, 0, 3));
        LoadData(b1, b, LoadData2DParams(0, 24, 1, 0, 0, false, 0))"""
    yield Case(steps(fill), {"b": nz(B.T, 16)}, np.full((M, K), 3) @ B)


def windows():
    picture = small(4, 15, 16)
    padded = np.pad(picture, [(1, 0), (1, 1), (0, 0)], constant_values=2)
    rows = [padded[y : y + 2, x : x + 3].ravel() for y in range(4) for x in range(0, 15, 2)]
    load = f"""uint8_t padding[] = {{1, 1, 1, 0}}; {LOAD_B};
        LoadData(a2, a1, LoadData3DParamsV2<T>(padding, 4, 15, 16, {K}, {M}, 0, 0, 2, 1, 3, 2,
        1, 1, false, false, 2))"""
    fill = f"DataCopy(a1, a, {picture.size}); to_strips(b1, b, {N}, {K})"
    yield Case(steps(fill, load), AB | {"a": picture}, np.array(rows) @ B)
    for side, is_right in {"": "false", "B": "true"}.items():
        load = f"""uint8_t padding[] = {{1, 1, 1, 0}}, none[4] = {{}}; {LOAD_B};
            Load3DSetFMatrix{side}Cal(4, 15, padding); Load3DSetPaddingCal(T(2));
            LoadData3DParamsV2<T> window(none, 1, 1, 16, {K}, {M}, 0, 0, 2, 1, 3, 2, 1, 1,
            false, false, 0); window.fMatrixCtrl = {is_right};
            static constexpr IsResetLoad3dConfig kept = {{false, false}};
            LoadData<T, kept>(a2, a1, window)"""
        yield Case(steps(fill, load), AB | {"a": picture}, np.array(rows) @ B)
    yield Case(steps(load="LoadData(a2, a1, LoadData3DParamsV1<T>())"), AB, "`LoadData3DParamsV1`")


def products():
    load = f"{LOAD_A}; {LOAD_B}; DataCopy(table, bias1, {N})"
    mmad = ADD_ON.replace("b2,", "b2, table,")
    yield Case(steps(load=load, mmad=mmad), AB | {"bias": BIAS}, C + BIAS)
    yield Case(steps(mmad=f"{MMAD}; PipeBarrier<PIPE_M>(); {ADD_ON}"), AB, 2 * C)
    yield Case(steps(mmad=f"{MMAD}; {ADD_ON}"), AB, "race")
    large = "Mmad(sums, a2, b2, MmadParams(64, 64, 16, 0, false, %s))"
    left = A.reshape(2, 16, 6, 16).transpose(0, 2, 1, 3).reshape(-1, 16)[:64]
    code = steps(mmad=f"{large % 'true'}; {large % 'false'}", store=f"how.srcStride = 64; {STORE}")
    yield Case(code, AB, 2 * left[:M] @ B[:16])
    code = steps(mmad=MMAD.replace(str(K), "90"), store=f"how.mSize = 20; how.nSize = 50; {STORE}")
    yield Case(code, AB, np.pad(A[:20, :90] @ B[:90, :50], [(0, 0), (0, 14)]))
    one_row = f"LoadData(a2, a1, LoadData2DParams(0, 1, 1, 0, 0, false, 0)); {LOAD_B}"
    fill = f"DataCopy(a1, a, 256); to_strips(b1, b, {N}, {K})"
    store = f"how.mSize = 1; how.srcStride = 16; {STORE}"
    yield Case(steps(fill, one_row, MMAD.replace(str(M), "1"), store), AB, C[0])
    yield Case(steps(then=""), AB, "race")
    flagged = MMAD.replace(", 0,", ", 3,")
    yield Case(steps(mmad=flagged, then="", store=f"how.unitFlag = 3; {STORE}"), AB, C)
    yield Case(steps(mmad=ADD_ON), AB, "uninitialised")
    yield Case(steps(mmad=MMAD.replace("a2", "a2[16]")), AB, "alignment")
    yield Case(
        steps(mmad=f"SetMMLayoutTransform(true); SetHF32Mode(true); {MMAD}"), AB, "`Mmad`", "float"
    )


def stores():
    yield Case(
        steps(store=f"how.quantPre = F322F16; how.reluEn = true; {STORE}"), AB, C.clip(0), to="half"
    )
    yield Case(steps(), AB, "`quantPre`", to="half")
    yield Case(steps(store=f"SetAtomicAdd<R>(); {STORE}; SetAtomicNone()"), AB | {"c": C}, 2 * C)
    strips = "Fixpipe<R, S, CFG_NZ>(c, sums, how)"
    yield Case(steps(store=f"how.dstStride = {2 * M}; {strips}"), AB, nz(C, 16))
    yield Case(
        steps(store=f"how.dstStride = {M}; how.isChannelSplit = true; {strips}"), AB, nz(C, 8)
    )
    bursts = f"FixpipeParams<S> old({N // 16}, {2 * M}, 0, %d); %s; Fixpipe(c, sums, old)"
    yield Case(steps(store=bursts % (0, "")), AB, nz(C, 16))
    to_nd = f"old.nz2ndParams = {{true, 1, 0, 0, {N}}}; old.quantParams = {{F322F16}}"
    yield Case(steps(store=bursts % (N, to_nd)), AB, C, to="half")
    store = f"""how.nSize = how.dstStride = 32; how.ndNum = 2; how.srcNdStride = 4;
        how.dstNdStride = 1024; {STORE}"""
    yield Case(steps(store=store), AB, nz(C, 32))
    store = f"""how.dstStride = {M}; how.quantPre = QF322B8_PRE;
        how.deqScalar = {word(1.5, 100, False)}; {strips}"""
    yield Case(steps(store=store), AB, nz((np.rint(1.5 * C) + 100).clip(0, 255), 32), to="uint8_t")
    scales = 2.0 ** small(N)
    inputs = AB | {"words": word(scales)}
    code = steps(store="how.quantPre = VDEQF16; Fixpipe(c, sums, words1, how)")
    yield Case(code, inputs, C * scales, "int8_t", "half")
    copy = f"""SetFixpipeNz2ndFlag(1, 0, 0);
        DataCopy(c, sums, DataCopyCO12DstParams({N}, {M}, {N}, {M}, %s, 0, false, true))"""
    code = steps(store=f"SetFixpipePreQuantFlag({word(0.5)}); {copy % 'DEQF16'}")
    yield Case(code, AB, C / 2, "int8_t", "half")
    store = f"""auto near = room<TPosition::C2PIPE2GM, uint64_t>(pipe, 512);
        DataCopy(near, words1, {N});
        SetFixPipeConfig(near); PipeBarrier<PIPE_FIX>(); {copy % "VDEQF16"}"""
    yield Case(steps(store=store), inputs, C * scales, "int8_t", "half")
    store = store.replace("512", "7168")
    yield Case(steps(store=store), inputs, C * scales, "int8_t", "half")
    store = store.replace("(near", "(near[256]")
    yield Case(steps(store=store), inputs, "bounds", "int8_t", "half")


def on_a_vector_core():
    ub = "auto ub = room<TPosition::VECIN, T>(pipe, 8192)"
    out = "pass<HardEvent::MTE2_MTE3>(); DataCopy(c, ub"
    yield Case(f"{ub}; to_strips(ub, a, {M}, {K}); {out}, {M * K})", AB, nz(A, 16), to="half")
    code = f"""{ub}; DataCopy(ub, a, DataCopyParams(1, 192, 0, 0), DataCopyEnhancedParams());
        {out}, Nz2NdParamsFull(1, {M}, {K}, 1, {M}, {K}, 1))"""
    yield Case(code, {"a": nz(A, 16)}, A, to="half")


def test_loads(tmp_path):
    assert_cases([*loads(), *windows(), *on_a_vector_core()], PRELUDE, tmp_path)


def test_products_and_stores(tmp_path):
    assert_cases([*products(), *stores()], PRELUDE, tmp_path)
