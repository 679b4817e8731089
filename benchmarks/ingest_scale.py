"""Ingests many one-page documents with a tiny model, and then changes the corpus.

Time is linear if each tenth of the first run takes the same processor time.

python -m benchmarks.ingest_scale build/bin/octavo --documents 100000
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.ingest_kit import one_page, write_model

SAMPLE_PERIOD_S = 0.1


def usage(pid: int) -> tuple[float, int]:
    """Processor seconds and resident bytes, of the process and its descendants."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # It has just ended.
        return 0, 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * 4096
    all_of_them = [own, *(usage(int(child)) for child in " ".join(lists).split())]
    return sum(seconds for seconds, _ in all_of_them), sum(size for _, size in all_of_them)


def measure(name: str, command: list[str | Path], sample: Callable[[float], None] | None) -> None:
    start = time.perf_counter()
    seconds, peak_bytes = 0.0, 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        ended = None
        while not ended:  # It is not reaped yet, so its last seconds can still be read.
            time.sleep(SAMPLE_PERIOD_S)
            ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            so_far, resident_bytes = usage(process.pid)
            seconds, peak_bytes = max(seconds, so_far), max(peak_bytes, resident_bytes)
            if sample:
                sample(seconds)
        summary = process.communicate()[0].strip()
    assert process.returncode == 0
    print(
        f"{name}: {seconds:.1f} processor s, {time.perf_counter() - start:.1f} s, "
        f"{peak_bytes / 1e6:.0f} MB\n    {summary}",
        flush=True,
    )


def megabytes(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:.1f} MB"


def run(program: str, scratch: Path, documents: int) -> None:
    pdfs, out = scratch / "pdfs", scratch / "out"
    paths = [pdfs / f"box-{number // 500}" / f"report-{number}.pdf" for number in range(documents)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(one_page(number))
    command = [program, "ingest", pdfs, "-o", out]
    marks = [(0, 0.0)]  # Documents done and processor seconds, at about each tenth.

    def manifest() -> dict:
        return json.loads((out / "manifest.json").read_text())

    def mark(seconds: float) -> None:
        done = manifest()["totals"]["documents"] if (out / "manifest.json").exists() else 0
        if 10 * done // documents > 10 * marks[-1][0] // documents:
            marks.append((done, seconds))

    measure("first run", [*command, "--model", write_model(scratch / "model")], mark)
    rates = [1e3 * (b[1] - a[1]) / (b[0] - a[0]) for a, b in itertools.pairwise(marks)]
    print("    processor ms a document, by tenths:", *(f"{rate:.2f}" for rate in rates))
    measure("nothing new", command, None)

    chosen = random.Random(0).sample(paths, 3 * (documents // 100))
    for number, path in enumerate(chosen[0::3]):
        path.write_bytes(one_page(documents + number))
    for path in chosen[1::3]:
        path.rename(path.with_stem(f"{path.stem}-final"))
    for path in chosen[2::3]:
        path.unlink()
    measure("1% each changed, renamed and deleted", [*command, "--prune"], None)
    for box in list(pdfs.iterdir()):
        box.rename(box.with_name(f"old-{box.name}"))
    measure("every file renamed", command, None)
    measure("nothing new", command, None)
    sizes = (
        f"{name} {megabytes(out / name)}" for name in ("chunks", "vectors", "commits", "queue")
    )
    print(f"{len(manifest()['parts'])} parts;", ", ".join(sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/bin/octavo")
    parser.add_argument("--documents", type=int, default=10_000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(asked.program, Path(scratch), asked.documents)


if __name__ == "__main__":
    main()
