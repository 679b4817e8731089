"""The parser's speed and memory, with OCR off.

parse_speed.py suites FOLDER...   processor time a page, beside PDFium's bare text and liteparse
parse_speed.py long FILE.pdf      time and memory as the file is repeated up to 6,000 pages
parse_speed.py start FILE.pdf     the whole `octavo parse` command
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import octavo
import pypdfium2

ROUNDS = 3


def children(pid: int) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def processor_seconds(convert: Callable[[Path], str], path: Path) -> float:
    """What one conversion costs this process and its workers."""
    before = worker_seconds()
    started = time.process_time()
    convert(path)
    return time.process_time() - started + worker_seconds() - before


def worker_seconds() -> float:
    clocks = [~pid << 3 | 2 for pid in children(os.getpid())]  # As clock_getcpuclockid makes them.
    return sum(map(time.clock_gettime, clocks))


def bare_text(path: Path) -> str:
    with closing(pypdfium2.PdfDocument(path)) as document:
        return "\n\n".join(page.get_textpage().get_text_range() for page in document)


def parsers() -> dict[str, Callable[[Path], str]]:
    from liteparse import LiteParse

    peer = LiteParse(output_format="markdown", ocr_enabled=False, quiet=True)
    return {
        "octavo": lambda path: octavo.parse(path, ocr="never").to_markdown(),
        "liteparse": lambda path: peer.parse(str(path)).text,
        "pdfium": bare_text,
    }


def compare(folder: Path) -> None:
    paths = sorted(folder.glob("*.pdf"))
    pages = sum(len(pypdfium2.PdfDocument(path)) for path in paths)
    all_parsers = parsers()
    best = dict.fromkeys(all_parsers, 0.0)
    for path in paths:  # The parsers take turns, so that a busy machine slows them alike.
        rounds = [
            {name: processor_seconds(convert, path) for name, convert in all_parsers.items()}
            for _ in range(ROUNDS)
        ]
        for name in best:
            best[name] += 1000 * min(seconds[name] for seconds in rounds) / pages
    ratios = (f"{name} {ms:.2f} ms ({best['octavo'] / ms:.2f})" for name, ms in best.items())
    print(f"{folder.name}, {pages} pages: {', '.join(ratios)}")


def peak_mb(pid: int) -> float:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0


def run_watched(command: list[str | Path]) -> tuple[float, float]:
    """Seconds, and the sum of each process's peak memory."""
    started = time.perf_counter()
    peaks: dict[int, float] = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for pid in [process.pid, *children(process.pid)]:
                peaks[pid] = max(peaks.get(pid, 0), peak_mb(pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, sum(peaks.values())


def scale(program: Path, path: Path) -> None:
    source = pypdfium2.PdfDocument(path)
    with tempfile.NamedTemporaryFile(suffix=".pdf") as file:
        for pages, jobs in [(600, 1), (600, 0), (6000, 0)]:
            long = pypdfium2.PdfDocument.new()
            while len(long) < pages:
                long.import_pages(source, list(range(min(len(source), pages - len(long)))))
            long.save(file.name)
            jobs_flag = ["--jobs", str(jobs)] if jobs else []
            seconds, mb = run_watched([program, "parse", file.name, "--ocr", "never", *jobs_flag])
            print(f"{pages} pages, jobs {jobs or 'all'}: {seconds:.2f} s, {mb:.0f} MB")


def start(program: Path, path: Path) -> None:
    times = []
    for _ in range(31):
        started = time.perf_counter()
        subprocess.run([program, "parse", path], stdout=subprocess.DEVNULL, check=True)
        times.append(1000 * (time.perf_counter() - started))
    print(f"{path.name}: median {statistics.median(times):.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["suites", "long", "start"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=Path("build/bin/octavo"))
    arguments = parser.parse_args()
    for path in arguments.paths:
        if arguments.what == "suites":
            compare(path)
        else:
            {"long": scale, "start": start}[arguments.what](arguments.program, path)


if __name__ == "__main__":
    main()
