"""No-op tasks from submit to result on two workers, beside client.map and daskqueue.

python benchmarks/queue_speed.py FOLDER     # daskqueue is measured if it is installed
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from octavo.queue import Executor
from queue_kit import local_client

ROUNDS = 3


def noop(value: int) -> int:
    return value


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_ms(work: Callable[[], object], times: int) -> float:
    return 1e3 * statistics.median(seconds(work) for _ in range(times))


def daskqueue_rate(client: Any, folder: str, queues: int, batch: int, tasks: int = 4000) -> float:
    import daskqueue

    daskqueue.utils.logger.setLevel("ERROR")
    durable = daskqueue.Durability.DURABLE
    pool = daskqueue.QueuePool(client, queues, durability=durable, dirpath=folder)
    consumers = daskqueue.ConsumerPool(client, pool, n_consumers=2, batch_size=batch)

    def work() -> None:
        pool.batch_submit([(abs, number) for number in range(tasks)])
        consumers.start()
        while consumers.nb_consumed() < tasks:
            time.sleep(0.02)
        consumers.cancel()  # Which waits for the running tasks.

    return tasks / seconds(work)


def thread_seconds() -> dict[str, float]:
    """Processor time of this process by the threads' names. A Dask worker's loop is its main."""
    spent = {"all": time.process_time()}
    for thread in threading.enumerate():
        if thread.name in ("octavo-shard", "MainThread") and thread.ident:
            clock = time.pthread_getcpuclockid(thread.ident)
            spent[thread.name] = spent.get(thread.name, 0) + time.clock_gettime(clock)
    return spent


def print_costs(client: Any, executor: Executor, name: str, tasks: int, work: Any) -> None:
    """The host's loop also serves its own consumer, so the shard's share is an upper bound."""

    def spent() -> tuple[float, float, float]:
        workers = client.run(thread_seconds).values()
        hosts = [it for it in workers if "octavo-shard" in it]
        shard = sum(it["octavo-shard"] + it["MainThread"] for it in hosts)
        return time.process_time(), shard, sum(it["all"] for it in workers) - shard

    before = spent()
    work()
    costs = [1e6 * (after - start) / tasks for start, after in zip(before, spent(), strict=True)]
    print(
        "{}, µs of processor a task: client {:.1f}, shard {:.1f}, consumer {:.1f}".format(
            name, *costs
        )
    )


def sync_ms(folder: str) -> float:
    with (Path(folder) / "probe").open("ab", buffering=0) as file:
        return median_ms(lambda: (file.write(bytes(100)), os.fdatasync(file.fileno())), 50)


def compare(client: Any, executor: Executor, scratch: str) -> None:
    def mapped(tasks: int = 200_000) -> float:
        return tasks / seconds(lambda: list(executor.map(noop, range(tasks))))

    def submitted(tasks: int = 20_000) -> float:
        def work() -> None:
            for future in [executor.submit(noop, number) for number in range(tasks)]:
                future.result()

        return tasks / seconds(work)

    def dask_mapped(tasks: int = 1000) -> float:
        return tasks / seconds(lambda: client.gather(client.map(noop, range(tasks), pure=False)))

    contenders = {"client.map": dask_mapped, "Executor.map": mapped, "Executor.submit": submitted}
    rounds = [{name: rate() for name, rate in contenders.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(one[name] for one in rounds) for name in contenders}

    lone = median_ms(lambda: executor.submit(noop, 1).result(), 200)
    dask_lone = median_ms(lambda: client.submit(noop, 1, pure=False).result(), 50)
    print(
        f"a lone task {lone:.2f} ms, client.submit {dask_lone:.2f}, a sync {sync_ms(scratch):.2f}"
    )

    def one_by_one() -> None:
        for number in range(300):
            executor.submit(noop, number).result()

    print_costs(client, executor, "map", 200_000, mapped)
    print_costs(client, executor, "submit", 20_000, submitted)
    print_costs(client, executor, "batches of one", 300, one_by_one)

    if find_spec("daskqueue"):
        for queues, batch in (1, 1000), (2, 1000), (2, 100):
            rates[f"daskqueue, {queues} queues, batches of {batch}"] = statistics.median(
                daskqueue_rate(client, tempfile.mkdtemp(dir=scratch), queues, batch)
                for _ in range(ROUNDS)
            )
    for name, rate in rates.items():
        print(f"{name:<40}{rate:>10,.0f} a second{rate / rates['client.map']:>8.1f} x client.map")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(dir=sys.argv[1]) as scratch,
        local_client() as client,
        Executor(Path(scratch) / "queue", client=client) as executor,
    ):
        compare(client, executor, scratch)
