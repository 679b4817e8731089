"""Stops a run over a changed corpus at each of its writer's file system calls in turn, with strace.

Random kills seldom fall between two steps of a commit. After each stop, readers must find whole
documents, and the next run must leave the folder of an unbroken one.

python -m benchmarks.ingest_faults build/bin/octavo
"""

import argparse
import itertools
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.ingest_kit import assert_same_folder, one_page, write_model
from benchmarks.ingest_soak import check_whole_documents

WRITES = ["write", "fsync", "fdatasync", "mkdir", "rename"]
FAULTS = {"signal=KILL": [*WRITES, "unlink", "rmdir"], "error=ENOSPC": WRITES}


def change(pdfs: Path) -> None:
    """An edit, a deletion, a copy, a swap, two equal new files, and a renamed folder."""
    (pdfs / "0/0.pdf").write_bytes(one_page(10))
    (pdfs / "0/1.pdf").unlink()
    shutil.copy(pdfs / "0/2.pdf", pdfs / "copy.pdf")
    for old, new in [("1/0.pdf", "aside"), ("1/1.pdf", "1/0.pdf"), ("aside", "1/1.pdf")]:
        (pdfs / old).rename(pdfs / new)
    for name in ("new.pdf", "twin.pdf"):
        (pdfs / name).write_bytes(one_page(11))
    (pdfs / "2").rename(pdfs / "moved")


def run(program: str, scratch: Path) -> None:
    pdfs, before, fresh, out, log = (scratch / n for n in ("pdfs", "before", "fresh", "out", "log"))
    model = write_model(scratch / "model")
    command = [program, "ingest", pdfs, "--model", model, "--keep", "json", "--prune", "-o"]

    def ingest(folder: Path) -> None:
        subprocess.run([*command, folder], check=True, stdout=subprocess.DEVNULL)

    def stops(call: str, fault: str, number: int) -> bool:
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(before, out)
        strace = ["strace", "-o", log, f"--trace={call}", f"--inject={call}:{fault}:when={number}"]
        done = subprocess.run([*strace, *command, out], capture_output=True, text=True)
        assert done.returncode <= 0 or "No space" in done.stderr, done.stderr
        return done.returncode < 0 or "INJECTED" in log.read_text()

    for part in range(3):  # With a fourth part, they are merged.
        (pdfs / str(part)).mkdir(parents=True)
        for number in range(3):
            (pdfs / f"{part}/{number}.pdf").write_bytes(one_page(3 * part + number))
        ingest(before)
    change(pdfs)
    ingest(fresh)
    for fault, calls in FAULTS.items():
        count = 0
        for call in calls:
            for number in itertools.count(1):
                if not stops(call, fault, number):
                    break
                check_whole_documents(out)
                ingest(out)
                assert_same_folder(out, fresh)
                count += 1
        print(f"{fault}: the folder of an unbroken run after each of {count} stops", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/bin/octavo")
    with tempfile.TemporaryDirectory() as scratch:
        run(parser.parse_args().program, Path(scratch))


if __name__ == "__main__":
    main()
