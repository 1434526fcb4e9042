"""The softmax family and the norms, with tilings from the kernel and from the host's helpers."""

import numpy as np
import pytest

import tileproof

from .cases import RANDOM, Case, assert_cases

X, Y = RANDOM.uniform(-1, 1, (2, 8, 80)).astype(np.float16).astype(np.float64)
SHAPE = "{8, 80, 8, 80}"
POWERS = np.exp(X - X.max(1, keepdims=True))
SOFTMAX = POWERS / POWERS.sum(1, keepdims=True)


def softmaxes(of):
    lanes = 8 if of == "float" else 16

    def case(code, expected, ulp=6):
        names = "SoftMaxTiling t; auto sums = c[1024], maxima = c[1280], weights = c[1536];"
        return Case(f"{names} {code}", [X, Y], expected, of, ulp=ulp)

    def blocks(column):
        return np.repeat(column, lanes)

    yield case(f"SoftMax(d, a, t, {SHAPE})", [*SOFTMAX.flat, 0])
    yield case(f"SoftMax<T>(c, d, maxima, a, scratch, t, {SHAPE})", blocks(POWERS.sum(1)))
    yield case("SoftMax(c, sums, d, a, t, {8, 80, 8, 75})", blocks(X[:, :75].max(1)), 0)
    shaped = "uint32_t shape[] = {2, 4, 80}; a.SetShapeInfo({3, shape, DataFormat::ND});"
    yield case(f"{shaped} SoftMax(d, a, scratch, t)", SOFTMAX)
    again = f"SimpleSoftMax(d, sums, maxima, a, t, {SHAPE})"
    yield case(f"SoftMax(c, sums, maxima, a, t, {SHAPE}); {again}", SOFTMAX)
    yield case(f"LogSoftMax(d, sums, maxima, a, scratch, {{}}, {SHAPE})", np.log10(SOFTMAX))

    def flash(to, statistics, source, version, rest):
        operands = f"{to}, {statistics}, {source}, weights, sums, maxima"
        return f"SoftmaxFlash{version}({operands}, t, {rest});"

    top = np.maximum(X, Y).max(1, keepdims=True)
    total = (np.exp(X - top) + np.exp(Y - top)).sum(1, keepdims=True)
    first = flash("c", "sums, maxima", "a", "V2<T>", SHAPE)
    yield case(flash("d", "sums, maxima", "a", "V2<T>", SHAPE), POWERS)
    yield case(first + flash("d", "sums, maxima", "b", "V2<T, true>", SHAPE), np.exp(Y - top))
    yield case(first + flash("c", "d, maxima", "b", "V2<T, true>", SHAPE), blocks(total))
    second = flash("c", "sums, maxima", "b", "V2<T, true>", SHAPE)
    weights = np.exp(X.max(1) - top.ravel())
    yield case(f"weights = d; {first} {second}", blocks(weights))
    compact = (
        "static constexpr SoftmaxConfig one = {1, 0, 0, SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC};"
    )
    compact += flash("c", "d, maxima", "a", "V2<T, false, false, false, false, one>", SHAPE)
    yield case(compact, [*POWERS.sum(1), 0])
    first = flash("c", "sums, maxima", "a", "", f"false, {SHAPE}")
    update = flash("d", "sums, maxima", "b", "", f"true, {SHAPE}")
    yield case(first + update, np.exp(Y - top) / total)

    x, y = RANDOM.integers(-2, 3, (2, 8, 80))
    dot = (x * y).sum(1, keepdims=True)
    yield Case(f"SoftmaxGrad(d, b, a, {{}}, false, {SHAPE})", [x, y], (y - dot) * x, of)
    yield Case(f"SoftmaxGradFront(d, b, a, scratch, {{}}, {SHAPE})", [x, y], blocks(dot), of)


def test_the_softmax_family_agrees_with_numpy(tmp_path):
    cases = [*softmaxes("float"), *softmaxes("half")]
    wide = "auto wide = c.ReinterpretCast<float>();"
    code = f"{wide} SoftMax<T>(b, d, wide, a, SoftMaxTiling(), {SHAPE})"
    cases.append(Case(code, [X], np.repeat(POWERS.sum(1), 8), "half", "float", 4))
    maxima = np.repeat([1, -2, 3], 8)
    code = "d(24) = AdjustSoftMaxRes<T, T>(d, a, 0xc0000000, 7, {3, 8, 3, 8})"
    cases.append(Case(code, [maxima], [*(maxima < 0) * 7, 1]))
    # A tiling for a larger scratch runs past this one, into the result.
    code = f"""auto t = SoftMaxFlashV2TilingFunc({SHAPE}, 4, 4, %d);
        auto end_of_c = c[1920].ReinterpretCast<uint8_t>();
        SoftmaxFlashV2<T>(d, c, c[64], a, c, c, c, end_of_c, t, {SHAPE})"""
    cases += [Case(code % 512, [X], POWERS, ulp=4), Case(code % 4096, [X], "SoftmaxFlashV2")]
    code = "Normalize(d, c, b, b[80], a, b[160], b[240], scratch, 2, {8, 80, 80})"
    expected = (X - Y[0, :8, None]) / np.sqrt(Y[1, :8, None] + 2) * Y[2] + Y[3]
    cases.append(Case(code, [X, Y], expected, ulp=4096))
    cases.append(Case(f"SoftMax<T, 0, 0, true>(d, b, c, a, scratch, {{}}, {SHAPE})", [X], "NZ"))
    cases.append(Case(f"scratch.SetSize(64); SoftMax(d, a, scratch, {{}}, {SHAPE})", [X], "misuse"))
    assert_cases(cases, tmp_path)


# Each routine gets the least scratch that the host's helper asks for, and the tiling for that.
TILED = """
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;
struct Tilings {
  uint32_t bytes;
  SoftMaxTiling softmax; LayerNormTiling layer; LayerNormSeparateTiling separate; RmsNormTiling rms;
};
__global__ __vector__ void run(GM_ADDR memory, int number, Tilings t) {
  TPipe pipe;
  TBuf<> spare, tensors;
  pipe.InitBuffer(spare, t.bytes);
  pipe.InitBuffer(tensors, 8192);
  auto x = tensors.Get<float>(), gamma = x[640], beta = x[720];
  auto y = x[800], u = x[1440], v = x[1504];
  auto scratch = spare.Get<uint8_t>();
  GlobalTensor<float> gm;
  gm.SetGlobalBuffer((float *)memory);
  DataCopy(x, gm, 1568);
  PipeBarrier<PIPE_ALL>();
  if (number == 0) SoftMax(y, u, v, x, scratch, t.softmax, {8, 80, 8, 80});
  if (number == 1) LayerNorm(y, u, v, x, gamma, beta, scratch, 0.5, t.layer);
  if (number == 2) LayerNorm(y, u, v, x, gamma, beta, 0.5, scratch, {8, 80, 80}, t.separate);
  if (number == 3) RmsNorm(y, x, gamma, scratch, 0.5, t.rms);
  PipeBarrier<PIPE_ALL>();
  DataCopy(gm, x, 1568);
}
extern "C" void tile_and_run(uint8_t *memory, int number, int missing) {
  Tilings t;
  uint32_t most;
  const ge::Shape rows({8, 80}), layers({2, 4, 80, 80}), sequences({2, 4, 80});
  if (number == 0) {
    optiling::SoftMaxTiling tiling;
    SoftMaxTilingFunc(rows, 4, t.bytes = GetSoftMaxMinTmpSize(rows, 4, false), tiling);
    tiling.SaveToBuffer(&t.softmax, sizeof t.softmax);
  } else if (number == 1) {
    GetLayerNormMaxMinTmpSize(layers, 4, false, most, t.bytes);
    GetLayerNormNDTilingInfo(layers, t.bytes, 4, false, t.layer);
  } else if (number == 2) {
    GetLayerNormMaxMinTmpSize(rows, 4, false, true, false, most, t.bytes);
    GetLayerNormNDTilingInfo(rows, t.bytes, 4, false, true, t.separate);
  } else {
    GetRmsNormMaxMinTmpSize(sequences, 4, most, t.bytes);
    GetRmsNormTilingInfo(sequences, sequences, t.bytes, 4, t.rms);
  }
  t.bytes -= missing;
  run<<<1, nullptr, nullptr>>>(memory, number, t);
}
"""


def test_routines_run_with_the_hosts_tilings(tmp_path):
    (tmp_path / "tiled.cpp").write_text(TILED)
    library = tileproof.build(tmp_path / "tiled.cpp")
    gamma, beta = Y[:2]
    means, variances = X.mean(1, keepdims=True), X.var(1, keepdims=True)
    layers = (X - means) / np.sqrt(variances + 0.5) * gamma + beta
    results = [
        (SOFTMAX, np.repeat(POWERS.sum(1), 8), np.repeat(X.max(1), 8)),
        (layers, means, variances),
        (layers, means, 1 / np.sqrt(variances + 0.5)),
        (X / np.sqrt((X * X).mean(1, keepdims=True) + 0.5) * gamma, [0], [0]),
    ]
    for number, expected in enumerate(results):
        memory = np.concatenate([X.ravel(), gamma, beta, np.zeros(768)]).astype(np.float32)
        library.call("tile_and_run", memory, number, 0)
        for start, values in zip((800, 1440, 1504), map(np.ravel, expected), strict=True):
            np.testing.assert_allclose(memory[start:][: values.size], values, 1e-5, 1e-6)
    with pytest.raises(tileproof.KernelError, match="spare"):
        library.call("tile_and_run", memory, 3, 32)


def test_the_host_asks_for_the_vendors_sizes_of_scratch(tmp_path):
    # Each is the most and the least for 10 rows of 100.
    sizes = {
        "GetTanhMaxMinTmpSize(s, 2, false": (8000, 1024),
        "GetSinMaxMinTmpSize(s, 4, true": (8000, 512),
        "GetLogMaxMinTmpSize(s, 4, false": (0, 0),
        "GetGeluMaxMinTmpSize(s, 2": (12000, 768),
        "GetPowerMaxMinTmpSize(s, ge::Shape({1}), false, 4, false": (20256, 1536),
        "GetSumMaxMinTmpSize(1000, 4, false": (64, 64),
        "GetCumSumMaxMinTmpSize(s, 2, true, false": (9600, 9600),
        "GetReduceSumMaxMinTmpSize(s, ge::DT_FLOAT, ReducePattern::AR, 1, 0": (2560, 2560),
        "GetReduceMaxMaxMinTmpSize(s, ge::DT_FLOAT, ReducePattern::RA, 1, 0": (3328, 3328),
        "GetBroadCastMaxMinTmpSize(chip, ge::Shape({10, 1}), s, 4, false": (4672, 3584),
        "GetAscendDequantMaxMinTmpSize(s, 4": (4688, 1088),
        "GetTopKMaxMinTmpSize(chip, 64, 2, 0, 0, TopKMode::TOPK_NORMAL, 1, 4": (1280, 1280),
    }
    calls = "".join(f"{call}, to[0], to[1]); to += 2;" for call in sizes)
    (tmp_path / "sizes.cpp").write_text(f"""#include "kernel_operator.h"
        #include "tiling/tiling_api.h"
        using namespace AscendC;
        extern "C" uint32_t size(int at) {{
          const ge::Shape s({{10, 100}});
          auto &chip = *platform_ascendc::PlatformAscendCManager::GetInstance();
          uint32_t all[64], *to = all;
          {calls}
          return all[at];
        }}""")
    library = tileproof.build(tmp_path / "sizes.cpp")
    given = [(library.call("size", 2 * at), library.call("size", 2 * at + 1)) for at in range(12)]
    assert dict(zip(sizes, given, strict=True)) == sizes
