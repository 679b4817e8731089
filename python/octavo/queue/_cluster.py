"""The executor's links to the workers: who takes part, who has died, and where the shards are."""

import asyncio
import itertools
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.config
from dask.utils import parse_timedelta
from distributed.comm.core import connect

from octavo._errors import Error
from octavo._native import queue as native
from octavo.queue._checks import unfit_workers
from octavo.queue._futures import Outcome
from octavo.queue._link import Handlers, Link, Lost, Refused, Signal, dial, local_pair
from octavo.queue._plugins import HANDLER
from octavo.queue._settings import Options, Plan, Stats
from octavo.queue._shard import ShardServer
from octavo.queue.utils import logger

if TYPE_CHECKING:
    from octavo.queue._session import Session

_UNKNOWN_TASK_S = 0.5


def _dask_seconds(setting: str) -> float:
    return float(parse_timedelta(dask.config.get(f"distributed.{setting}")))


@dataclass
class _Member:
    link: Link
    plan: Plan | None = None
    is_leaving: bool = False
    is_busy: bool = False
    task_s: float = 0


@dataclass
class _Relay:
    """Waits for a task on behalf of the task that submitted it."""

    loop: asyncio.AbstractEventLoop
    link: Link
    ticket: int
    number: int = 0

    def settle(self, outcome: Outcome) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            self.loop.call_soon_threadsafe(self.link.tell, "outcome", self.ticket, outcome)


class Cluster:
    """Runs on the session's loop."""

    def __init__(self, session: "Session", security: dict[str, Any]) -> None:
        self._session = session
        self._settings = session.settings
        self._security = security
        self._scheduler: Any = None
        self._changed = Signal()
        self._following: dict[str, asyncio.Task[None]] = {}  # Each worker that Dask knows.
        self._members: dict[str, _Member] = {}
        self._objections: dict[str, str] = {}
        self._hosts: dict[int, tuple[str, Link | None]] = {}  # By shard.
        self._local_shard: ShardServer | None = None
        self._holders = itertools.count(1)
        self._has_started = False
        self._demand: dict[str, Any] = {}
        self._seats: int | None = 0
        self._brief = b""

    async def start(self, scheduler: str) -> None:
        """Returns once each worker of the moment has joined or gone."""
        self._scheduler = await connect(scheduler, **self._security)
        await self._scheduler.write({"op": HANDLER})
        self._on_workers(await self._scheduler.read())
        self._session.tasks.start(self._follow_scheduler())
        first = set(self._following)

        def silent() -> set[str]:
            return (first & self._following.keys()) - self._members.keys() - self._objections.keys()

        with suppress(asyncio.TimeoutError):
            patience_s = _dask_seconds("comm.timeouts.connect")
            await asyncio.wait_for(self._changed.until(lambda: not silent()), patience_s)
        if self._objections:
            raise unfit_workers(self._objections)
        if silent():
            cause = f"this process cannot reach the worker {min(silent())}"
            if not self._members:
                raise Error("network", cause, "run it where it can connect to the workers")
            logger.warning("The queue starts without some workers: %s", cause)
        self._has_started = True

    def close(self) -> None:
        links = [member.link for member in self._members.values()]
        for link in links + [link for _, link in self._hosts.values() if link]:
            link.close()
        if self._scheduler is not None:
            self._scheduler.abort()

    def has_members(self) -> bool:
        return bool(self._members)

    def seat(self, consumers: int | None, brief: bytes = b"") -> None:
        """Spreads so many consumers over the workers. None: one on each."""
        self._seats, self._brief = consumers, brief
        self.send_plans()

    def send_plans(self) -> None:
        places = [lane.place for lane in self._session.lanes]
        for rank, member in enumerate(self._members.values()):
            seats = range(1 if self._seats is None else 0)
            if self._seats:
                seats = range(rank, self._seats, len(self._members))
            if (plan := Plan(places, seats, self._brief)) != member.plan:
                member.plan = plan
                member.link.tell("plan", plan)

    async def open_shard(
        self, index: int, opening: int, handlers: Handlers
    ) -> tuple[Link, str | None]:
        if self._settings.folder is None:  # It would be lost with any worker that held it.
            if self._local_shard is not None:
                raise Error("crashed", "the transient queue has lost its shard")
            link, shard_end = local_pair()
            link.handlers.update(handlers)
            self._local_shard = ShardServer(self._settings, index, shard_end)
            return link, None
        self._hosts.pop(index, None)
        await self._changed.until(lambda: self._members)
        if await asyncio.to_thread(self._is_superseded, self._settings.folder):
            raise Error("busy", f"{self._settings.folder} was taken over by another executor")
        if not (loads := self._loads()):
            raise Lost
        address = min(loads, key=loads.__getitem__)
        self._hosts[index] = address, None

        async def host() -> Link:
            link = await dial(address, self._security, "host", self._settings, index, opening)
            link.handlers.update(handlers)  # Before it reads its first message.
            return link

        link = await self._unless_lost(self._members[address], asyncio.ensure_future(host()))
        self._hosts[index] = address, link
        return link, address

    def balance(self) -> None:
        """Moves one shard, if some worker has two more than another."""
        loads = self._loads()
        for address, link in self._hosts.values():
            if link and loads[address] > min(loads.values(), default=0) + 1:
                link.close()
                return

    async def tell_scheduler(self, stats: Stats, unfinished: int) -> None:
        """Asks for the threads that would end the work within Dask's adaptive target."""
        known = [member.task_s for member in self._members.values() if member.task_s]
        task_s = sum(known) / len(known) if known else _UNKNOWN_TASK_S
        runnable = max(unfinished - stats.delayed, 0)
        wanted = math.ceil(runnable * task_s / _dask_seconds("adaptive.target-duration"))
        busy = {address for address, member in self._members.items() if member.is_busy}
        if unfinished:
            busy |= {address for address, _ in self._hosts.values()}
        demand = {
            "queue": self._settings.folder or self._settings.name,
            "threads": max(min(wanted, runnable), min(unfinished, 1)),
            "busy": sorted(busy),
            "tasks": stats._asdict(),
        }
        if demand != self._demand:
            self._demand = demand
            with suppress(OSError):  # _follow_scheduler reports it.
                await self._scheduler.write(demand)

    def _is_superseded(self, folder: str) -> bool:
        return native.newest_session(folder) > self._settings.session

    def _loads(self) -> Counter[str]:
        loads = Counter(dict.fromkeys(self._members, 0))
        loads.update(address for address, _ in self._hosts.values() if address in loads)
        return loads

    @staticmethod
    async def _unless_lost(member: _Member, dialling: asyncio.Future[Link]) -> Link:
        """Dask would keep dialling a dead worker for half a minute."""
        lost = asyncio.ensure_future(member.link.closed.wait())
        try:
            either: list[asyncio.Future[Any]] = [dialling, lost]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            lost.cancel()
            dialling.cancel()
        if not dialling.done():
            raise Lost
        link = dialling.result()
        if member.link.closed.is_set():
            link.close()
        return link

    async def _follow_scheduler(self) -> None:
        try:
            while True:
                self._on_workers(await self._scheduler.read())
        except OSError as failure:
            remedy = "open the folder on a running cluster" if self._settings.folder else ""
            raise Error("network", "the queue has lost Dask's scheduler", remedy) from failure

    def _on_workers(self, addresses: list[str]) -> None:
        for address in self._following.keys() - set(addresses):
            following = self._following.pop(address)
            if address not in self._members:  # A member's own link tells if it died or retired.
                following.cancel()
            self._objections.pop(address, None)
        for address in addresses:
            if address not in self._following:
                self._following[address] = self._session.tasks.start(self._follow(address))
        self._changed.notify()

    async def _follow(self, address: str) -> None:
        try:
            rest_s = 0.05
            while self._following.get(address) is asyncio.current_task():
                with suppress(Lost):
                    holder = next(self._holders)
                    link = await dial(address, self._security, "consume", self._settings, holder)
                    await self._employ(address, _Member(link), holder)
                await asyncio.sleep(rest_s := min(2 * rest_s, 2))
        except Refused as why:
            self._objections[address] = str(why)
            self._changed.notify()
            if self._has_started:
                logger.warning("The queue leaves out the worker %s, which %s", address, why)

    async def _employ(self, address: str, member: _Member, holder: int) -> None:
        link, lease_s = member.link, self._settings.lease_s
        link.handlers.update(
            leaving=lambda: setattr(member, "is_leaving", True),
            failed=self._session.end,
            submit=partial(self._submit_child, link),
            draw=partial(self._draw_locally, link),
        )
        self._members[address] = member
        try:
            self._changed.notify()
            self.send_plans()
            while True:
                member.is_busy, member.task_s = await link.ask(lease_s, "pulse")
                with suppress(asyncio.TimeoutError):
                    rest_s = min(lease_s / 4, max(1, len(self._members) / 100))
                    await asyncio.wait_for(link.closed.wait(), rest_s)
        finally:
            link.close()
            if self._members.get(address) is member:
                del self._members[address]
            if self._session.error is None:
                self._dismiss(address, holder, died=not member.is_leaving)

    def _dismiss(self, address: str, holder: int, *, died: bool) -> None:
        for host, link in self._hosts.values():
            if link and host == address:
                link.close()
        for lane in self._session.lanes:
            if not lane.is_quiet:
                self._session.tasks.start(lane.call("dismiss", holder, died))
        self.send_plans()

    def _draw_locally(self, link: Link, threads: int) -> None:
        assert self._local_shard is not None
        self._local_shard.attach(link, threads)

    async def _submit_child(
        self, link: Link, ticket: int, function: bytes, payload: bytes, options: Options
    ) -> int:
        relay = _Relay(self._session.loop, link, ticket)
        with self._session.lock:
            lane = self._session.enqueue(function, payload, options, relay)
        await lane.confirmed(relay.number)
        return self._session.id_of(lane, relay.number)
