"""A Dask worker's share of an ingest."""

import errno
import functools
import itertools
import os
import socket
import threading
from dataclasses import dataclass, field
from pathlib import Path

from distributed import get_worker

from octavo._errors import Error
from octavo._native import ingest as _native

# The file left, whether on a GPU, and a failure's code and cause.
Reply = tuple[str, bool, int, str]


@dataclass(frozen=True)
class Recipe:
    incoming: Path
    model: Path
    revision: str
    precision: str
    settings: str  # As the manifest has them.
    device: str
    jobs: int  # For one worker; 0 is its threads.
    parsing: dict[str, str] = field(repr=False)  # It may hold a password.


_loading = threading.Lock()
_gpu_claims: list[socket.socket] = []


def work_on(recipe: Recipe, path: Path, source: str) -> Reply | Error:
    """One document's reply, or the error that unfits this worker for all of them."""
    worker = get_worker()
    threads = worker.state.nthreads
    budget = recipe.jobs or threads
    jobs = max(1, budget // threads)
    try:
        with _loading:
            model = _model(recipe.model, recipe.revision, recipe.precision, recipe.device, jobs)
            turns = _turns(budget)
        with turns:
            return model.work_on(
                path, source, recipe.incoming, recipe.parsing, recipe.settings, jobs
            )
    except Error as error:
        return Error(error.code, f"worker {worker.address}: {error.cause}", error.remedy)


@functools.lru_cache(maxsize=1)
def _model(
    model: Path, revision: str, precision: str, device: str, jobs: int
) -> _native.WorkerModel:
    gpu = 0 if device == "cpu" else _own_gpu()
    return _native.load_model(model, revision, precision, device, gpu, jobs)


@functools.cache
def _turns(budget: int) -> threading.Semaphore:
    return threading.Semaphore(budget)


@functools.cache
def _own_gpu() -> int:
    count = _native.gpu_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else [str(number) for number in range(count)]
    return claim_gpu(names) if names else 0


def claim_gpu(names: list[str]) -> int:
    """The index of the first GPU among those that the fewest of this host's workers have.

    A claim is a name in Linux's abstract socket namespace. Nothing listens there: the name is just
    a lock that needs no file and ends with its process.
    """
    claim = socket.socket(socket.AF_UNIX)
    _gpu_claims.append(claim)
    for attempt in itertools.count():
        sharers, index = divmod(attempt, len(names))
        try:
            claim.bind(f"\0octavo-gpu-{names[index]}-{sharers}")
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return index
