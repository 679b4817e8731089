"""The executor's side of one shard: tasks on their way in, and outcomes on their way out."""

import asyncio
import itertools
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from octavo.queue._futures import Failure, Gone, Outcome, Waiters
from octavo.queue._link import Handlers, Link, Lost, Signal
from octavo.queue._settings import Options, Place, Stats
from octavo.queue._shard import News

if TYPE_CHECKING:
    from octavo.queue._session import Session

_SESSION_SHIFT = 36  # Each opening has ids of its own, so even an unconfirmed id is never reused.
_MAX_RUN = 1024
_MAX_UNSENT_BYTES = 8 << 20
_TASK_OVERHEAD_BYTES = 64


class Run(NamedTuple):
    """Tasks with consecutive ids and one function."""

    first: int
    function: bytes
    payloads: list[bytes]
    priority: int
    delay_ms: int
    key: bytes


def key_bytes(options: Options) -> bytes:
    return options.key.encode(errors="surrogatepass") if options.key else b""


class Lane:
    """Submitting threads hold the session's lock. All else runs on the session's loop.

    A task stays here until its shard has synced it. Whenever the shard is opened anew, what was
    unconfirmed is put again, and the shard is asked about every task that is still awaited.
    """

    def __init__(self, session: "Session", index: int) -> None:
        self.index = index
        self.waiters = Waiters()
        self.next_number = ((session.settings.session - 1) << _SESSION_SHIFT) + 1
        self.place: Place | None = None
        self.stats = Stats()
        self.is_quiet = False  # `stats` shows nothing pending, and nothing has changed since.
        self.callers = 0
        self._session = session
        self._link: Link | None = None
        self._changed = Signal()
        self._changes = 0
        self._unsent: list[Run] = []
        self._unsent_bytes = 0
        self._sending: list[Run] = []
        self._sender_sleeps = False

    def is_full(self) -> bool:
        return self._unsent_bytes > _MAX_UNSENT_BYTES

    def has_unconfirmed(self) -> bool:
        return bool(self._sending or self._unsent)

    def add(self, function: bytes, payloads: list[bytes], options: Options) -> int:
        """Returns the first task's number."""
        first = self.next_number
        run = Run(
            first,
            function,
            payloads,
            options.priority,
            int(options.delay * 1e3),
            key_bytes(options),
        )
        self.next_number += len(payloads)
        self._unsent_bytes += sum(map(len, payloads)) + _TASK_OVERHEAD_BYTES * len(payloads)
        if self._unsent and self._continues(self._unsent[-1], run):
            self._unsent[-1].payloads.extend(payloads)
        else:
            self._unsent.append(run)
            self._unsent_bytes += len(function)
        if self._sender_sleeps:
            self._session.loop.call_soon_threadsafe(self._changed.notify)
            self._sender_sleeps = False
        return first

    @staticmethod
    def _continues(last: Run, run: Run) -> bool:
        return (
            last.first + len(last.payloads) == run.first
            and len(last.payloads) < _MAX_RUN
            and last.delay_ms == run.delay_ms
            and not (last.key or run.key)
            and last.function == run.function  # Which holds the priority too.
        )

    async def confirmed(self, through: int | None = None) -> None:
        last = self.next_number - 1 if through is None else through

        def is_confirmed() -> bool:
            with self._session.lock:
                runs = self._sending or self._unsent
                return not runs or runs[0].first > last

        await self._changed.until(is_confirmed)

    async def call(self, operation: str, *args: Any) -> Any:
        """Waits for the shard to be open somewhere, and repeats the call if it moves."""
        self.callers += 1
        try:
            while True:
                await self._changed.until(lambda: self._link and not self._link.closed.is_set())
                assert self._link is not None
                with suppress(Lost):
                    return await self._link.call(operation, *args)
        finally:
            self.callers -= 1

    async def change(self, operation: str, *args: Any) -> Any:
        self._note_change()
        return await self.call(operation, *args)

    async def count(self) -> Stats:
        if not self.is_quiet or self._link is not None:  # No worker is started just to say 0.
            changes, was_sending = self._changes, bool(self._sending)
            self.stats = Stats(*await self.call("counts"))
            self.is_quiet = not (self.stats.pending or was_sending or changes != self._changes)
        return self.stats

    async def recall(self, numbers: Sequence[int]) -> None:
        """The outcomes of those that have ended come as news."""
        while numbers:
            numbers = numbers[await self.call("recall", numbers[: 1 << 14]) :]

    async def forget(self, numbers: list[int]) -> None:
        """Nobody who waits may miss an outcome, so those are fetched first."""
        with self._session.lock:
            awaited = [number for number in numbers if number in self.waiters]
        await self.confirmed(max(awaited, default=0))
        await self.recall(awaited)
        await self.change("forget", numbers, False)

    def withdraw(self, numbers: Iterable[int]) -> tuple[list[int], list[int]]:
        """Cancels those that have not left this process. Returns them, and the others."""
        withdrawn, sent = [], []
        with self._session.lock:
            for number in numbers:
                at = bisect_right(self._unsent, number, key=attrgetter("first")) - 1
                run = self._unsent[at] if at >= 0 else None
                if run is None or (cut := number - run.first) >= len(run.payloads):
                    sent.append(number)
                    continue
                before = run._replace(payloads=run.payloads[:cut])
                after = run._replace(first=number + 1, payloads=run.payloads[cut + 1 :])
                self._unsent[at : at + 1] = [part for part in (before, after) if part.payloads]
                withdrawn.append(number)
            if not self._unsent:
                self._unsent_bytes = 0
        self._settle((number, Gone()) for number in withdrawn)
        self._changed.notify()
        return withdrawn, sent

    async def cancel(self, numbers: Iterable[int]) -> list[int]:
        """Returns those that will not run."""
        withdrawn, sent = self.withdraw(numbers)
        if not sent:
            return withdrawn
        # Even if the caller gives up, the waiters must hear what the shard has done.
        gone: list[int] = await asyncio.shield(self._session.tasks.start(self._cancel_sent(sent)))
        return withdrawn + gone

    async def _cancel_sent(self, numbers: list[int]) -> list[int]:
        await self.confirmed(max(numbers))
        gone: list[int] = await self.change("cancel", numbers)
        self._settle((number, Gone()) for number in gone)
        return gone

    async def keep_open(self) -> None:
        cluster = self._session.cluster
        handlers: Handlers = {"news": self._on_news, "failed": self._session.end}
        for opening in itertools.count():
            with suppress(Lost):
                link, address = await cluster.open_shard(self.index, opening, handlers)
                try:
                    await self._use(link, Place(address, opening))
                finally:
                    self._link = self.place = None
                    link.close()
            cluster.send_plans()
            await asyncio.sleep(0.02)

    async def _use(self, link: Link, place: Place) -> None:
        self.stats = Stats(*await link.call("counts"))  # Answered once the log is read.
        self._note_change()
        self._link, self.place = link, place
        self._changed.notify()
        self._session.cluster.send_plans()
        recalling = self._session.tasks.start(self._recall_all())
        try:
            await link.closed.wait()
        finally:
            recalling.cancel()

    async def keep_sending(self) -> None:
        def take() -> bool:
            if self._link is None:  # Until there is a shard, they can be cancelled without one.
                return False
            with self._session.lock:
                self._sender_sleeps = not self._unsent
                self._sending, self._unsent, self._unsent_bytes = self._unsent, [], 0
                self._session.lock.notify_all()
            return bool(self._sending)

        while True:
            await self._changed.until(take)
            firsts = await self.change("put", [tuple(run) for run in self._sending])
            holders = []
            with self._session.lock:
                for run, first in zip(self._sending, firsts, strict=True):
                    if first != run.first:  # Another task has its key.
                        self.waiters.redirect(run.first, first)
                        holders.append(first)
                self._sending = []
            self._changed.notify()
            if holders:
                self._session.tasks.start(self.recall(holders))

    async def _recall_all(self) -> None:
        if self._sending:
            await self.confirmed(self._sending[-1].first)
        with self._session.lock:
            unconfirmed = self._sending or self._unsent
            end = unconfirmed[0].first if unconfirmed else self.next_number
            pages = self.waiters.missing()
        for page in pages:
            await self.recall([number for number in page if number < end])

    def _note_change(self) -> None:
        self._changes += 1
        self.is_quiet = False

    def _on_news(self, all_news: list[News] | None) -> None:
        if all_news is None:  # The shard had to drop some.
            self._session.tasks.start(self._recall_all())
            return
        for done, results, dead, gone in all_news:
            self._settle(
                itertools.chain(
                    zip(done, results, strict=True),
                    ((number, Failure(cause)) for number, cause in dead),
                    ((number, Gone()) for number in gone),
                )
            )
            if done and not self._session.keep_results:
                self._session.tasks.start(self.call("forget", done, True))

    def _settle(self, endings: Iterable[tuple[int, Outcome]]) -> None:
        with self._session.lock:
            self._session.courier.deliver(self.waiters.settle(endings))
            self._session.lock.notify_all()
        self._session.settled.notify()
