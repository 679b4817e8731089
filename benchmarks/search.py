"""Times search over synthetic chunks, beside the memory bandwidth of all cores.

The folder has the settings of a real ingest of the examples, and random vectors. Its files are in
the page cache. A server keeps them mapped, while each `octavo search` maps them anew. The scan's
time is that of its span in the trace. Contenders take turns, and the best of the rounds counts.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from serve import serving

EXAMPLE = Path(__file__).parent.parent / "examples" / "planets-report.pdf"
PART_ROWS = 8192  # As ingest makes them.
QUERY = "Why is Venus hot?"
CORES = len(os.sched_getaffinity(0))


def make_folder(program: str, out: Path, rows: int) -> NDArray[np.float32]:
    """Returns its vectors."""
    subprocess.run([program, "ingest", EXAMPLE, "-o", out], check=True, capture_output=True)
    manifest = json.loads((out / "manifest.json").read_text())
    line = max(next(out.glob("chunks/*.jsonl")).read_bytes().splitlines(keepends=True), key=len)
    vectors = np.random.default_rng(0).random((rows, manifest["settings"]["dimension"]), np.float32)
    vectors -= 0.5
    manifest["parts"] = []
    manifest["totals"]["chunks"] = rows
    for first in range(0, rows, PART_ROWS):
        name, some = f"part-20000101T000000000-{first:08x}", vectors[first : first + PART_ROWS]
        np.save(out / "vectors" / f"{name}.npy", some)
        size = (out / "chunks" / f"{name}.jsonl").write_bytes(line * len(some))
        manifest["parts"].append({"name": name, "rows": len(some), "chunks_bytes": size})
    (out / "manifest.json").write_text(json.dumps(manifest))
    os.sync()
    return vectors


def read_all(vectors: NDArray[np.float32]) -> None:
    """Each core reads two halves at once, which is faster than one run of addresses."""
    halves = vectors.reshape(2, -1)
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(np.dot, np.array_split(halves[0], CORES), np.array_split(halves[1], CORES)))


def ask(port: int) -> None:
    body = json.dumps({"query": QUERY}).encode()
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/search", body) as answer:
        answer.read()


def spans(trace: Path, name: str) -> list[float]:
    events = json.loads(trace.read_text())["traceEvents"]
    return [event["dur"] / 1e6 for event in events if event["name"] == name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/bin/octavo")
    parser.add_argument("--chunks", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    seconds: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        out, served, traced = (Path(scratch, name) for name in ("out", "served", "traced"))
        vectors = make_folder(args.program, out, args.chunks)
        command = [args.program, "search", out, QUERY, "--trace", traced]
        options = ["--index", str(out), "--device", "cpu", "--trace", str(served)]
        with serving(args.program, *options) as server:
            contenders = {
                "Bandwidth: BLAS, a dot product on each core": lambda: read_all(vectors),
                "Bandwidth: BLAS, matrix times vector": lambda: vectors @ vectors[0],
                "Server: the whole request": lambda: ask(server.port),
                "Command: all of it": lambda: subprocess.check_output(command),
            }
            for _ in range(args.rounds):
                for name, run in contenders.items():
                    time.sleep(0.2)  # BLAS's threads spin for a while.
                    started = time.perf_counter()
                    run()
                    seconds[name].append(time.perf_counter() - started)
                seconds["Command: the scan"] += spans(traced, "scan")
                seconds["Command: loading the model"] += spans(traced, "load model")
        seconds["Server: the scan"] = spans(served, "scan")

    print(f"{args.chunks:,} chunks, {vectors.nbytes / 1e9:.2f} GB of vectors, {CORES} cores")
    print("| | Milliseconds | GB/s |\n|---|--:|--:|")
    for name, times in sorted(seconds.items()):
        rate = "" if "loading" in name else f"{vectors.nbytes / 1e9 / min(times):.1f}"
        print(f"| {name} | {1000 * min(times):.0f} | {rate} |")


if __name__ == "__main__":
    main()
