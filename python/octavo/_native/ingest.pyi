from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Path = str | PathLike[str]

crashed: int

class WorkerModel:
    def work_on(
        self,
        path: _Path,
        source: str,
        incoming: _Path,
        parsing: dict[str, str],
        settings: str,
        jobs: int,
        /,
    ) -> tuple[str, bool, int, str]: ...

def load_model(
    model: _Path, revision: str, precision: str, device: str, gpu: int, jobs: int, /
) -> WorkerModel: ...
def gpu_count() -> int: ...
def option_specs() -> list[tuple[str, str, str]]: ...
def ingest(
    paths: list[_Path],
    out: _Path,
    model: _Path,
    device: str,
    jobs: int,
    parsing: dict[str, str],
    chunk_tokens: int | None,
    overlap: int | None,
    precision: str | None,
    keep: str,
    prune: str,
    cluster: object,
    as_command: bool,
) -> dict[str, Any]: ...
def search(out: _Path, query: bytes, k: int, /) -> list[str]: ...
def map_folder(
    out: _Path, /
) -> tuple[str, list[tuple[Path, NDArray[np.uint8], NDArray[np.float32]]]]: ...
def start_trace(path: _Path, /) -> None: ...
def finish_trace() -> None: ...
