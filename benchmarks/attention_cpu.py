"""Times Octavo's attention on the CPU beside PyTorch's fused attention, in one run.

    python benchmarks/attention_cpu.py [--threads N] [--peak PROGRAM] [forward] [backward] [decode]

The two take turns, and each one's best time counts. Rates count only the scores that a query sees.
Decoding is set beside a plain read of the same cache. The exit status is 1 when a target is missed.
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
from cpu_peak import Peak, add_peak_option
from octavo.attention import (
    flash_attn_func,
    flash_attn_varlen_qkvpacked_func,
    flash_attn_with_kvcache,
)
from octavo.attention.bert_padding import pad_input
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as sdpa

ROUNDS = 7
BATCHES = [  # batch, tokens, heads, dim, causal
    (32, 128, 12, 32, False),
    (16, 256, 12, 32, False),
    (8, 512, 12, 64, False),
    (1, 2048, 16, 64, True),
    (1, 4096, 8, 128, True),
    (1, 2048, 8, 128, False),
]
CACHES = [  # batch, tokens, heads, key heads, dim, dtype, page size
    (1, 32768, 32, 8, 128, torch.float32, None),
    (1, 32768, 32, 8, 128, torch.float32, 16),
    (1, 65536, 32, 8, 128, torch.bfloat16, None),
    (8, 4096, 16, 16, 64, torch.float32, None),
    (1, 524288, 8, 1, 128, torch.float16, None),
]


@dataclass
class Case:
    name: str
    operations: float
    ours: Callable[[], object]
    peer: Callable[[], object]  # Gives the same layout as `ours`.
    dtype: torch.dtype = torch.float32


def fused(q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    """PyTorch's attention in flash-attn's layout."""
    q, k, v = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
    return sdpa(q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1]).transpose(1, 2)


def batch_case(
    batch: int, tokens: int, heads: int, dim: int, causal: bool, dtype: torch.dtype = torch.float32
) -> Case:
    q, k, v = torch.randn(3, batch, tokens, heads, dim, dtype=dtype)
    kind = str(dtype).removeprefix("torch.")
    return Case(
        f"{kind} {batch} x {tokens}, {heads} heads of {dim}{', causal' * causal}",
        4 * batch * heads * dim * tokens**2 / (2 if causal else 1),
        lambda: flash_attn_func(q, k, v, causal=causal),
        lambda: fused(q, k, v, causal),
        dtype,
    )


def backward_case(batch: int, tokens: int, heads: int, dim: int, causal: bool) -> Case:
    """The backward pass alone, whose five products are 2.5 times the forward pass's two."""
    inputs = [torch.randn(batch, tokens, heads, dim, requires_grad=True) for _ in "qkv"]
    ours, peer = flash_attn_func(*inputs, causal=causal), fused(*inputs, causal=causal)
    gradient = torch.randn_like(ours)
    return Case(
        f"float32 {batch} x {tokens}, {heads} heads of {dim}{', causal' * causal}",
        10 * batch * heads * dim * tokens**2 / (2 if causal else 1),
        lambda: torch.autograd.grad(ours, inputs, gradient, retain_graph=True),
        lambda: torch.autograd.grad(peer, inputs, gradient, retain_graph=True),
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
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for step, taken in zip((case.ours, case.peer), times, strict=True):
            time.sleep(0.03)  # OpenMP's threads spin for a while after PyTorch's turn.
            start = time.perf_counter()
            for _ in range(repeats):
                step()
            taken.append((time.perf_counter() - start) / repeats)
    return [min(taken) for taken in times]


def report(case: Case, peak: Peak | None) -> float:
    torch.testing.assert_close(case.ours(), case.peer(), atol=2e-2, rtol=0)
    return report_rates(case, peak)


def report_rates(case: Case, peak: Peak | None = None) -> float:
    ours, peer = best_seconds(case)
    rates = "".join(f"{case.operations / seconds / 1e9:9.1f}" for seconds in (ours, peer))
    share = ""
    if peak:
        peak.measure()
        on_amx = case.dtype == torch.bfloat16 and "bfloat16" in peak.rates
        rate = peak.rates["bfloat16" if on_amx else "float32"]
        share = f"{case.operations / ours / rate:6.0%} of the peak"
    print(f"{case.name:46}{rates}{peer / ours:8.2f}{share}", flush=True)
    return peer / ours


def report_decode(
    batch: int,
    tokens: int,
    heads: int,
    key_heads: int,
    dim: int,
    dtype: torch.dtype,
    page: int | None,
) -> float:
    q = torch.randn(batch, 1, heads, dim, dtype=dtype)
    k, v = torch.randn(2, batch, tokens, key_heads, dim).to(dtype)
    expected = fused(q, k, v)
    table = None
    if page:  # One query does not care in which order the pages come.
        k, v = k.view(-1, page, key_heads, dim), v.view(-1, page, key_heads, dim)
        table = torch.stack(
            [
                row[torch.randperm(len(row))]
                for row in torch.arange(len(k), dtype=torch.int32).view(batch, -1)
            ]
        )
    kind = str(dtype).removeprefix("torch.")
    case = Case(
        f"{kind} {batch} x {tokens}, {heads}/{key_heads} of {dim}{', paged' * bool(page)}",
        k.nbytes + v.nbytes,
        lambda: flash_attn_with_kvcache(q, k, v, cache_seqlens=tokens, block_table=table),
        lambda: (k.view(torch.float32).sum(), v.view(torch.float32).sum()),
    )
    torch.testing.assert_close(case.ours(), expected, atol=1e-3, rtol=0)
    return report_rates(case)


def forward(peak: Peak | None) -> float:
    print(f"{'Forward, GFLOP/s':46}{'Octavo':>9}{'PyTorch':>9}{'ratio':>8}")
    mean = statistics.geometric_mean(report(batch_case(*shape), peak) for shape in BATCHES)
    report(packed_case(), peak)
    report(batch_case(*BATCHES[2], torch.float16), peak)
    for shape in BATCHES[::2]:
        report(batch_case(*shape, torch.bfloat16), peak)
    ours, peer = best_seconds(batch_case(1, 1, 1, 32, False), repeats=1000)
    print(f"A call with one token: {ours * 1e6:.1f} µs, and {peer * 1e6:.1f} µs in PyTorch")
    return mean


def backward(peak: Peak | None) -> float:
    print(f"{'Backward, GFLOP/s':46}{'Octavo':>9}{'PyTorch':>9}{'ratio':>8}")
    return statistics.geometric_mean(report(backward_case(*shape), peak) for shape in BATCHES)


def decode(_: Peak | None) -> float:
    print(f"{'Decode, GB/s':46}{'Octavo':>9}{'a read':>9}{'ratio':>8}")
    ratios = [report_decode(*shape) for shape in CACHES]
    return ratios[0]


SUITES = {
    "forward": (forward, f"geometric mean of the first {len(BATCHES)} ratios", 1.3),
    "backward": (backward, "geometric mean", 1.2),
    "decode": (decode, "first ratio", 0.7),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("suites", nargs="*", choices=[*SUITES, "all"], default="all")
    add_peak_option(parser)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    peak = arguments.peak and Peak(arguments.peak, arguments.threads)
    missed = False
    for name in SUITES if "all" in arguments.suites else arguments.suites:
        suite, measure, target = SUITES[name]
        ratio = suite(peak)
        print(f"The {measure} is {ratio:.2f}; the target is {target}\n")
        missed |= ratio < target
    if peak:
        print(peak)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
