"""Serves one native shard to the executor and the consumers. A thread of its own does the syncs."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from octavo._errors import Error
from octavo._native.queue import Shard
from octavo.queue._link import Link, Lost, Tasks, report_failure
from octavo.queue._settings import Settings, Stats

_EXECUTOR_CALLS = "put", "dismiss", "cancel", "forget", "retry", "recall", "has", "results"
_MAX_NEWS_BYTES = 32 << 20
_WAKE_MORE_S = 0.02

_Job = tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]
News = tuple[list[int], list[bytes], list[tuple[int, bytes]], list[int]]


class Report(NamedTuple):
    """What became of some tasks of a lease."""

    token: int
    done: list[int]
    results: list[bytes]
    failed: list[tuple[int, bytes, int]]  # Each with its cause and its allowed attempts.
    returned: list[int]


class Grant(NamedTuple):
    """The answer to a request for a lease."""

    ids: list[int]
    groups: list[int]
    payloads: list[bytes]
    functions: dict[int, bytes]  # Of the groups that the consumer did not know.
    exclusive: bool
    shares_left: float  # The tasks still ready, for each of the cluster's threads.
    drain: bool  # Finish all that runs and ask again, to take a suspect.


def _apply(shard: Shard, report: Report) -> None:
    shard.finish(report.done, report.results)
    for task, cause, attempts in report.failed:
        shard.fail(report.token, task, cause, attempts)
    if report.returned:
        shard.release(report.token, report.returned)


class ShardServer:
    """Lives as long as its link to the executor. Every answer follows a commit."""

    def __init__(self, settings: Settings, index: int, executor: Link) -> None:
        self._executor = executor
        self._loop = asyncio.get_running_loop()
        self._tasks = Tasks(self._fail)
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._consumers: dict[Link, int] = {}  # With their threads.
        self._threads = 0
        self._parked: dict[Link, None] = {}  # Consumers that ask no more until they are woken.
        self._alarm: asyncio.TimerHandle | None = None
        self._drainer: Link | None = None
        self._ready = 0
        self._news: list[News] | None = []  # None once some were dropped.
        self._news_bytes = 0
        self._has_news = asyncio.Event()
        for name in (*_EXECUTOR_CALLS, "dead_letters", "counts"):
            executor.handlers[name] = partial(self._do, getattr(Shard, name))
        self._tasks.start(self._send_news())
        self._tasks.start(self._close_with_executor())
        threading.Thread(
            target=self._serve, args=(settings, index), name="octavo-shard", daemon=True
        ).start()

    def attach(self, consumer: Link, threads: int) -> None:
        self._consumers[consumer] = threads
        self._threads += threads
        consumer.handlers.update(
            lease=partial(self._lease, consumer),
            report=partial(self._do, _apply),
            renew=partial(self._do, Shard.renew),
            release_all=partial(self._do, Shard.release_all),
        )
        self._tasks.start(self._detach_when_closed(consumer))

    async def _detach_when_closed(self, consumer: Link) -> None:
        await consumer.closed.wait()
        self._threads -= self._consumers.pop(consumer)
        self._parked.pop(consumer, None)
        if self._drainer is consumer:
            self._drainer = None

    async def _close_with_executor(self) -> None:
        try:
            await self._executor.closed.wait()
        finally:
            self._jobs.put(None)
            self._tasks.cancel()
            self._parked.clear()
            for consumer in self._consumers:
                consumer.close()

    def _fail(self, failure: BaseException) -> None:
        if isinstance(failure, Error) and failure.code == "busy":
            self._executor.close()  # Fenced. Only the executor may decide to open it again.
        else:
            self._tasks.start(report_failure(self._executor, failure))

    def _do(self, work: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        answer = self._loop.create_future()
        self._jobs.put((answer, work, args))
        return answer

    def _serve(self, settings: Settings, index: int) -> None:
        try:
            lease_ms, backoff_ms = int(settings.lease_s * 1e3), int(settings.backoff_s * 1e3)
            shard = Shard(settings.folder, index, settings.session, lease_ms, backoff_ms)
            rest_s = min(settings.lease_s / 4, 2)
            while (jobs := self._take(min(rest_s, shard.ms_until_next_end() / 1e3))) is not None:
                answers = [(answer, work(shard, *args)) for answer, work, args in jobs]
                self._post(self._on_commit, answers, shard.commit(), Stats(*shard.counts()).ready)
        except Exception as failure:
            self._post(self._fail, failure)

    def _take(self, wait_s: float) -> list[_Job] | None:
        jobs = []
        with suppress(Empty):
            jobs.append(self._jobs.get(timeout=max(wait_s, 0)))
            jobs += [self._jobs.get() for _ in range(self._jobs.qsize())]
        return None if None in jobs else [job for job in jobs if job]

    def _post(self, callback: Callable[..., None], *args: Any) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(callback, *args)

    def _on_commit(
        self, answers: list[tuple[asyncio.Future[Any], Any]], news: News, ready: int
    ) -> None:
        for answer, value in answers:
            if not answer.done():
                answer.set_result(value)
        added, self._ready = ready - self._ready, ready
        if added > 0:
            self._wake(added)
        if any(news):
            self._hold_news(news)

    async def _lease(
        self, consumer: Link, token: int, wanted: int, idle: bool, known: list[int]
    ) -> Grant:
        threads = max(self._threads, 1)

        def lease(shard: Shard) -> tuple[Any, int, bool]:
            ready = shard.counts()[0]
            batch = shard.lease(token, min(wanted, ready // threads + 1), idle, known)
            return batch, ready - len(batch[0]), shard.has_suspects()

        batch, left, has_suspects = await self._do(lease)
        # One consumer at a time makes room for a suspect, so that the others keep working.
        drain = has_suspects and self._drainer in (None, consumer)
        if self._drainer in (None, consumer):
            self._drainer = consumer if drain else None
        if not batch[0]:
            left = 0
        if not left and not drain:
            self._parked[consumer] = None
        if self._alarm is None:
            self._wake(0)
        return Grant._make((*batch, left / threads, drain))

    def _wake(self, count: int) -> None:
        """Those woken may be busy by now, so twice as many follow while tasks stay ready."""
        if self._alarm is not None:
            self._alarm.cancel()
            self._alarm = None
        if not self._ready:
            return
        for _ in range(min(count, len(self._parked))):
            self._parked.popitem()[0].tell("wake")
        if self._parked:
            self._alarm = self._loop.call_later(_WAKE_MORE_S, self._wake, max(2 * count, 1))

    def _hold_news(self, news: News) -> None:
        """An executor that has stopped reading must not fill this worker's memory."""
        if self._news is None or self._news_bytes > _MAX_NEWS_BYTES:
            self._news = None
        else:
            done, results, dead, gone = news
            self._news.append(news)
            self._news_bytes += sum(map(len, results)) + sum(len(cause) for _, cause in dead)
            self._news_bytes += 80 * (len(done) + len(gone))
        self._has_news.set()

    async def _send_news(self) -> None:
        with suppress(Lost):
            while await self._has_news.wait():
                self._has_news.clear()
                news, self._news, self._news_bytes = self._news, [], 0
                await self._executor.call("news", news)
