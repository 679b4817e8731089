"""Times `octavo ingest` as a whole command, and samples the memory of all its processes.

python benchmarks/ingest.py build/bin/octavo FOLDER [ingest's options]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLE_PERIOD_S = 0.05


def resident_bytes(pid: int) -> int:
    """Of the process and its descendants. Pages that they share count once for each."""
    process = Path(f"/proc/{pid}")
    try:
        pages = int((process / "statm").read_text().split()[1])
        lists = [path.read_text() for path in process.glob("task/*/children")]
    except OSError:  # It has just ended.
        return 0
    return 4096 * pages + sum(resident_bytes(int(child)) for child in " ".join(lists).split())


def measure(command: list[str]) -> tuple[float, int]:
    """The command's seconds and its peak memory."""
    start = time.perf_counter()
    peak_bytes = 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, resident_bytes(process.pid))
            time.sleep(SAMPLE_PERIOD_S)
    return time.perf_counter() - start, peak_bytes


def main() -> None:
    program, *arguments = sys.argv[1:]
    with tempfile.TemporaryDirectory() as out:
        command = [program, "ingest", *arguments, "-o", out]
        seconds, peak_bytes = measure(command)
        totals = json.loads(Path(out, "manifest.json").read_text())["totals"]
        again_seconds, _ = measure(command)
    print(f"{totals['pages']} pages, {totals['ocr_pages']} of them by OCR, in {seconds:.1f} s")
    print(f"{totals['pages'] / seconds:.1f} pages/s; peak memory {peak_bytes / 1e6:.0f} MB")
    print(f"run again: {again_seconds:.2f} s")


if __name__ == "__main__":
    main()
