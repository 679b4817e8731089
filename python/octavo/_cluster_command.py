"""`python -m octavo ingest --scheduler ADDRESS`."""

import argparse
import signal
import sys

from octavo._errors import Error
from octavo._native import ingest as _native
from octavo._options import option_texts


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="octavo", allow_abbrev=False)
    parser.add_argument("command", choices=["ingest"])
    parser.add_argument("paths", nargs="+", metavar="PATH", help="PDFs, or folders of them")
    parser.add_argument("-o", "--output", required=True, metavar="OUT")
    parser.add_argument("--scheduler", required=True, metavar="ADDRESS")
    parser.add_argument("--model", default="", metavar="NAME")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("-j", "--jobs", type=int, default=0, help="For each worker")
    parser.add_argument("--precision", choices=["float", "int8"])
    parser.add_argument("--chunk-tokens", type=int, metavar="N")
    parser.add_argument("--overlap", type=int, metavar="N")
    parser.add_argument("--keep", default="", choices=["md", "json"])
    parser.add_argument("--prune", action="store_true")
    parser.add_argument("--force-prune", action="store_true")
    parser.add_argument("--trace", metavar="FILE", help="Of this process alone")
    for name, value_name, text in _native.option_specs():
        if value_name:
            parser.add_argument(f"--{name}", dest=name, metavar=value_name, help=text)
        else:
            parser.add_argument(f"--{name}", dest=name, action="store_const", const=True, help=text)
    return parser


def _ingest(asked: argparse.Namespace) -> int:
    try:
        from distributed import Client
    except ImportError as missing:
        raise Error("not_found", str(missing), "pip install 'octavo[dask]'") from missing
    from octavo._cluster import Cluster

    parsing = option_texts({name: vars(asked)[name] for name, _, _ in _native.option_specs()})
    try:
        client = Client(asked.scheduler)
    except (OSError, ValueError) as failure:
        cause = f"cannot reach a scheduler at {asked.scheduler}: {failure}"
        raise Error("network", cause, "give the address that `dask scheduler` prints") from failure
    with client:
        cluster = Cluster(client, asked.device, asked.jobs)
        report = _native.ingest(
            asked.paths,
            asked.output,
            asked.model,
            asked.device,
            asked.jobs,
            parsing,
            chunk_tokens=asked.chunk_tokens,
            overlap=asked.overlap,
            precision=asked.precision,
            keep=asked.keep,
            prune="force" if asked.force_prune else str(asked.prune).lower(),
            cluster=cluster,
            as_command=True,
        )
    return 1 if report["failed"] else 0


def run(arguments: list[str]) -> int:
    asked = _parser().parse_intermixed_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if asked.trace:
            _native.start_trace(asked.trace)
        try:
            return _ingest(asked)
        finally:
            if asked.trace:
                _native.finish_trace()
    except Error as error:
        print(f"octavo: {error}", file=sys.stderr)
        return 2 if error.code == "invalid_argument" else 1
    except KeyboardInterrupt:
        print("octavo: interrupted; the same command carries on", file=sys.stderr)
        return 128 + signal.SIGINT
