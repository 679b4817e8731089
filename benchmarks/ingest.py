"""Times `octavo ingest` as a whole command, and samples the memory of all its processes.

Options that it does not know go to ingest.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SAMPLE_PERIOD_S = 0.05


@dataclass
class Measured:
    seconds: float
    peak_bytes: int
    output: str

    def count(self, unit: str) -> int:
        """The last figure of this unit that the command printed."""
        figures = re.findall(rf"([\d,]+) {unit}s?\b(?!/)", self.output)
        if not figures:
            raise SystemExit(f"the command gave no {unit}s:\n{self.output}")
        return int(figures[-1].replace(",", ""))


def resident_bytes(pid: int) -> int:
    """Of the process and its descendants. Pages that they share count once for each."""
    process = Path(f"/proc/{pid}")
    try:
        pages = int((process / "statm").read_text().split()[1])
        lists = [path.read_text() for path in process.glob("task/*/children")]
    except OSError:  # It has just ended.
        return 0
    return 4096 * pages + sum(resident_bytes(int(child)) for child in " ".join(lists).split())


def measure(command: list[str]) -> Measured:
    peak_bytes = 0
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=output) as process:
            while process.poll() is None:
                peak_bytes = max(peak_bytes, resident_bytes(process.pid))
                time.sleep(SAMPLE_PERIOD_S)
        seconds = time.perf_counter() - start
        output.seek(0)
        return Measured(seconds, peak_bytes, output.read())


def distinct_copies(folder: Path, copies: int, target: Path) -> Path:
    """Each ends in a comment of its own, because ingest embeds equal files only once."""
    for path in folder.rglob("*.pdf"):
        for copy in range(copies):
            made = target / str(copy) / path.relative_to(folder)
            made.parent.mkdir(parents=True, exist_ok=True)
            made.write_bytes(path.read_bytes() + f"\n% copy {copy}\n".encode())
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="such as build/bin/octavo")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="of each PDF")
    parser.add_argument("--trace", help="where to write a trace of the first run")
    args, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        pdfs = distinct_copies(args.folder, args.copies, Path(scratch, "pdfs"))
        out = Path(scratch, "out")
        command = [args.program, "ingest", str(pdfs), *options, "-o", str(out)]
        first = measure([*command, "--trace", args.trace] if args.trace else command)
        print(first.output, end="")
        totals = json.loads((out / "manifest.json").read_text())["totals"]
        again = measure(command)
    pages, tokens = totals["pages"], first.count("token")
    print(f"{pages:,} pages, {totals['ocr_pages']} of them by OCR, in {first.seconds:.2f} s")
    print(f"{pages / first.seconds:,.1f} pages/s, {tokens / first.seconds:,.0f} tokens/s")
    print(f"peak memory {first.peak_bytes / 1e6:.0f} MB; run again: {again.seconds:.2f} s")


if __name__ == "__main__":
    main()
