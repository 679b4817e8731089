"""`octavo serve` under load, with OCR off. The clients run on the same machine.

python benchmarks/serve.py MEASURE build/bin/octavo FOLDER

throughput  pages a second for 32 clients, beside `octavo parse` on the same files
fairness    a one-page request's time, alone and beside 600-page ones
tracing     processor time with each kind of tracing, beside none
soak        bad files, vanishing clients and killed workers: the answers, and the memory
"""

import argparse
import contextlib
import http.client
import io
import itertools
import json
import os
import random
import re
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pypdfium2

CLIENTS = 32
FORM_TYPE = "multipart/form-data; boundary=edge0f5c"
HEAD = f"POST /parse HTTP/1.1\r\nContent-Type: {FORM_TYPE}\r\nContent-Length: %d\r\n\r\n".encode()
FORM = (
    b'--edge0f5c\r\nContent-Disposition: form-data; name="file"; filename="a.pdf"\r\n\r\n'
    b"%s\r\n--edge0f5c--\r\n"
)


class Server:
    def __init__(self, process: psutil.Process, port: int) -> None:
        self.process, self.port = process, port

    def send(
        self, pdf: bytes, accept: str = "application/json", route: str = "/parse"
    ) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        headers = {"Content-Type": FORM_TYPE, "Accept": accept}
        connection.request("POST", route, FORM % pdf, headers)
        return connection

    def ask(
        self, pdf: bytes, accept: str = "application/json", route: str = "/parse"
    ) -> tuple[int, bytes]:
        with contextlib.closing(self.send(pdf, accept, route)) as connection:
            response = connection.getresponse()
            return response.status, response.read()

    def seconds_for(self, requests: list[bytes]) -> float:
        """The clients keep their connections, and do little, since they share the processors."""
        unsent = iter(requests)

        def client(_: int) -> None:
            with socket.create_connection(("127.0.0.1", self.port)) as connection:
                answers = connection.makefile("rb")
                for request in unsent:
                    connection.sendall(request)
                    head = b"".join(itertools.takewhile(bytes.strip, answers))
                    assert head.startswith(b"HTTP/1.1 200"), head
                    answers.read(int(head.partition(b"Content-Length:")[2].split()[0]))

        clients = min(CLIENTS, len(requests))
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(client, range(clients)))
        return time.perf_counter() - start

    def processor_seconds(self) -> float:
        return sum(sum(p.cpu_times()[:4]) for p in [self.process, *self.process.children()])


@contextlib.contextmanager
def serving(program: str, *arguments: str, **variables: str) -> Iterator[Server]:
    with tempfile.NamedTemporaryFile() as log:
        command = [program, "serve", "--port", "0", "--ocr", "never", *arguments]
        with subprocess.Popen(command, stderr=log, env=os.environ | variables) as process:
            try:
                while not (found := re.search(r"listening.*:(\d+)", Path(log.name).read_text())):
                    assert process.poll() is None, Path(log.name).read_text()
                    time.sleep(0.05)
                yield Server(psutil.Process(process.pid), int(found[1]))
            finally:
                process.terminate()
        assert process.returncode == 0


def request_for(pdf: bytes) -> bytes:
    form = FORM % pdf
    return HEAD % len(form) + form


def page_count(pdf: bytes) -> int:
    return len(pypdfium2.PdfDocument(pdf))


def with_pages(pdfs: list[bytes], count: int) -> bytes:
    """The files' pages, one after another and repeated, up to `count`."""
    joined, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    for pdf in itertools.cycle(pdfs):
        source = pypdfium2.PdfDocument(pdf)
        joined.import_pages(source, list(range(min(len(source), count - len(joined)))))
        if len(joined) == count:
            joined.save(saved)
            return saved.getvalue()
    raise ValueError("there are no PDFs")


def throughput(asked: argparse.Namespace, pdfs: list[bytes]) -> None:
    requests = list(map(request_for, pdfs)) * asked.copies
    pdfs = pdfs * asked.copies
    pages = sum(map(page_count, pdfs))
    with tempfile.TemporaryDirectory() as scratch, serving(asked.program) as server:
        for number, pdf in enumerate(pdfs):
            Path(scratch, f"{number:05}.pdf").write_bytes(pdf)
        command = [asked.program, "parse", scratch, "-o", f"{scratch}/out"]
        command += ["--ocr", "never", "--format", "json"]
        rounds = []
        for _ in range(asked.rounds):
            start = time.perf_counter()
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
            rounds.append((time.perf_counter() - start, server.seconds_for(requests)))
    command_s, server_s = map(statistics.mean, zip(*rounds, strict=True))
    shares = sorted(command / server for command, server in rounds)
    print(f"{len(pdfs)} files, {pages} pages")
    print(f"command {pages / command_s:.0f} pages/s, server {pages / server_s:.0f} pages/s")
    print(f"{command_s / server_s:.0%}; the rounds gave {shares[0]:.0%} to {shares[-1]:.0%}")


def fairness(asked: argparse.Namespace, pdfs: list[bytes]) -> None:
    short, long = request_for(with_pages(pdfs, 1)), request_for(with_pages(pdfs, 600))
    with serving(asked.program) as server, ThreadPoolExecutor(1) as pool:
        print(f"600 pages alone: {server.seconds_for([long]):.2f} s")
        for others in [0, 1, 8]:
            load = pool.submit(server.seconds_for, [long] * others) if others else None
            times = []
            while not load.done() if load else len(times) < 20:
                time.sleep(0.1)
                times.append(1000 * server.seconds_for([short]))
            print(
                f"one page beside {others} of 600 pages: median {statistics.median(times):.0f} ms, "
                f"worst {max(times):.0f} ms of {len(times)}"
            )


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def blank_pdf(pages: int) -> bytes:
    blank, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(pages):
        blank.new_page(612, 792).close()
    blank.save(saved)
    return saved.getvalue()


def microseconds_a_page(servers: dict[str, Server], pdfs: list[bytes]) -> dict[str, float]:
    """Of processor time. The servers work at once, so that noise falls on all alike."""
    before = {name: server.processor_seconds() for name, server in servers.items()}
    with ThreadPoolExecutor(len(servers)) as pool:
        for pdf in pdfs:
            order = random.sample(list(servers.values()), len(servers))
            list(pool.map(Server.ask, order, itertools.repeat(pdf)))
    pages = sum(map(page_count, pdfs))
    return {
        name: 1e6 * (s.processor_seconds() - before[name]) / pages for name, s in servers.items()
    }


def tracing(asked: argparse.Namespace, pdfs: list[bytes]) -> None:
    """A blank page has the spans of a real one, and too little else for noise to hide them."""
    with contextlib.ExitStack() as stack:
        collector = stack.enter_context(HTTPServer(("127.0.0.1", 0), Collector))
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        trace = stack.enter_context(tempfile.NamedTemporaryFile()).name

        def start(*arguments: str, to: socket.socket | None = None) -> Server:
            url = f"http://127.0.0.1:{to.getsockname()[1]}" if to else ""
            return stack.enter_context(
                serving(asked.program, "--jobs", "1", *arguments, OTEL_EXPORTER_OTLP_ENDPOINT=url)
            )

        servers = {
            "none": start(),
            "none, again": start(),
            "--trace": start("--trace", trace),
            "OTLP": start(to=collector.socket),
            "OTLP, silent collector": start(to=silent),
        }
        blank_us = microseconds_a_page(servers, [blank_pdf(500)] * 20 * asked.rounds)
        real_us = microseconds_a_page(servers, pdfs * asked.rounds)
    for name in servers:
        added_us = blank_us[name] - blank_us["none"]
        print(
            f"{name:24}blank page {blank_us[name]:.0f} us, {added_us:+.0f}: "
            f"{added_us / real_us['none']:+.2%} of a real page; real page {real_us[name]:.0f} us"
        )


def mangled(pdf: bytes, chance: random.Random) -> bytes:
    spoilt = bytearray(pdf)
    for _ in range(50):
        spoilt[chance.randrange(len(pdf))] = chance.randrange(256)
    return chance.choice([bytes(spoilt), pdf[: len(pdf) // 2], chance.randbytes(5000)])


def soak(asked: argparse.Namespace, pdfs: list[bytes]) -> None:
    end = time.monotonic() + 60 * asked.minutes

    def one_request(server: Server, chance: random.Random) -> str:
        kind = chance.choices(["good", "bad", "vanishing", "stream", "ingest"], [10, 4, 2, 3, 1])[0]
        pdf = mangled(chance.choice(pdfs), chance) if kind == "bad" else chance.choice(pdfs)
        if kind == "vanishing":
            server.send(pdf).close()
            return kind
        accept = "application/x-ndjson" if kind == "stream" else "application/json"
        status, body = server.ask(pdf, accept, "/ingest" if kind == "ingest" else "/parse")
        return f"{kind} {status} {json.loads(body.splitlines()[-1]).get('code', 'success')}"

    def client(server: Server, seed: int) -> list[str]:
        """A request with no whole answer raises, and so ends the benchmark."""
        chance, outcomes = random.Random(seed), []
        while time.monotonic() < end:
            time.sleep(chance.uniform(0, 2 * asked.pause))
            outcomes.append(one_request(server, chance))
        return outcomes

    with serving(asked.program) as server, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, server, seed) for seed in range(CLIENTS)]
        kills = 0
        while time.monotonic() < end:
            samples = []
            for _ in range(20):
                time.sleep(3)
                with contextlib.suppress(psutil.NoSuchProcess):
                    workers = server.process.children()
                    samples.append([p.memory_info().rss / 1e6 for p in [server.process, *workers]])
                    if workers:
                        random.choice(workers).kill()
                        kills += 1
            print(
                f"server {statistics.median(s[0] for s in samples):.0f} MB, "
                f"workers {statistics.median(sum(s[1:]) for s in samples):.0f} MB, "
                f"{server.process.num_fds()} descriptors, {server.process.num_threads()} threads",
                flush=True,
            )
        outcomes = Counter(outcome for each in clients for outcome in each.result())
    print(f"{outcomes.total()} requests, {kills} workers killed:", dict(sorted(outcomes.items())))


def main() -> None:
    measures = {measure.__name__: measure for measure in [throughput, fairness, tracing, soak]}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--copies", type=int, default=10, help="of each file, for throughput")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pause", type=float, default=0, help="a client's mean, between requests")
    asked = parser.parse_args()
    measures[asked.measure](asked, [p.read_bytes() for p in sorted(asked.folder.rglob("*.pdf"))])


if __name__ == "__main__":
    main()
