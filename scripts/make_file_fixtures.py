"""Writes the fixtures of the tensor-file tests with the libraries that users save with.

Needs numpy, ml_dtypes, safetensors and torch. The tests need only the files.
"""

import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
from numpy.lib.format import write_array
from safetensors.torch import save_file

FOLDER = Path(__file__).resolve().parent.parent / "tensor" / "tests" / "fixtures"

# Every floating-point format holds these exactly. The tests repeat both tables.
REALS = np.array([[0.5, -1.25, 3.0], [96.0, -0.0078125, 7.5]], dtype=np.float32)
COUNTS = np.array([[5, 0, 127], [1, 64, 3]])


def write_npy() -> None:
    bf16 = REALS.astype(ml_dtypes.bfloat16)
    arrays = {
        "f16": REALS.astype("<f2"),
        "f32": REALS,
        "f64": REALS.astype("<f8"),
        "bf16": bf16,
        "bf16_as_uint16": bf16.view(np.uint16),
        "f16_as_int16": REALS.astype("<f2").view(np.int16),
        "big_endian": REALS.astype(">f8"),
        "fortran": np.asfortranarray(np.arange(24, dtype=">i4").reshape(2, 3, 1, 4)),
        "scalar": np.array(2.5, dtype=np.float32),
        "empty": np.zeros((0, 3), dtype=np.float32),
        "bool": COUNTS > 3,
        "complex": REALS.astype(np.complex64),
        "structured": np.zeros(2, dtype=[("a", "<f4"), ("b", "<i4")]),
        "float8_e4m3": REALS.astype(ml_dtypes.float8_e4m3fn),
        "float8_e5m2": REALS.astype(ml_dtypes.float8_e5m2),
        "objects": REALS.astype(object),
    }
    for name in [
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
    ]:
        arrays[name] = COUNTS.astype(name)
    for name, array in arrays.items():
        np.save(FOLDER / f"{name}.npy", array)
    for major in (2, 3):
        with (FOLDER / f"version{major}.npy").open("wb") as file:
            write_array(file, REALS, version=(major, 0))


def write_archives() -> None:
    np.savez(FOLDER / "single.npz", REALS)
    members = {"layer.0/w:0": REALS, "counts": COUNTS, "half": REALS.astype("<f8")}
    np.savez(FOLDER / "stored.npz", allow_pickle=False, **members)
    np.savez_compressed(FOLDER / "compressed.npz", allow_pickle=False, **members)
    tensors = {
        "layer.0/w:0": torch.from_numpy(REALS).bfloat16(),
        "counts": torch.from_numpy(COUNTS),
        "mask": torch.from_numpy(COUNTS > 3),
        "eight": torch.from_numpy(REALS).to(torch.float8_e4m3fn),
    }
    save_file(tensors, FOLDER / "model.safetensors", metadata={"format": "pt"})


def write_pickles() -> None:
    tensor = torch.from_numpy(REALS).bfloat16()
    torch.save(tensor, FOLDER / "zip.pt")
    torch.save(tensor, FOLDER / "legacy.pt", _use_new_zipfile_serialization=False)
    (FOLDER / "array.pkl").write_bytes(pickle.dumps(REALS))


def write_text_and_raw() -> None:
    np.savetxt(FOLDER / "savetxt_f32.txt", REALS / 10, header="two\nlines", footer="end")
    np.savetxt(FOLDER / "savetxt_f64.csv", REALS.astype(np.float64) / 10, delimiter=",")
    np.savetxt(FOLDER / "savetxt_counts.tsv", COUNTS, delimiter="\t")
    REALS.astype("<f2").tofile(FOLDER / "f16.bin")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_npy()
    write_archives()
    write_pickles()
    write_text_and_raw()
