"""Times the backward pass of Octavo's attention on a GPU, beside the kernels in PyTorch.

    python benchmarks/attention_backward.py [SECTION...] [--json FILE]

The sections backward, dims, grouped, features, packed and memory are for a Hopper GPU. The sections
ampere and turing force that back end. The exit status is 1 when one of them misses its target.
"""

import random
import statistics
import sys
from collections.abc import Callable
from functools import partial
from itertools import accumulate, product

import torch
from attention_gpu import (
    HIDDEN,
    OLDER_PEERS,
    TOKENS,
    Section,
    at_least_level,
    case_name,
    cudnn,
    race,
    randn,
    relative_error,
    run_sections,
)
from octavo.attention import flash_attn_func, flash_attn_varlen_func, use_backend
from torch import Tensor

Attend = Callable[..., Tensor]
Gradients = Callable[[], tuple[Tensor, ...]]
CASES = [*product((64, 128, 256), (False, True), (1024, 4096, 16384))]
deterministic = partial(flash_attn_func, deterministic=True)


def differentiated(attend: Attend, *tensors: Tensor, **options: object) -> Gradients:
    """Runs the forward pass. Equal shapes get the same gradient of the output."""
    leaves = [x.detach().requires_grad_() for x in tensors]
    out = attend(*leaves, **options)
    torch.manual_seed(1)
    return partial(torch.autograd.grad, out, leaves, torch.randn_like(out.contiguous()), True)


def rates(operations: float, **steps: Gradients) -> dict[str, float]:
    times = race(**{name: lambda step=step: step()[0] for name, step in steps.items()})
    return {name: operations / ms / 1e9 for name, ms in times.items()}


def count_operations(q: Tensor, v: Tensor, causal: bool) -> float:
    """Of the five products, however many a kernel computes."""
    batch, tokens, heads, dim = q.shape
    return 2 * batch * heads * tokens**2 * (3 * dim + 2 * v.shape[-1]) / (2 if causal else 1)


def against(peer: Attend, name: str, *tensors: Tensor, causal: bool) -> dict[str, float]:
    q, _, v = tensors
    functions = {"Octavo": flash_attn_func, "deterministic": deterministic, name: peer}
    steps = {key: differentiated(f, *tensors, causal=causal) for key, f in functions.items()}
    for ours, theirs in zip(steps["Octavo"](), steps[name](), strict=True):
        if not relative_error(ours, theirs) < 0.01:
            sys.exit(f"Octavo and {name} disagree on queries of shape {tuple(q.shape)}")
    row = rates(count_operations(q, v, causal), **steps)
    return row | {"ratio": row["Octavo"] / row[name]}


against_cudnn = partial(against, cudnn, "cuDNN")


def inputs(tokens: int, dim: int, value_dim: int) -> list[Tensor]:
    return [randn(TOKENS // tokens, tokens, HIDDEN // dim, x) for x in (dim, dim, value_dim)]


def backward() -> Section:
    """TFLOP/s. Target: a geometric mean of 1.22 times cuDNN, and no ratio under 1.05."""
    table = {
        case_name(dim, causal, tokens): against_cudnn(*inputs(tokens, dim, dim), causal=causal)
        for dim, causal, tokens in CASES
    }
    ratios = [row["ratio"] for row in table.values()]
    mean = statistics.geometric_mean(ratios)
    return table | {"geometric mean": {"ratio": mean}}, mean >= 1.22 and min(ratios) >= 1.05


def older(backend: str) -> Section:
    peer, dtype = OLDER_PEERS[backend]
    table = {}
    with use_backend(backend):
        for dim, causal, tokens in CASES:
            tensors = (x.to(dtype) for x in inputs(tokens, dim, dim))
            row = against(peer, "PyTorch", *tensors, causal=causal)
            table[case_name(dim, causal, tokens)] = row
    return at_least_level(table)


def ampere() -> Section:
    """TFLOP/s in bfloat16. Target: a geometric mean level with FlashAttention-2."""
    return older("ampere")


def turing() -> Section:
    """TFLOP/s in float16. Target: a geometric mean level with the memory-efficient kernel."""
    return older("turing")


def dims() -> Section:
    """TFLOP/s at other dims of key and value, when causal at 4k tokens."""
    pairs = (32, 32), (80, 80), (96, 96), (192, 128), (192, 192)
    return {f"d{d}/{e}": against_cudnn(*inputs(4096, d, e), causal=True) for d, e in pairs}, True


def grouped() -> Section:
    """TFLOP/s of 32 query heads on fewer key heads, for 8k causal tokens at d128."""
    q = randn(1, 8192, 32, 128)
    table = {
        f"{heads} key heads": against_cudnn(q, *randn(2, 1, 8192, heads, 128), causal=True)
        for heads in (8, 1)
    }
    return table, True


def features_case(dim: int) -> dict[str, float]:
    q, k, v = inputs(4096, dim, dim)
    step = partial(differentiated, flash_attn_func, q, k, v, causal=True)
    per_head = torch.rand(q.shape[2], device="cuda") / 100
    return rates(
        count_operations(q, v, causal=True),
        none=step(),
        sinks=step(sinks=per_head.clone().requires_grad_()),
        alibi=step(alibi_slopes=per_head),
        softcap=step(softcap=30.0),
        dropout=step(dropout_p=0.1),
    )


def features() -> Section:
    """TFLOP/s with each option, when causal at 4k tokens."""
    return {f"d{dim}": features_case(dim) for dim in (64, 128, 256)}, True


def packed_case(dim: int, lengths: list[int], fixed: int) -> dict[str, float]:
    heads, batch = HIDDEN // dim, sum(lengths) // fixed
    offsets = torch.tensor([*accumulate(lengths, initial=0)], dtype=torch.int32, device="cuda")

    def attend(*tensors: Tensor) -> Tensor:
        return flash_attn_varlen_func(*tensors, offsets, offsets, *[max(lengths)] * 2, causal=True)

    row = rates(
        5 * HIDDEN,
        mixed=differentiated(attend, *randn(3, sum(lengths), heads, dim)),
        fixed=differentiated(flash_attn_func, *randn(3, batch, fixed, heads, dim), causal=True),
    )
    row["mixed"] *= sum(length**2 for length in lengths)
    row["fixed"] *= batch * fixed**2
    return row | {"ratio": row["mixed"] / row["fixed"]}


def packed() -> Section:
    """TFLOP/s of causal sequences with lengths from 1 to 4096, and with a length of 2048."""
    lengths = random.Random(0).choices(range(1, 4097), k=16)
    return {f"d{dim}": packed_case(dim, lengths, 2048) for dim in (64, 128, 256)}, True


def memory_case(dim: int) -> dict[str, float]:
    step = differentiated(flash_attn_func, *inputs(16384, dim, dim), causal=True)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    gradients = sum(x.nbytes for x in step())
    scratch = torch.cuda.max_memory_allocated() - before - gradients
    return {"gradients MiB": gradients / 2**20, "scratch MiB": scratch / 2**20}


def memory() -> Section:
    """What a pass over 16k tokens allocates."""
    return {f"d{dim}": memory_case(dim) for dim in (64, 128, 256)}, True


if __name__ == "__main__":
    sections = backward, ampere, turing, dims, grouped, features, packed, memory
    sys.exit(run_sections(__doc__, *sections))
