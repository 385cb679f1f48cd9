"""Reading the weights that `torch.save` wrote, as a zip archive or in its older layout.

PyTorch is no dependency, as its CUDA libraries would overwrite TensorFlow's. A pickle can name any function to be
called, so only the few names that describe tensors are known here, and none of them leads to the real thing.
"""

import collections
import math
import pickle
import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np

_TYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
_OLD_MAGIC = 0x1950A86A20F9469CFC6C
# What a file that is damaged, or made up, can cause while it is read.
_FAULTS = (pickle.UnpicklingError, zipfile.BadZipFile, EOFError, LookupError, TypeError, AttributeError, OverflowError)


class _View(NamedTuple):
    storage: str  # its key
    offset: int  # this and the strides count values
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)
        self.types: dict[str, np.dtype] = {}  # of the storages, by their keys

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _TYPES:
            return name
        return {
            ("collections", "OrderedDict"): collections.OrderedDict,
            ("torch._utils", "_rebuild_tensor_v2"): lambda *fields: _View(*fields[:4]),
            ("torch._utils", "_rebuild_parameter"): lambda view, *_: view,
        }[module, name]

    def persistent_load(self, pid: Any) -> str:
        _, kind, key, *_ = pid
        self.types[key] = np.dtype(_TYPES[kind])
        return key


def read_torch_file(path: Path) -> dict[str, np.ndarray]:
    """In float32. Raises ValueError if the file is damaged, or holds anything but named tensors."""
    try:
        with path.open("rb") as stream:
            is_zipped = stream.read(2) == b"PK"
            stream.seek(0)
            views, storages = _from_archive(stream) if is_zipped else _from_old_layout(stream, path.stat().st_size)
        return {name: _array(view, storages[view.storage]) for name, view in views.items()}
    except _FAULTS as error:
        raise ValueError(error) from None


def _from_archive(stream: IO[bytes]) -> tuple[dict[str, _View], dict[str, np.ndarray]]:
    with zipfile.ZipFile(stream) as archive:
        if any(each.compress_type != zipfile.ZIP_STORED for each in archive.infolist()):
            raise ValueError("PyTorch does not compress")
        folder = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{folder}/data.pkl") as index:
            views = (reader := _Unpickler(index)).load()
        types = reader.types.items()
        return views, {key: np.frombuffer(archive.read(f"{folder}/data/{key}"), kind) for key, kind in types}


def _from_old_layout(stream: IO[bytes], size: int) -> tuple[dict[str, _View], dict[str, np.ndarray]]:
    """Five pickles, of which the last lists the storages. Each of those follows, after its count of values."""
    magic, _version, _system = (_Unpickler(stream).load() for _ in range(3))
    if magic != _OLD_MAGIC:
        raise ValueError("not written by PyTorch")
    views, storages = (reader := _Unpickler(stream)).load(), {}
    for key in _Unpickler(stream).load():
        count, kind = int.from_bytes(stream.read(8), "little"), reader.types[key]
        storages[key] = np.frombuffer(stream.read(min(size, count * kind.itemsize)), kind, count)
    return views, storages


def _array(view: _View, storage: np.ndarray) -> np.ndarray:
    """NumPy refuses a view that leaves its storage."""
    if math.prod(map(int, view.shape)) > storage.size:
        raise ValueError("a tensor is larger than its storage")
    offset, *strides = (int(count) * storage.itemsize for count in (view.offset, *view.strides))
    return np.ndarray(view.shape, storage.dtype, storage.view("u1"), offset, strides).astype(np.float32, copy=False)
