"""The queue's footholds on the workers and the scheduler.

They are sent by value and import no Octavo as they load: the scheduler needs none, and a worker
without one can say so. They stay on the cluster, and hold no state once their links are closed.
"""

import asyncio
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cloudpickle
from distributed import SchedulerPlugin, WorkerPlugin
from distributed.core import Status

HANDLER = "octavo_queue_1"  # The number changes whenever this file's messages do.


class Door(WorkerPlugin):
    """Lets executors and other workers open links to a worker."""

    name = HANDLER
    idempotent = True

    def setup(self, worker: Any) -> None:
        self.worker = worker
        self.node: Any = None
        worker.handlers[HANDLER] = self.admit

    async def admit(self, comm: Any, octavo: str, request: bytes) -> Any:
        try:
            from octavo.queue._node import Node
        except ImportError as failure:
            return f"cannot import Octavo: {failure}"
        self.node = self.node or Node(self.worker)
        return await self.node.admit(comm, octavo, request)

    async def teardown(self, worker: Any) -> None:
        if self.node is not None:
            await self.node.leave()


class Keeper(SchedulerPlugin):
    """Tells executors of the workers, and makes the scheduler count their work as its own."""

    name = HANDLER
    idempotent = True

    async def start(self, scheduler: Any) -> None:
        self.scheduler = scheduler
        self.demands: dict[asyncio.Event, dict[str, Any]] = {}  # By each executor's alarm.
        self.own_target = scheduler.handlers["adaptive_target"]
        scheduler.handlers["adaptive_target"] = self.adaptive_target
        scheduler.handlers[HANDLER] = self.follow
        with suppress(ImportError):
            from prometheus_client import REGISTRY

            REGISTRY.register(self)

    async def close(self) -> None:
        with suppress(ImportError, KeyError):
            from prometheus_client import REGISTRY

            REGISTRY.unregister(self)

    async def follow(self, comm: Any) -> Any:
        alarm = asyncio.Event()
        self.demands[alarm] = {"threads": 0, "busy": (), "tasks": {}}
        announcing = asyncio.create_task(self.announce(comm, alarm))
        try:
            with suppress(OSError):
                while True:
                    self.demands[alarm] = await comm.read()
                    self.scheduler.idle_since = None
        finally:
            announcing.cancel()
            del self.demands[alarm]
        return Status.dont_reply

    async def announce(self, comm: Any, alarm: asyncio.Event) -> None:
        announced = None
        with suppress(OSError):
            while True:
                alarm.clear()
                workers = self.scheduler.workers
                started = [at for at, state in workers.items() if state.status != Status.init]
                if started != announced:
                    await comm.write(announced := started)
                if self.demands[alarm]["threads"]:
                    self.scheduler.idle_since = None
                await asyncio.sleep(0.05)
                if len(started) == len(workers):
                    with suppress(asyncio.TimeoutError):
                        await asyncio.wait_for(alarm.wait(), 0.5)

    def add_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        for alarm in self.demands:
            alarm.set()

    remove_worker = add_worker

    def adaptive_target(self, target_duration: Any = None) -> int:
        workers = self.scheduler.workers.values()
        threads_each = sum(state.nthreads for state in workers) / len(workers) if workers else None
        threads = sum(demand["threads"] for demand in self.demands.values())
        wanted = math.ceil(threads / threads_each) if threads_each else min(threads, 1)
        return max(wanted, int(self.own_target(target_duration=target_duration)))

    def valid_workers_downscaling(self, scheduler: Any, workers: list[Any]) -> list[Any]:
        busy = {address for demand in self.demands.values() for address in demand["busy"]}
        return [state for state in workers if state.address not in busy]

    def describe(self) -> list[Any]:
        return []

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import GaugeMetricFamily

        tasks = GaugeMetricFamily("octavo_queue_tasks", "Tasks by state", labels=["queue", "state"])
        for demand in list(self.demands.values()):
            for state, count in demand["tasks"].items():
                tasks.add_metric([demand["queue"], state], count)
        if tasks.samples:
            yield tasks


def install(client: Any) -> None:
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    client.register_plugin(Keeper())
    with suppress(OSError):  # A worker died during the broadcast. The others have the plugin.
        client.register_plugin(Door())
