"""`submit` and `map`, for one set of options."""

import concurrent.futures
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

from octavo._errors import ArgumentError, Error
from octavo.queue._codec import FunctionPickler, dump_arguments
from octavo.queue._futures import Chunk, Gone, OutcomeFuture, value_of
from octavo.queue._lane import Lane
from octavo.queue._session import Session
from octavo.queue._settings import Options

_MAX_CHUNK = 1024
_MAX_CHUNK_BYTES = 1 << 20
_MAX_CHUNK_S = 0.02  # To draw it from the caller's iterables.


class Future(OutcomeFuture):
    """A `concurrent.futures.Future` with its task's id."""

    lane: Lane
    number: int

    def __init__(self, session: Session, *, keyed: bool = False) -> None:
        super().__init__()
        self._session = session
        self._keyed = keyed

    @property
    def id(self) -> int:
        """Names the task for as long as its folder lasts. With a key, it waits for the sync."""
        if self._keyed and not self.done():
            self._session.run(self.lane.confirmed(self.number))
            self._keyed = False
        return self._session.id_of(self.lane, self.number)

    def cancel(self) -> bool:
        """True if the task will not run. It asks the shard, so it takes a round trip."""
        with suppress(Error):  # The executor has stopped, and fails this future.
            if not self.done() and self._session.run(self._cancel()):
                self.settle(Gone())
        return self.cancelled()

    async def _cancel(self) -> bool:
        if self.lane.withdraw([self.number])[0]:
            return True
        await self.lane.confirmed(self.number)  # Which may point it at its key's holder.
        return bool(await self.lane.cancel([self.number]))


class Intake:
    """What all the submitters of an executor share."""

    def __init__(self, session: Session, max_pending: int | None) -> None:
        self.session = session
        self.max_pending = max_pending
        self.pickler = FunctionPickler()
        self.is_open = True

    def wait_for_room(self, tasks: int) -> None:
        """With the session's lock held."""
        if not self.is_open or not self._has_room(tasks):
            self.session.wait_until(lambda: not self.is_open or self._has_room(tasks))
        if not self.is_open:
            raise RuntimeError("cannot schedule new futures after shutdown")
        self.session.raise_if_ended()

    def _has_room(self, tasks: int) -> bool:
        if self.max_pending is not None and self.session.awaited() + tasks > self.max_pending:
            return False
        return not any(map(Lane.is_full, self.session.lanes))


class Submitter(concurrent.futures.Executor):
    def __init__(self, intake: Intake, options: Options) -> None:
        self._intake = intake
        self._session = intake.session
        self._options = options

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        """Returns before the sync. `flush`, `shutdown` or the future's end confirms the task."""
        options, session = self._options, self._session
        function, payload = self._intake.pickler.dump(fn, options), dump_arguments(args, kwargs)
        future = Future(session, keyed=options.key is not None)
        with session.lock:
            self._intake.wait_for_room(1)
            future.lane = session.enqueue(function, payload, options, future)
        return future

    def map(
        self,
        fn: Callable[..., Any],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[Any]:
        """Submits all the calls, and yields their results in order. `chunksize` has no effect."""
        if self._options.key is not None:
            raise ArgumentError("invalid_argument", "queue: a key names one task, and map has many")
        deadline = None if timeout is None else monotonic() + timeout
        function = self._intake.pickler.dump(fn, self._options)
        chunks: deque[tuple[Lane, Chunk]] = deque()
        for payloads in self._in_chunks(zip(*iterables, strict=False)):
            chunk = Chunk(len(payloads))
            with self._session.lock:
                self._intake.wait_for_room(len(payloads))
                lane = self._session.lane_for(self._options, len(payloads))
                chunk.first = lane.add(function, payloads, self._options)
                lane.waiters.add_chunk(chunk)
            chunks.append((lane, chunk))
        return self._results(chunks, deadline)

    def _in_chunks(self, calls: Iterator[tuple[Any, ...]]) -> Iterator[list[bytes]]:
        most = min(_MAX_CHUNK, (self._intake.max_pending or 4 * _MAX_CHUNK) // 4)
        payloads: list[bytes] = []
        size_bytes, due = 0, 0.0  # The first task leaves at once.
        for args in calls:
            payloads.append(payload := dump_arguments(args))
            size_bytes += len(payload)
            if len(payloads) >= most or size_bytes > _MAX_CHUNK_BYTES or monotonic() > due:
                yield payloads
                payloads, size_bytes, due = [], 0, monotonic() + _MAX_CHUNK_S
        if payloads:
            yield payloads

    def _results(self, chunks: deque[tuple[Lane, Chunk]], deadline: float | None) -> Iterator[Any]:
        try:
            while chunks:
                outcomes = chunks[0][1].outcomes
                for at, outcome in enumerate(outcomes):
                    yield value_of(outcome or self._wait_for(outcomes, at, deadline))
                chunks.popleft()
        finally:
            # Stored tasks outlive their reader, or Ctrl-C would empty the folder.
            if chunks and self._session.settings.folder is None:
                self._session.spawn(lambda: self._cancel(chunks))

    def _wait_for(self, outcomes: list[Any], at: int, deadline: float | None) -> Any:
        with self._session.lock:
            left = None if deadline is None else deadline - monotonic()
            self._session.wait_until(lambda: outcomes[at] is not None, left)
        return outcomes[at]

    @staticmethod
    async def _cancel(chunks: deque[tuple[Lane, Chunk]]) -> None:
        for lane, chunk in chunks:
            await lane.cancel(chunk.missing())
