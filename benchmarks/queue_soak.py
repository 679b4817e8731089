"""A million tasks through random worker kills and restarts of the whole cluster.

python benchmarks/queue_soak.py FOLDER [TASKS KILLS RESTARTS]

Each life is a process group with the client, the scheduler and three workers, and ends by SIGKILL.
Every run of a task is noted in a file outside the queue, and the queue is checked against those.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from array import array
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from octavo.queue import Executor
from queue_kit import local_client

FAILS_EVERY = 100_000


def task(runs: str, number: int) -> int:
    notes = os.open(f"{runs}/{os.getpid()}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(notes, array("I", [number]).tobytes())
    os.close(notes)
    if number % FAILS_EVERY == FAILS_EVERY - 1:
        raise ValueError(number)
    return number


def verify(executor: Executor, runs: Path, tasks: int) -> None:
    """Each task was submitted once, and must have ended once."""
    executor.join()
    done = [value for _, value in executor.results()]
    dead = [executor.future(letter.id).exception() for letter in executor.dead_letters()]
    assert all(isinstance(failure, ValueError) for failure in dead), dead
    assert sorted(done + [failure.args[0] for failure in dead if failure]) == list(range(tasks))
    counts = Counter(
        number for notes in runs.iterdir() for number in array("I", notes.read_bytes())
    )
    assert len(counts) == tasks
    repeats = counts.total() - tasks
    print(f"{len(done):,} done, {len(dead)} dead, 0 lost, {repeats:,} repeated runs")
    print(f"no task ran more than {max(counts.values())} times", flush=True)


def live(scratch: Path, first: int, end: int, kills: int, is_last: bool) -> None:
    """Submits a share of the tasks before each kill, so that every kill meets work."""
    chance = random.Random(first)
    work = partial(task, str(scratch / "runs"))
    with (
        local_client(3) as client,
        Executor(scratch / "queue", client=client, shards=3) as executor,
    ):
        bounds = [first + (end - first) * share // (kills + 1) for share in range(kills + 2)]
        for start, stop in pairwise(bounds[:-1]):
            while len(pids := client.run(os.getpid, on_error="ignore")) < 2:
                time.sleep(0.2)
            executor.map(work, range(start, stop))
            time.sleep(chance.uniform(0, 0.4))
            os.kill(chance.choice(list(pids.values())), signal.SIGKILL)
            print(f"killed a worker with {executor.stats().pending:,} tasks pending", flush=True)
        executor.map(work, range(bounds[-2], end))
        executor.flush()
        if is_last:
            verify(executor, scratch / "runs", end)
        else:
            print(f"killing the cluster with {executor.stats().pending:,} pending", flush=True)
            os.killpg(0, signal.SIGKILL)


def soak(folder: str, tasks: int = 1_000_000, kills: int = 52, restarts: int = 3) -> None:
    lives = restarts + 1
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        (Path(scratch) / "runs").mkdir()
        for life in range(lives):
            share = tasks * life // lives, tasks * (life + 1) // lives, kills // lives
            is_last = life == restarts
            words = [sys.executable, __file__, "--life", scratch, *map(str, (*share, int(is_last)))]
            with subprocess.Popen(words, start_new_session=True) as program:
                try:
                    assert program.wait() == (0 if is_last else -signal.SIGKILL)
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(program.pid, signal.SIGKILL)


if __name__ == "__main__":
    if sys.argv[1] == "--life":
        first, end, kills, is_last = map(int, sys.argv[3:])
        live(Path(sys.argv[2]), first, end, kills, bool(is_last))
    else:
        soak(sys.argv[1], *map(int, sys.argv[2:]))
