"""Times `octavo ingest` beside the pipelines that people build from other libraries.

Each is a whole command that reads the same PDFs without OCR and writes chunks and their vectors.
A peer parses on every core, and packs its Markdown into chunks that fill the model's length with
no overlap and no repeated headings. Contenders take turns, and the best of the rounds counts.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ingest import Measured, distinct_copies, measure

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], Vectors]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_EXPORT = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
MAX_TOKENS = 256
SEPARATORS = ("\n\n", "\n", ". ", " ", "")
CORES = len(os.sched_getaffinity(0))


def with_pymupdf4llm(path: Path) -> str:
    import pymupdf4llm

    return str(pymupdf4llm.to_markdown(path, header=False, footer=False, use_ocr=False))


def with_liteparse(path: Path) -> str:
    from liteparse import LiteParse

    return str(LiteParse(output_format="markdown", ocr_enabled=False, quiet=True).parse(path).text)


def cached(model: str, file: str) -> str:
    """Asks the hub only for what is missing, as Octavo does."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    return str(try_to_load_from_cache(model, file) or hf_hub_download(model, file))


def load_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(cached(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def load_sentence_transformers(batch: int) -> Embed:
    from sentence_transformers import SentenceTransformer

    folder = Path(cached(MODEL, "modules.json")).parent
    model = SentenceTransformer(str(folder), device="cpu")
    return lambda texts: model.encode(texts, batch_size=batch)


def load_openvino(batch: int) -> Embed:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": CORES, "ENABLE_HYPER_THREADING": True}
    return pooling(openvino.compile_model(cached(*ONNX_EXPORT), "CPU", settings), batch)


def load_onnx_runtime(batch: int) -> Embed:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(cached(*ONNX_EXPORT), options)
    return pooling(partial(session.run, None), batch)


def pooling(graph: Callable[[Any], Any], batch: int) -> Embed:
    tokenizer = load_tokenizer()

    def embed(texts: list[str]) -> Vectors:
        rows = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
        order = np.argsort([len(row) for row in rows])
        sums = []
        for start in range(0, len(order), batch):
            some = [rows[index] for index in order[start : start + batch]]
            ids = np.array([row + [0] * (len(some[-1]) - len(row)) for row in some])
            mask = np.sign(ids)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            sums.append((mask[:, None].astype(np.float32) @ graph(inputs)[0])[:, 0])
        vectors: Vectors = np.concatenate(sums)[np.argsort(order)]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    return embed


PEERS = {
    "onnxruntime": ("liteparse and ONNX Runtime", with_liteparse, load_onnx_runtime),
    "openvino": ("liteparse and OpenVINO", with_liteparse, load_openvino),
    "pymupdf4llm": (
        "pymupdf4llm and sentence-transformers",
        with_pymupdf4llm,
        load_sentence_transformers,
    ),
}


def pieces(text: str, tokenizer: Tokenizer, level: int = 0) -> Iterator[tuple[str, int]]:
    """With their tokens. The text is cut at the coarsest separator that makes them fit."""
    separator = SEPARATORS[level]
    for part in text.split(separator) if separator else text:
        tokens = len(tokenizer.encode(part + separator, add_special_tokens=False))
        if tokens <= MAX_TOKENS - 2:
            yield part + separator, tokens
        else:
            yield from pieces(part, tokenizer, level + 1)


def chunks_of(text: str, tokenizer: Tokenizer) -> Iterator[tuple[str, int]]:
    chunk, used = "", 2
    for piece, tokens in pieces(text, tokenizer):
        if used + tokens > MAX_TOKENS:
            yield chunk, used
            chunk, used = "", 2
        chunk, used = chunk + piece, used + tokens
    if used > 2:
        yield chunk, used


def run_peer(name: str, pdfs: Path, out: Path, batch: int) -> None:
    _, parse, load = PEERS[name]
    paths = sorted(pdfs.rglob("*.pdf"), key=lambda path: -path.stat().st_size)
    started = time.perf_counter()
    with ProcessPoolExecutor(CORES) as pool:
        documents = list(pool.map(parse, paths))
    loading = time.perf_counter()
    tokenizer, embed = load_tokenizer(), load(batch)
    started += time.perf_counter() - loading
    records = [
        {"source": str(path), "text": text, "tokens": tokens}
        for path, document in zip(paths, documents, strict=True)
        for text, tokens in chunks_of(document, tokenizer)
    ]
    out.mkdir()
    np.save(out / "vectors.npy", embed([record["text"] for record in records]))
    (out / "chunks.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    tokens = sum(record["tokens"] for record in records)
    print(f"{tokens} tokens in {1000 * (time.perf_counter() - started):.0f} ms once loaded")


def compare(args: argparse.Namespace, scratch: Path) -> None:
    pdfs = str(distinct_copies(args.folder, args.copies, scratch / "pdfs"))
    commands = {"Octavo": [args.program, "ingest", pdfs, "--ocr", "never", "--device", "cpu", "-o"]}
    for name in args.peers:
        options = ["--batch", str(args.batch), "--peers", name, "--run-into"]
        commands[PEERS[name][0]] = [sys.executable, __file__, args.program, pdfs, *options]
    runs: dict[str, list[Measured]] = {name: [] for name in commands}
    for number in range(args.rounds):
        for name, command in commands.items():
            runs[name].append(measure([*command, str(scratch / f"{name} {number}")]))

    best = {name: min(each, key=lambda run: run.seconds) for name, each in runs.items()}
    ours = best["Octavo"]
    pages = ours.count("page")
    print(f"{pages} pages on {CORES} cores")
    print(
        "| | Seconds | Pages/s | Tokens/s | Peak MB | Octavo's lead | Without the peer's loading |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, run in best.items():
        once_loaded = run.seconds if run is ours else run.count("ms") / 1000
        print(
            f"| {name} | {run.seconds:.1f} | {pages / run.seconds:.1f}"
            f" | {run.count('token') / run.seconds:,.0f} | {run.peak_bytes / 1e6:,.0f}"
            f" | {run.seconds / ours.seconds:.2f}× | {once_loaded / ours.seconds:.2f}× |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/bin/octavo")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="of each PDF")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--batch", type=int, default=4, help="chunks that a peer embeds at once")
    parser.add_argument("--run-into", type=Path, help="only run the first peer, into this folder")
    args = parser.parse_args()
    if args.run_into:
        run_peer(args.peers[0], args.folder, args.run_into, args.batch)
        return
    with tempfile.TemporaryDirectory() as scratch:
        compare(args, Path(scratch))


if __name__ == "__main__":
    main()
