"""Who waits for which task, and how its outcome reaches them."""

import concurrent.futures
import pickle
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

from octavo._errors import Error
from octavo.queue._codec import load_failure
from octavo.queue.utils import logger


class Failure(NamedTuple):
    cause: bytes


class Gone:
    """The task was cancelled or forgotten."""


# A pickled result, a dead letter, no task, or the reason why the executor has stopped.
Outcome = bytes | Failure | Gone | Error


def value_of(outcome: Outcome) -> Any:
    if isinstance(outcome, bytes):
        return pickle.loads(outcome)
    if isinstance(outcome, Failure):
        raise load_failure(outcome.cause)
    if isinstance(outcome, Gone):
        raise concurrent.futures.CancelledError
    raise type(outcome)(*outcome.args)


class Waiter(Protocol):
    number: int  # The task's id within its shard.

    def settle(self, outcome: Outcome) -> None: ...


Deliveries = list[tuple[Waiter, Outcome]]


class OutcomeFuture(concurrent.futures.Future[Any]):
    _told_of_cancel = False

    def settle(self, outcome: Outcome) -> None:
        """Only the first outcome counts."""
        if isinstance(outcome, Gone):
            super().cancel()
            with self._condition:
                if self.cancelled() and not self._told_of_cancel:
                    self._told_of_cancel = True
                    self.set_running_or_notify_cancel()  # Or wait() would never see it.
            return
        with suppress(concurrent.futures.InvalidStateError):
            try:
                value = value_of(outcome)
            except BaseException as failure:
                self.set_exception(failure)
            else:
                self.set_result(value)


class Courier:
    """Settles futures on a thread of its own, because their callbacks may block."""

    def __init__(self) -> None:
        self._parcels: SimpleQueue[Deliveries | threading.Event | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="octavo-futures", daemon=True)
        self._thread.start()

    def deliver(self, deliveries: Deliveries) -> None:
        if deliveries:
            self._parcels.put(deliveries)

    def close(self) -> None:
        self._parcels.put(None)

    def catch_up(self) -> None:
        """Returns once all that was handed over so far is settled."""
        self._parcels.put(reached := threading.Event())
        if threading.current_thread() is not self._thread:
            while self._thread.is_alive() and not reached.wait(0.02):
                pass

    def _serve(self) -> None:
        while parcel := self._parcels.get():
            if isinstance(parcel, threading.Event):
                parcel.set()
                continue
            for waiter, outcome in parcel:
                try:
                    waiter.settle(outcome)
                except BaseException:  # A future lets through what is no Exception.
                    logger.exception("A future's callback failed")


class Chunk:
    """Consecutive tasks of one `map`, which need no futures."""

    def __init__(self, size: int) -> None:
        self.first = 0
        self.unfinished = size
        self.outcomes: list[Outcome | None] = [None] * size

    def missing(self) -> list[int]:
        return [number for number, it in enumerate(self.outcomes, self.first) if it is None]


class Waiters:
    """Those of one shard. The caller holds the session's lock."""

    def __init__(self) -> None:
        self.count = 0
        self._singles: dict[int, list[Waiter]] = {}
        self._chunks: list[Chunk] = []  # In the order of their ids.

    def __contains__(self, number: int) -> bool:
        at = self._chunk_of(number)
        return number in self._singles or (
            at is not None and self._chunks[at].outcomes[number - self._chunks[at].first] is None
        )

    def add(self, waiter: Waiter) -> None:
        self._singles.setdefault(waiter.number, []).append(waiter)
        self.count += 1

    def add_chunk(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        self.count += chunk.unfinished

    def redirect(self, number: int, to: int) -> None:
        for waiter in self._singles.pop(number, ()):
            waiter.number = to
            self._singles.setdefault(to, []).append(waiter)

    def missing(self) -> Iterator[list[int]]:
        """The tasks awaited at this call, in pages. Later pages may be read without the lock."""
        singles, chunks = list(self._singles), list(self._chunks)

        def pages() -> Iterator[list[int]]:
            page = singles
            for chunk in chunks:
                if len(page) >= 1 << 14:
                    yield page
                    page = []
                page += chunk.missing()
            yield page

        return pages()

    def settle(self, endings: Iterable[tuple[int, Outcome]]) -> Deliveries:
        deliveries: Deliveries = []
        chunk, first, end = Chunk(0), 0, 0
        for number, outcome in endings:
            if number in self._singles:
                deliveries += [(waiter, outcome) for waiter in self._singles.pop(number)]
            if not first <= number < end:
                if (at := self._chunk_of(number)) is None:
                    continue
                chunk = self._chunks[at]
                first, end = chunk.first, chunk.first + len(chunk.outcomes)
            if chunk.outcomes[number - first] is None:
                chunk.outcomes[number - first] = outcome
                chunk.unfinished -= 1
                self.count -= 1
                if not chunk.unfinished:
                    self._chunks.remove(chunk)
        self.count -= len(deliveries)
        return deliveries

    def abandon(self, reason: Error) -> Deliveries:
        """A chunk's reader finds the reason in the session."""
        waiters = [waiter for same in self._singles.values() for waiter in same]
        self.count, self._singles, self._chunks = 0, {}, []
        return [(waiter, reason) for waiter in waiters]

    def _chunk_of(self, number: int) -> int | None:
        at = bisect_right(self._chunks, number, key=attrgetter("first")) - 1
        if at < 0 or number >= self._chunks[at].first + len(self._chunks[at].outcomes):
            return None
        return at
