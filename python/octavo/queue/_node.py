"""A worker's part in the queues of a cluster: the shards that it hosts, and its consumers."""

import asyncio
import pickle
from typing import Any

from distributed.core import Status

from octavo._errors import Error
from octavo._native import queue as native
from octavo.queue._checks import objection
from octavo.queue._consumer import Consumer
from octavo.queue._link import Link
from octavo.queue._settings import Settings
from octavo.queue._shard import ShardServer


def _sees_folder(settings: Settings) -> bool:
    """The executor's claim tells its folder from another of the same name on this host."""
    try:
        return settings.folder is None or native.newest_session(settings.folder) >= settings.session
    except Error:
        return False


class Node:
    def __init__(self, worker: Any) -> None:
        self._worker = worker
        self._shards: dict[tuple[str, int, int], ShardServer] = {}
        self._consumers: set[Consumer] = set()
        self._links: set[Link] = set()
        self._leaving = False
        self._roles: dict[str, Any] = {
            "host": self._host,
            "consume": self._consume,
            "draw": self._draw,
        }

    async def admit(self, comm: Any, octavo: str, request: bytes) -> Any:
        """Plays a role until its link closes. Answers False for "not now", a text for "never"."""
        if why := objection(octavo):
            return why
        role, args = pickle.loads(request)
        if role == "consume" and not await asyncio.to_thread(_sees_folder, args[0]):
            return f"cannot see the queue's folder {args[0].folder}"
        if self._leaving or (role == "draw" and args[0] not in self._shards):
            return False
        await comm.write(True)
        link = Link(comm)
        self._links.add(link)
        try:
            await self._roles[role](link, *args)
        finally:
            link.close()
            self._links.discard(link)
        return Status.dont_reply

    async def leave(self) -> None:
        self._leaving = True
        await asyncio.gather(*(consumer.leave() for consumer in self._consumers))
        for link in self._links:
            link.close()

    async def _host(self, link: Link, settings: Settings, index: int, opening: int) -> None:
        name = settings.name, index, opening
        self._shards[name] = ShardServer(settings, index, link)
        await link.closed.wait()
        del self._shards[name]

    async def _consume(self, link: Link, settings: Settings, holder: int) -> None:
        consumer = Consumer(self._worker, settings, holder, link)
        self._consumers.add(consumer)
        await link.closed.wait()
        self._consumers.remove(consumer)
        consumer.stop()

    async def _draw(self, link: Link, name: tuple[str, int, int], threads: int) -> None:
        if name in self._shards:
            self._shards[name].attach(link, threads)
            await link.closed.wait()
