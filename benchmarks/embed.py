"""Times octavo.Encoder beside its peers, tokenizing included.

PASSAGES is JSON Lines with a "text" field, such as a chunks file of `octavo ingest`. On the CPU the
peers are sentence-transformers, ONNX Runtime and OpenVINO, on batches of 32 sorted by length. On a
GPU the peer is sentence-transformers in fp16, at several batch sizes. Contenders take turns, and
the best of the rounds counts. Cosines are to sentence-transformers in fp32.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import octavo
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], Vectors]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_EXPORT = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
CPU_BATCH = 32
GPU_BATCHES = (128, 256, 512, 1024)


def through_graph(model: SentenceTransformer, graph: Callable[[Any], Any]) -> Embed:
    def embed(texts: list[str]) -> Vectors:
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        sums = []
        for start in range(0, len(order), CPU_BATCH):
            inputs = model.tokenizer(
                [texts[row] for row in order[start : start + CPU_BATCH]],
                padding=True,
                truncation=True,
                max_length=model.max_seq_length,
                return_token_type_ids=True,
                return_tensors="np",
            )
            mask = inputs["attention_mask"].astype(np.float32)
            sums.append((mask[:, None] @ graph(dict(inputs))[0])[:, 0])
        return unit(np.concatenate(sums)[np.argsort(order)])

    return embed


def cpu_peers(model: SentenceTransformer) -> dict[str, Embed]:
    import onnxruntime
    import openvino
    from huggingface_hub import hf_hub_download

    path = hf_hub_download(*ONNX_EXPORT)
    threads = len(os.sched_getaffinity(0))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": True}
    exact = settings | {"INFERENCE_PRECISION_HINT": "f32"}
    return {
        "sentence-transformers": partial(model.encode, batch_size=CPU_BATCH),
        "ONNX Runtime": through_graph(model, partial(session.run, None)),
        "OpenVINO, fp32": through_graph(model, openvino.compile_model(path, "CPU", exact)),
        "OpenVINO, its default": through_graph(
            model, openvino.compile_model(path, "CPU", settings)
        ),
    }


def gpu_peers(model: SentenceTransformer) -> dict[str, Embed]:
    model.half()
    return {
        f"sentence-transformers, fp16, batches of {size}": partial(model.encode, batch_size=size)
        for size in GPU_BATCHES
    }


def unit(vectors: Vectors) -> Vectors:
    values = vectors.astype(np.float32)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passages", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--model", default=MODEL, help=f"{MODEL}, or a folder that holds it")
    parser.add_argument("--repeat", type=int, default=1, help="copies of the passages to embed")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with args.passages.open(encoding="utf-8") as lines:
        passages = [json.loads(line)["text"] for line in lines]

    model = SentenceTransformer(args.model, device=args.device).float()
    reference = np.tile(unit(model.encode(passages)), (args.repeat, 1))
    started = time.perf_counter()
    encoder = octavo.Encoder(args.model, device=args.device)
    load_ms = 1000 * (time.perf_counter() - started)
    texts = passages * args.repeat
    tokens = sum(min(encoder.count_tokens(text), encoder.max_tokens) for text in texts)
    print(f"{len(texts):,} passages, {tokens:,} tokens; Octavo loads in {load_ms:.0f} ms")

    peers = cpu_peers(model) if args.device == "cpu" else gpu_peers(model)
    contenders: dict[str, Embed] = {"Octavo": encoder.encode, **peers}
    seconds = dict.fromkeys(contenders, float("inf"))
    cosines = {}
    for _ in range(args.rounds):
        for name, embed in contenders.items():
            started = time.perf_counter()
            vectors = embed(texts)
            seconds[name] = min(seconds[name], time.perf_counter() - started)
            cosines[name] = (unit(vectors) * reference).sum(axis=1, dtype=np.float64).min()

    print("| | Tokens/s | Octavo's lead | Worst cosine |\n|---|--:|--:|--:|")
    for name, taken in seconds.items():
        lead = taken / seconds["Octavo"]
        print(f"| {name} | {tokens / taken:,.0f} | {lead:.2f}× | {cosines[name]:.6f} |")


if __name__ == "__main__":
    main()
