"""Times octavo.Encoder beside its peers, tokenizing included.

PASSAGES is JSON Lines with a "text" field, such as a chunks file of `octavo ingest`. On the CPU
both precisions meet sentence-transformers, and for the default model ONNX Runtime and OpenVINO.
On a GPU the peer is sentence-transformers in fp16. Peers sort by length and run at several batch
sizes, since a large batch is partly padding. Contenders take turns, and the best of the rounds
counts. Cosines are to sentence-transformers in fp32.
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
from cpu_peak import Peak, add_peak_option
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], Vectors]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_EXPORT = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
CPU_BATCHES = (1, 4, 8, 32)
GPU_BATCHES = (128, 256, 512, 1024)


def through_graph(model: SentenceTransformer, graph: Callable[[Any], Any], batch: int) -> Embed:
    def embed(texts: list[str]) -> Vectors:
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        sums = []
        for start in range(0, len(order), batch):
            inputs = model.tokenizer(
                [texts[row] for row in order[start : start + batch]],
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


def graph_peers(model: SentenceTransformer) -> dict[str, Embed]:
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
    graphs = {
        "ONNX Runtime": partial(session.run, None),
        "OpenVINO, fp32": openvino.compile_model(path, "CPU", exact),
    }
    default = openvino.compile_model(path, "CPU", settings)
    if default.get_property("INFERENCE_PRECISION_HINT") != openvino.Type.f32:
        graphs["OpenVINO, its default"] = default
    return {
        f"{name}, batches of {size}": through_graph(model, graph, size)
        for name, graph in graphs.items()
        for size in CPU_BATCHES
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


def seconds_at_peak(config: Any, lengths: list[int], peak: Peak, precision: str) -> float:
    """What the multiplications alone would take. Attention's are in float32."""
    width, layers = config.hidden_size, config.num_hidden_layers
    inner = getattr(config, "intermediate_size", None) or config.hidden_dim
    products = 2 * layers * (4 * width + 2 * inner) * width * sum(lengths)
    attention = 4 * layers * width * sum(length**2 for length in lengths)
    if precision == "int8":
        rate = peak.rates["int8"]
    else:  # AMX makes three products of each.
        rate = peak.rates.get("int16") or peak.rates["bfloat16"] / 3
    return float(products / rate + attention / peak.rates["float32"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passages", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--model", default=MODEL, help="a name or a folder")
    parser.add_argument("--repeat", type=int, default=1, help="copies of the passages to embed")
    parser.add_argument("--rounds", type=int, default=3)
    add_peak_option(parser)
    args = parser.parse_args()
    with args.passages.open(encoding="utf-8") as lines:
        passages = [json.loads(line)["text"] for line in lines]

    model = SentenceTransformer(args.model, device=args.device).float()
    reference = np.tile(unit(model.encode(passages)), (args.repeat, 1))
    started = time.perf_counter()
    encoder = octavo.Encoder(args.model, device=args.device)
    load_ms = 1000 * (time.perf_counter() - started)
    texts = passages * args.repeat
    lengths = [min(encoder.count_tokens(text), encoder.max_tokens) for text in texts]
    tokens = sum(lengths)
    print(f"{len(texts):,} passages, {tokens:,} tokens; Octavo loads in {load_ms:.0f} ms")

    contenders: dict[str, Embed] = {"Octavo": encoder.encode}
    if args.device == "cuda":
        contenders |= gpu_peers(model)
    else:
        contenders["Octavo, int8"] = octavo.Encoder(
            args.model, device="cpu", precision="int8"
        ).encode
        for size in CPU_BATCHES:
            name = f"sentence-transformers, batches of {size}"
            contenders[name] = partial(model.encode, batch_size=size)
        if args.model == MODEL:
            contenders |= graph_peers(model)
    peak = args.peak and Peak(args.peak, len(os.sched_getaffinity(0)))
    seconds = dict.fromkeys(contenders, float("inf"))
    cosines = {}
    for _ in range(args.rounds):
        for name, embed in contenders.items():
            time.sleep(0.05)  # A peer's threads spin for a while after its turn.
            started = time.perf_counter()
            vectors = embed(texts)
            seconds[name] = min(seconds[name], time.perf_counter() - started)
            cosines[name] = (unit(vectors) * reference).sum(axis=1, dtype=np.float64)
        if peak:
            peak.measure()

    print("| | Tokens/s | Octavo's lead | Mean cosine | Worst |\n|---|--:|--:|--:|--:|")
    for name, taken in seconds.items():
        lead = taken / seconds["Octavo"]
        accuracy = f"{cosines[name].mean():.7f} | {cosines[name].min():.7f}"
        print(f"| {name} | {tokens / taken:,.0f} | {lead:.2f}× | {accuracy} |")
    if peak and args.device == "cpu":
        print(peak)
        for name, precision in [("Octavo", "float"), ("Octavo, int8", "int8")]:
            least = seconds_at_peak(model[0].auto_model.config, lengths, peak, precision)
            print(f"{name}: {least / seconds[name]:.0%} of the peak")


if __name__ == "__main__":
    main()
