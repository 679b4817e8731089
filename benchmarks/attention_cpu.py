"""Times Octavo's attention on the CPU beside PyTorch's fused attention, in one run.

    python benchmarks/attention_cpu.py [--threads N]

The two take turns, and each one's best time counts. Rates count only the scores that a query sees.
The exit status is 1 when the geometric mean over the float32 batches is under 1.1 times PyTorch.
"""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import torch
from octavo.attention import flash_attn_func, flash_attn_varlen_qkvpacked_func
from octavo.attention.bert_padding import pad_input
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as sdpa

ROUNDS = 7
TARGET = 1.1
BATCHES = [  # batch, tokens, heads, dim, causal
    (32, 128, 12, 32, False),
    (16, 256, 12, 32, False),
    (8, 512, 12, 64, False),
    (1, 2048, 16, 64, True),
    (1, 4096, 8, 128, True),
    (1, 2048, 8, 128, False),
]


@dataclass
class Case:
    name: str
    operations: float
    ours: Callable[[], Tensor]
    peer: Callable[[], Tensor]  # Gives the same layout as `ours`.


def batch_case(
    batch: int, tokens: int, heads: int, dim: int, causal: bool, dtype: torch.dtype = torch.float32
) -> Case:
    q, k, v = torch.randn(3, batch, tokens, heads, dim, dtype=dtype)
    heads_first = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
    kind = str(dtype).removeprefix("torch.")
    return Case(
        f"{kind} {batch} x {tokens}, {heads} heads of {dim}{', causal' * causal}",
        4 * batch * heads * dim * tokens**2 / (2 if causal else 1),
        lambda: flash_attn_func(q, k, v, causal=causal),
        lambda: sdpa(*heads_first, is_causal=causal).transpose(1, 2),
    )


def packed_case() -> Case:
    """A batch of MiniLM's. PyTorch gets it padded and masked, as transformers gives it."""
    heads, dim, longest = 12, 32, 256
    lengths = random.Random(0).choices(range(16, longest + 1), k=32)
    qkv = torch.randn(sum(lengths), 3, heads, dim)
    offsets = torch.tensor(list(accumulate(lengths, initial=0)), dtype=torch.int32)
    mask = torch.arange(longest) < torch.tensor(lengths)[:, None]
    padded = pad_input(qkv, mask.flatten().nonzero()[:, 0], len(lengths), longest)
    q, k, v = padded.permute(2, 0, 3, 1, 4)
    return Case(
        f"float32 32 packed to {longest}, {heads} heads of {dim}",
        4 * heads * dim * sum(length**2 for length in lengths),
        lambda: flash_attn_varlen_qkvpacked_func(qkv, offsets, longest),
        lambda: sdpa(q, k, v, mask[:, None, None]).transpose(1, 2)[mask],
    )


def best_seconds(case: Case, repeats: int = 1) -> list[float]:
    torch.testing.assert_close(case.ours(), case.peer(), atol=2e-2, rtol=0)
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for step, taken in zip((case.ours, case.peer), times, strict=True):
            time.sleep(0.03)  # OpenMP's threads spin for a while after PyTorch's turn.
            start = time.perf_counter()
            for _ in range(repeats):
                step()
            taken.append((time.perf_counter() - start) / repeats)
    return [min(taken) for taken in times]


def report(case: Case) -> float:
    ours, peer = best_seconds(case)
    rates = "".join(f"{case.operations / seconds / 1e9:9.0f}" for seconds in (ours, peer))
    print(f"{case.name:46}{rates}{peer / ours:8.2f}", flush=True)
    return peer / ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    torch.set_num_threads(parser.parse_args().threads)
    print(f"{'GFLOP/s':46}{'Octavo':>9}{'PyTorch':>9}{'ratio':>8}")
    mean = statistics.geometric_mean(report(batch_case(*shape)) for shape in BATCHES)
    report(packed_case())
    for dtype in (torch.float16, torch.bfloat16):
        report(batch_case(8, 512, 12, 64, False, dtype))
    ours, peer = best_seconds(batch_case(1, 1, 1, 32, False), repeats=1000)
    print(f"A call with one token: {ours * 1e6:.1f} µs, and {peer * 1e6:.1f} µs in PyTorch")
    print(f"Geometric mean of the first {len(BATCHES)} ratios: {mean:.2f}; the target is {TARGET}")
    return int(mean < TARGET)


if __name__ == "__main__":
    sys.exit(main())
