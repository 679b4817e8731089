"""Kills `octavo ingest` at random and fills its disk, while the corpus changes between the runs.

The folder must then equal that of one unbroken run. A reader watches it all the while.

python -m benchmarks.ingest_soak build/bin/octavo
"""

import argparse
import json
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import octavo

from benchmarks.ingest_kit import History, assert_same_folder, write_model

DISK_MB = 64


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def check_whole_documents(out: Path) -> None:
    """Each source has the chunks of one version of its file, in order and once."""
    ids = defaultdict(list)
    for chunks, vectors in octavo.load(out):
        assert len(chunks) == len(vectors)
        for chunk in chunks:
            ids[chunk["source"]].append(chunk["id"])
    for found in ids.values():
        stem = found[0].partition("-")[0]
        assert found == [f"{stem}-{number}" for number in range(len(found))]


class Soak:
    def __init__(self, program: list[str], scratch: Path, seed: int, documents: int) -> None:
        self.random = random.Random(seed)
        self.history = History(scratch / "pdfs", seed, documents)
        self.scratch = scratch
        self.disk = scratch / "disk"
        self.disk.mkdir()
        self.out = self.disk / "out"
        model = write_model(scratch / "model")
        self.command = [*program, "ingest", self.history.root, "--model", model, "--keep", "json"]
        self.run_s = 0.3  # Grows and shrinks, so that most runs are killed and some finish.

    def start(self, out: Path, *options: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*self.command, "-o", out, *options],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def change_and_start(self) -> subprocess.Popen[str]:
        for _ in range(self.random.choice([0, 1, 4, 12])):
            self.history.change()
        return self.start(self.out, *self.random.choice([[], ["--prune"]]))

    def kill(self) -> bool:
        """Whether the kill met a run that had not ended."""
        with self.change_and_start() as process:
            time.sleep(self.random.uniform(0, self.run_s))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            errors = process.communicate()[1]
        assert process.returncode in (0, -signal.SIGKILL), errors
        self.run_s *= 1.07 if process.returncode else 0.85
        return process.returncode != 0

    def fill(self) -> bool:
        """Whether the run met the full disk."""
        status = os.statvfs(self.disk)
        free_bytes = int(2 ** self.random.uniform(10, 20))
        ballast = self.disk / "ballast"
        ballast.write_bytes(bytes(max(0, status.f_bavail * status.f_frsize - free_bytes)))
        with self.change_and_start() as process:
            errors = process.communicate()[1]
        ballast.unlink()
        assert process.returncode == 0 or (process.returncode == 1 and "No space" in errors), errors
        return process.returncode != 0

    def watch(self, done: threading.Event) -> int:
        reads = 0
        while not done.wait(0.05):
            if (self.out / "manifest.json").exists():
                check_whole_documents(self.out)
                hits = [hit["id"] for hit in octavo.search(self.out, "report", k=50)]
                assert len(hits) == len(set(hits))
                reads += 1
        return reads

    def finish(self) -> int:
        for out in (self.out, self.scratch / "fresh"):
            with self.start(out, "--prune") as process:
                errors = process.communicate()[1]
            assert process.returncode == 0, errors
        return assert_same_folder(self.out, self.scratch / "fresh")

    def run(self, kills: int, fills: int) -> str:
        stops = [self.kill] * kills + [self.fill] * fills
        self.random.shuffle(stops)
        done = threading.Event()
        with small_disk(self.disk) if fills else nullcontext(), ThreadPoolExecutor() as pool:
            reader = pool.submit(self.watch, done)
            try:
                for stop in stops:
                    while not stop():
                        pass
                chunks = self.finish()
            finally:
                done.set()
            parts = json.loads((self.out / "manifest.json").read_text())["parts"]
            return (
                f"{kills} kills, {fills} full disks and {reader.result()} reads: the {chunks} "
                f"chunks of an unbroken run over {len(self.history.files())} files, "
                f"in {len(parts)} parts"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/bin/octavo")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--fills", type=int, default=30, help="any but 0 mounts a tmpfs, as root")
    parser.add_argument("--documents", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        soak = Soak([asked.program], Path(scratch), asked.seed, asked.documents)
        print(soak.run(asked.kills, asked.fills))


if __name__ == "__main__":
    main()
