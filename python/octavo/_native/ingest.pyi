from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Path = str | PathLike[str]

def ingest(
    paths: list[_Path], out: _Path, model: _Path, device: str, jobs: int, parsing: dict[str, str], /
) -> dict[str, Any]: ...
def search(out: _Path, query: bytes, k: int, /) -> list[str]: ...
def map_folder(out: _Path, /) -> list[tuple[Path, NDArray[np.uint8], NDArray[np.float32]]]: ...
