"""The caller's side of an ingest on Dask: it hands documents to the workers and gathers replies."""

import logging
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from distributed import Client

from octavo._cluster_worker import Recipe, Reply, work_on
from octavo._errors import Error
from octavo._native import ingest as _native
from octavo.queue import Executor, WorkerDied
from octavo.queue._checks import check_workers

# Enough that no worker waits for the writer, and that an adaptive cluster sees a reason to grow.
_DOCUMENTS_PER_THREAD = 8
_RECOUNT_PERIOD_S = 2


class Cluster:
    """Its queue is transient, since the output folder already holds the durable one."""

    def __init__(self, client: Client, device: str, jobs: int) -> None:
        self._client = client
        self._device = device
        self._jobs = jobs
        self._executor: Executor | None = None
        self._finished: SimpleQueue[tuple[int, Future[Reply | Error]]] = SimpleQueue()
        self._underway = 0

    def start(
        self,
        incoming: Path,
        model: Path,
        revision: str,
        precision: str,
        settings: str,
        parsing: dict[str, str],
        sample: list[Path],
    ) -> None:
        self._recipe = Recipe(
            incoming, model, revision, precision, settings, self._device, self._jobs, parsing
        )
        self._executor = Executor(client=self._client, keep_results=False)
        check_workers(self._client, [incoming, *([model] if model.is_absolute() else []), *sample])
        self._count_threads()
        if self._threads == 0:
            logging.getLogger("octavo").warning("octavo: waiting for the cluster's first worker")

    def wanted(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_PERIOD_S:
            self._count_threads()
        return max(0, _DOCUMENTS_PER_THREAD * max(self._threads, 1) - self._underway)

    def submit(self, ticket: int, path: Path, source: str) -> None:
        assert self._executor is not None
        future = self._executor.submit(work_on, self._recipe, path, source)
        future.add_done_callback(lambda done: self._finished.put((ticket, done)))
        self._underway += 1

    def collect(self, wait_s: float) -> list[tuple[int, str, bool, int, str]]:
        finished = []
        with suppress(Empty):
            finished.append(self._finished.get(timeout=wait_s))
            while True:
                finished.append(self._finished.get_nowait())
        self._underway -= len(finished)
        return [(ticket, *_reply(future)) for ticket, future in finished]

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.close()

    def _count_threads(self) -> None:
        self._threads: int = sum(self._client.nthreads().values())
        self._counted_at = time.monotonic()


def _reply(future: Future[Reply | Error]) -> Reply:
    try:
        reply = future.result()
    except WorkerDied:
        return "", False, _native.crashed, "every worker that took it died"
    if isinstance(reply, Error):
        raise reply
    return reply
