"""A worker's memory with ten million tasks waiting, and the time to reopen them.

python benchmarks/queue_backlog.py FOLDER [TASKS]
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from octavo.queue import Executor
from queue_kit import local_client


def peak_megabytes(client: Any) -> list[int]:
    def peak() -> int:
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6

    return sorted(client.run(peak).values())


if __name__ == "__main__":
    tasks = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000_000
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        with local_client() as client:
            executor = Executor(folder, client=client)
            for _ in range(2):  # They hold both workers, before and after reopening.
                executor.options(priority=1).submit(time.sleep, 10**6)
            while executor.stats().leased < 2:
                time.sleep(0.1)
            print(f"empty: workers peak at {peak_megabytes(client)} MB")
            start = time.perf_counter()
            executor.map(abs, range(tasks))
            print(executor.stats(), f"in {time.perf_counter() - start:.1f} s")
            print(f"filled: workers peak at {peak_megabytes(client)} MB")
            executor.close()
        size = sum(file.stat().st_size for file in Path(folder).rglob("*.seg"))
        with local_client() as client:
            start = time.perf_counter()
            executor = Executor(folder, client=client)
            print(f"reopened {size / 1e6:.0f} MB in {time.perf_counter() - start:.1f} s")
            print(executor.stats(), f"workers peak at {peak_megabytes(client)} MB")
            executor.close()
