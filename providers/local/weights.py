"""A safetensors file, mapped rather than loaded."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_DTYPES = {"F16": np.float16, "F32": np.float32}


class Weights:
    def __init__(self, path: Path) -> None:
        mapped = np.memmap(path, mode="r")
        data_start = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
        self._tensors = msgspec.json.decode(mapped[8:data_start].tobytes())
        self._data = mapped[data_start:]

    def mapped(self, name: str) -> NDArray[Any]:
        tensor = self._tensors[name]
        start, end = tensor["data_offsets"]
        return self._data[start:end].view(_DTYPES[tensor["dtype"]]).reshape(tensor["shape"])

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self.mapped(name), dtype=np.float32)
