"""The vector instructions that copy, gather, transpose and sort."""

import numpy as np

from .cases import RANDOM, Case, assert_cases

N = np.arange(1, 1025)
WORDS = "b.ReinterpretCast<uint32_t>()"
KEPT = "uint64_t kept"


def copies():
    yield Case("Copy(d, a, 9, 2, {1, 0, 2, 1})", [N], [*N[:8], 1, *[0] * 7, *N[8:16], 9, 0])
    count = "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(70)"
    code = f"{count}; Copy<T, false>(d, a, MASK_PLACEHOLDER, 2, {{1, 1, 9, 0}})"
    yield Case(code, [N], [*N[:70], 0, 0] * 2)
    code = f"{count}; Copy<T, false>(a, a, MASK_PLACEHOLDER, 3, {{1, 1, 9, 10}})"
    yield Case(f"{code}; Adds(d, a[144], 0, 70)", [N], N[160:230])
    yield Case("Copy(d, a, 8, 1, {1, 1, 8, 8})", [], "misuse", "int8_t")
    yield Case("Brcb(d, a, 2, {1, 8})", [N], [*N[:16].repeat(16), 0], "bfloat16_t")
    yield Case("Brcb(d, a, 2, {2, 1})", [N], N[:16].reshape(2, 8).T.repeat(8))
    yield Case("Brcb(a, a, 2, {1, 8})", [], "yet to read")
    for of in "float", "half", "int32_t", "int16_t":
        yield Case("CreateVecIndex(d, -3, 300)", [], [*range(-3, 297), 0], of)
    yield Case("CreateVecIndex(d, 0.5f, 3)", [], [0.5, 1.5, 2.5, 0])
    yield Case("CreateVecIndex(d, 1, 9, 2, 1, 2)", [], [*N[:9], *[0] * 7, *N[64:73], 0])


def gathers():
    places = RANDOM.integers(0, 1000, 300).astype(np.uint32)
    for of, size in ("float", 4), ("half", 2):
        code = f"Gather(d, a, {WORDS}, 8, 300)"
        yield Case(code, [N, places * size], [*N[places + 8 // size], 0], of, raw=(1,))
    code = f"Gather(d, a, {WORDS}, 0, 3, 2, 1)"
    expected = [*N[places[:3]], *[0] * 5, *N[places[64:67]], 0]
    yield Case(code, [N, places * 4], expected, raw=(1,))
    yield Case(f"Gather(d, a, {WORDS}, 0, 2)", [N, [0, 2]], "no multiple of 4", "int32_t")
    yield Case(f"Gather(d, a, {WORDS}, 0, 2)", [N, [0, 1 << 30]], "bounds", "int32_t")
    yield Case(f"Gather(a, a, {WORDS}, 0, 128)", [N, N // 8 * 4], "yet to read", "int32_t")
    swapped = np.arange(200) ^ 1
    code = f"Gather(a, a, {WORDS}, 0, 200); Adds(d, a, 0, 200)"
    yield Case(code, [N, swapped * 4], N[swapped], "int32_t")
    blocks = places[:16] % 100
    code = f"Gatherb(d, a, {WORDS}, 2, {{1, 8}})"
    yield Case(code, [N, blocks * 32], N.reshape(-1, 8)[blocks], "uint32_t")


def compactions():
    slices = [(0, 2), (1, 2), (0, 4), (1, 4), (2, 4), (3, 4), (0, 1)]
    for pattern, (first, step) in enumerate(slices, 1):
        code = f"{KEPT}; GatherMask(d, a, {pattern}, false, 0, {{1, 2, 8, 0}}, kept); d(kept) = -1"
        yield Case(code, [N], [*N[first:256:step], -1], "half")
    code = f"{KEPT}; GatherMask(a, a, 2, true, 71, {{1, 3, 9, 0}}, kept); Adds(d, a, 0, kept)"
    yield Case(code, [N], [*N[:216].reshape(3, 72)[:, 1:71:2].flat, 0])
    truths = RANDOM.random(512) < 0.4
    pattern = np.packbits(truths, bitorder="little")
    code = f"{KEPT}; GatherMask(d, a, {WORDS}, true, 300, {{1, 1, 0, 0}}, kept); d(kept) = -1"
    yield Case(code, [N, pattern], [*N[:300][truths[:300]], -1], raw=(1,))
    code = f"{KEPT}; GatherMask(d, a, {WORDS}, false, 0, {{1, 2, 8, 1}}, kept)"
    yield Case(code, [N, pattern], [*N[:128][truths.reshape(2, -1)[:, :64].flat], 0], raw=(1,))
    code = f"{KEPT}; auto e = scratch.ReinterpretCast<T>(); Adds(e, a, 0, 2)"
    code += f"; GatherMask(d, e, {WORDS}, true, 32, {{1, 1, 0, 0}}, kept)"
    yield Case(code, [N, [0b10]], [2, 0], "int32_t")
    yield Case(code, [N, [0b100]], "uninitialised", "int32_t")


def listed(kind, to, source):
    address = ".GetPhyAddr()" if kind != "LocalTensor<T>" else ""
    fill = f"to[i] = d[{to}]{address}, from[i] = a[{source}]{address}"
    return f"{kind} to[16], from[16]; for (int i = 0; i < 16; ++i) {fill}"


def transposes():
    turned = N[:256].reshape(16, 16).T
    yield Case("Transpose(a, a); Adds(d, a, 0, 256)", [N], turned, "half")
    images = N[:96].reshape(2, 3, 16)
    code = "Transpose(d, a, scratch, {2, 3, 4, 4, TransposeType::TRANSPOSE_%s})"
    yield Case(code % "NCHW2NHWC", [images], images.swapaxes(1, 2))
    yield Case(code % "NHWC2NCHW", [images.swapaxes(1, 2)], images)
    call = "TransDataTo5HD<T>(to, from, {%s})"
    tensors = listed("LocalTensor<T>", "16 * i", "16 * i")
    yield Case(f"{tensors}; {call % ''}", [N], turned, "half")
    yield Case(f"{tensors}; {call % '0, 0, 1, 0, 16'}", [N], turned + 256, "half")
    code = f"{listed('uint64_t', '8 * i', '24 * i')}; {call % '0, 0, 3, 16, 1'}"
    yield Case(code, [N], N[:384].reshape(16, 24).T)
    cut = "for (auto &address : from) address = uint32_t(address)"
    code = f"{listed('uint64_t', '32 * i', '32 * i')}; {cut}; {call % '0, 1, 1, 0, 0'}"
    upper = (N[:512] % 100).reshape(16, 32)[:, 16:].T
    yield Case(code, [N % 100], np.pad(upper, [(0, 0), (0, 16)]), "int8_t")
    code = "auto to = scratch.ReinterpretCast<uint64_t>(), from = to[16]"
    code += "; for (int i = 0; i < 16; ++i)"
    code += " to(i) = d.GetPhyAddr(16 * i), from(i) = a.GetPhyAddr(16 * i)"
    yield Case(f"{code}; {call % ''}", [N], turned, "half")
    yield Case(f"{listed('uint64_t', '8 * i', '4 * i')}; {call % ''}", [], "alignment")


def records(scores, labels):
    order = np.argsort(-scores, kind="stable")
    return np.stack([np.float32(scores[order]).view(np.uint32), np.uint32(labels[order])], 1)


def sorts():
    scores = RANDOM.integers(-20, 20, 256)
    labels = N[:256].astype(np.uint32)
    given = [scores, labels]
    runs = np.concatenate(
        [records(*run) for run in zip(*np.reshape(given, (2, 8, 32)), strict=True)]
    )
    as_words = {"to": "uint32_t", "raw": (1,)}
    to = "d.ReinterpretCast<T>()"
    yield Case(f"Sort32({to}, a, {WORDS}, 8)", given, runs, **as_words)
    whole = records(scores[:224], labels[:224])
    sort = f"LocalTensor<T> e; Concat(e, a, c, 7); Sort<T, true>(%s, e, {WORDS}, a[1024], 7)"
    yield Case(sort % to, given, whole, **as_words)
    for of in "float", "half":
        code = f"{sort % 'c'}; Extract(d, scratch.ReinterpretCast<uint32_t>(), c, 7)"
        yield Case(code, given, np.sort(scores[:224])[::-1], of, raw=(1,))
    yield Case(f"{sort % 'c'}; Extract(a, d, c, 7)", given, [*whole[:, 1], 0], **as_words)
    lists = f"Sort32(c, a, {WORDS}, 8); uint16_t n[] = {{32, 32, 32, 32}}"
    lists += "; auto k = GetSortOffset<T>(32)"
    lists += "; MrgSortSrcList<T> all(c, c[k], c[2 * k], c[3 * k])"
    halves = [records(scores[at:][:128], labels[at:][:128]) for at in (0, 128)]
    yield Case(f"{lists}; MrgSort({to}, all, {{n, false, 15, 2}})", given, halves, **as_words)
    code = f"{lists}; MrgSort(a, all, {{n, false, 15, 1}})"
    code += "; Extract(d, scratch.ReinterpretCast<uint32_t>(), a, 4)"
    yield Case(code, given, np.sort(scores[:128])[::-1], "half", raw=(1,))
    three = records(scores[:96], labels[:96])
    end = min(np.flatnonzero((three[:, 1] - 1) // 32 == run)[-1] for run in range(3)) + 1
    code = f"{lists}; MrgSort({to}, all, {{n, true, 7, 1}})"
    yield Case(code, given, [*three[:end].flat, 0], **as_words)
    taken = np.bincount((three[:end, 1] - 1) // 32, minlength=4)
    code = f"{lists}; MrgSort(a, all, {{n, true, 7, 1}}); GetMrgSortResult(n[0], n[1], n[2], n[3])"
    store = "for (int i = 0; i < 4; ++i) d(i) = %s[i]"
    yield Case(f"{code}; {store % 'n'}", given, taken, **as_words)
    code = f"{lists}; uint32_t m[4]; MrgSort<T, true>(a, all, n, m, 7, 1); {store % 'm'}"
    yield Case(code, given, taken, **as_words)
    code = "uint16_t n[] = {2, 1, 0, 0}; MrgSort<T>(d, {a, a[4], a, a}, {n, false, 3, 1})"
    yield Case(code, [[1, 0, 5, 0, 3, 0]], [3, 0, 1, 0, 5, 0])
    yield Case(f"{lists}; MrgSort(c, all, {{n, false, 15, 1}})", [], "yet to read")
    yield Case(f"{lists}; MrgSort(a, all, {{n, false, 7, 2}})", [], "repeated")
    yield Case("d(0) = GetSortLen<half>(3)", [], [12])


def test_copies_and_gathers(tmp_path):
    assert_cases([*copies(), *gathers(), *compactions()], tmp_path)


def test_transposes_and_sorts(tmp_path):
    assert_cases([*transposes(), *sorts()], tmp_path)
