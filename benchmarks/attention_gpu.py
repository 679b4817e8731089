"""Times Octavo's attention on a GPU, beside the kernels in PyTorch.

    python benchmarks/attention_gpu.py [SECTION...] [--json FILE]

The sections are forward, dims, features, float8, packed, window, host and memory, for a Hopper GPU,
and ampere and turing, which force those back ends. The exit status is 1 when one of them misses its
target. attention_gpu_chart.py draws the JSON.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate, product
from pathlib import Path

import torch
from octavo.attention import (
    flash_attn_func,
    flash_attn_varlen_func,
    scaled_dot_product_attention,
    use_backend,
)
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as sdpa

TOKENS, HIDDEN = 16384, 2048  # In a batch, and over all heads: the FlashAttention papers' grid.
ROUNDS, ROUND_MS = 7, 15

Step = Callable[[], Tensor]
Table = dict[str, dict[str, float]]  # Rows of named figures.
Section = tuple[Table, bool]  # With whether the target is met.


def randn(*shape: int) -> Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16)


def peer(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    q, k, v = (x.transpose(1, 2) for x in (q, k, v))
    with sdpa_kernel(backend):
        out = sdpa(q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1])
    return out.transpose(1, 2)


cudnn = partial(peer, SDPBackend.CUDNN_ATTENTION)
flash2 = partial(peer, SDPBackend.FLASH_ATTENTION)
efficient = partial(peer, SDPBackend.EFFICIENT_ATTENTION)

# The kernel that PyTorch runs on each older generation, and the dtype in which the two are raced.
OLDER_PEERS = {"ampere": (flash2, torch.bfloat16), "turing": (efficient, torch.float16)}


def exact(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """For one head's (tokens, dim) tensors."""
    return (q.double() @ k.double().T * q.shape[-1] ** -0.5).softmax(-1) @ v.double()


def relative_error(values: Tensor, wanted: Tensor) -> float:
    return float((values.float() - wanted.float()).norm() / wanted.float().norm())


def replay_ms(graph: torch.cuda.CUDAGraph, times: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(times):
        graph.replay()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / times


def race(**steps: Step) -> dict[str, float]:
    """Median milliseconds. The steps take turns, so that the clock's drift hits all alike."""
    graphs = {name: torch.cuda.CUDAGraph() for name in steps}
    for name, step in steps.items():
        step()
        graphs[name].capture_begin()
        step()
        graphs[name].capture_end()
    times = {name: max(2, int(ROUND_MS / replay_ms(graph, 3))) for name, graph in graphs.items()}
    rounds = [{name: replay_ms(graphs[name], times[name]) for name in steps} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in steps}


def against_peers(tokens: int, dim: int, value_dim: int, causal: bool) -> dict[str, float]:
    rows = TOKENS // tokens, tokens, HIDDEN // dim
    q, k, v = randn(*rows, dim), randn(*rows, dim), randn(*rows, value_dim)
    functions: dict[str, Callable[..., Tensor]] = {"Octavo": flash_attn_func, "cuDNN": cudnn}
    if dim == value_dim:
        functions["FA2"] = flash2
    steps = {name: partial(f, q, k, v, causal=causal) for name, f in functions.items()}
    if not relative_error(steps["Octavo"](), steps["cuDNN"]()) < 0.01:
        sys.exit(f"Octavo and cuDNN disagree at {tokens} tokens and a dim of {dim}")
    operations = 2 * (q.numel() + v.numel()) * tokens / (2 if causal else 1)
    rates = {name: operations / ms / 1e9 for name, ms in race(**steps).items()}
    return rates | {"ratio": rates["Octavo"] / rates["cuDNN"]}


def case_name(dims: object, causal: bool, tokens: int) -> str:
    return f"d{dims}{' causal' * causal} {tokens // 1024}k"


def forward() -> Section:
    """TFLOP/s. Target: a geometric mean of 1.18 times cuDNN, and no ratio under 1."""
    table = {
        case_name(dim, causal, tokens): against_peers(tokens, dim, dim, causal)
        for dim, causal, tokens in product((64, 128, 256), (False, True), (1024, 4096, 16384))
    }
    ratios = [row["ratio"] for row in table.values()]
    mean = statistics.geometric_mean(ratios)
    return table | {"geometric mean": {"ratio": mean}}, mean >= 1.18 and min(ratios) >= 1


def at_least_level(table: Table) -> Section:
    ratios = [row["ratio"] for row in table.values()]
    mean = statistics.geometric_mean(ratios)
    return table | {"geometric mean": {"ratio": mean}}, mean >= 1


def older_case(backend: str, dim: int, causal: bool, tokens: int) -> dict[str, float]:
    theirs, dtype = OLDER_PEERS[backend]
    q, k, v = randn(3, TOKENS // tokens, tokens, HIDDEN // dim, dim).to(dtype)
    ours: Step = partial(flash_attn_func, q, k, v, causal=causal)
    with use_backend(backend):
        if not relative_error(ours(), theirs(q, k, v, causal)) < 0.01:
            sys.exit(f"Octavo and PyTorch disagree at {tokens} tokens and a dim of {dim}")
        times = race(Octavo=ours, PyTorch=partial(theirs, q, k, v, causal))
    operations = 4 * q.numel() * tokens / (2 if causal else 1)
    rates = {name: operations / ms / 1e9 for name, ms in times.items()}
    return rates | {"ratio": rates["Octavo"] / rates["PyTorch"]}


def older(backend: str) -> Section:
    cases = product((64, 128, 256), (False, True), (1024, 4096, 16384))
    return at_least_level({case_name(*case): older_case(backend, *case) for case in cases})


def ampere() -> Section:
    """TFLOP/s in bfloat16. Target: a geometric mean level with FlashAttention-2."""
    return older("ampere")


def turing() -> Section:
    """TFLOP/s in float16. Target: a geometric mean level with the memory-efficient kernel."""
    return older("turing")


def dims() -> Section:
    """TFLOP/s at other dims of key and value."""
    pairs = (32, 32), (80, 80), (96, 96), (192, 128), (192, 192)
    return {
        case_name(f"{dim}/{value_dim}", causal, 4096): against_peers(4096, dim, value_dim, causal)
        for (dim, value_dim), causal in product(pairs, (False, True))
    }, True


def features() -> Section:
    """TFLOP/s with each option, when causal at d128 and 4k tokens."""
    q, k, v = randn(3, 4, 4096, 16, 128)
    attend = partial(flash_attn_func, q, k, v, causal=True)
    per_head = torch.rand(16, device="cuda") / 100
    times = race(
        none=attend,
        sinks=partial(attend, sinks=per_head),
        alibi=partial(attend, alibi_slopes=per_head),
        softcap=partial(attend, softcap=30.0),
        dropout=partial(attend, dropout_p=0.1),
    )
    return {name: {"TFLOP/s": 2 * q.numel() * 4096 / ms / 1e9} for name, ms in times.items()}, True


def quantized(x: Tensor) -> tuple[Tensor, Tensor]:
    """In float8, with a descale for each head."""
    descale = x.abs().amax((1, 3)).float() / torch.finfo(torch.float8_e4m3fn).max
    return (x / descale[:, None, :, None]).to(torch.float8_e4m3fn), descale


def float8_case(dim: int, causal: bool, tokens: int) -> dict[str, float]:
    wide = randn(3, TOKENS // tokens, tokens, HIDDEN // dim, dim).unbind()
    (q, q_descale), (k, k_descale), (v, v_descale) = map(quantized, wide)
    descales = {"q_descale": q_descale, "k_descale": k_descale, "v_descale": v_descale}
    narrow: Step = partial(flash_attn_func, q, k, v, causal=causal, **descales)
    times = race(float8=narrow, bfloat16=partial(flash_attn_func, *wide, causal=causal))
    operations = 4 * q.numel() * tokens / (2 if causal else 1)
    row = {name: operations / ms / 1e9 for name, ms in times.items()}
    row["ratio"] = row["float8"] / row["bfloat16"]
    if not causal:
        out = narrow()[0, :, 0]
        pairs = zip((q, k, v), descales.values(), strict=True)
        restored = (x[0, :, 0].float() * descale[0, 0] for x, descale in pairs)
        row["kernel's error %"] = 100 * relative_error(out, exact(*restored))
        row["with inputs' %"] = 100 * relative_error(out, exact(*(x[0, :, 0] for x in wide)))
    return row


def float8() -> Section:
    """TFLOP/s. Target: 1.5 times bfloat16 at d128 and 16k tokens."""
    cases = [*product([128], (False, True), (1024, 4096, 16384))]
    cases += product((64, 256), [False], [16384])
    table = {case_name(*case): float8_case(*case) for case in cases}
    return table, table["d128 16k"]["ratio"] >= 1.5


def packed_case(dim: int, causal: bool, lengths: list[int], fixed: int) -> dict[str, float]:
    heads = HIDDEN // dim
    packed = randn(3, sum(lengths), heads, dim)
    offsets = torch.tensor([*accumulate(lengths, initial=0)], dtype=torch.int32, device="cuda")
    packing = offsets, offsets, max(lengths), max(lengths)
    batch = sum(lengths) // fixed
    times = race(
        mixed=partial(flash_attn_varlen_func, *packed, *packing, causal=causal),
        fixed=partial(flash_attn_func, *randn(3, batch, fixed, heads, dim), causal=causal),
    )
    scores = {"mixed": sum(length**2 for length in lengths), "fixed": batch * fixed**2}
    row = {name: (2 if causal else 4) * HIDDEN * scores[name] / times[name] / 1e9 for name in times}
    return row | {"ratio": row["mixed"] / row["fixed"]}


def packed() -> Section:
    """TFLOP/s of mixed lengths, and of their middle length. Target: 90% for lengths to 4096."""
    lengths = random.Random(0).choices(range(1, 4097), k=16)
    table = {
        f"d{dim}{' causal' * causal} to 4096": packed_case(dim, causal, lengths, 2048)
        for dim, causal in product((64, 128, 256), (False, True))
    }
    met = all(row["ratio"] >= 0.9 for row in table.values())
    sentences = random.Random(0).choices(range(1, 257), k=256)
    return table | {"d32 to 256": packed_case(32, False, sentences, 128)}, met


def window() -> Section:
    """A causal window over 32k tokens at d128."""
    tokens, widths = 32768, (256, 512, 1024, 2048, 4096, 8192, 32768)
    q, k, v = randn(3, 1, tokens, 16, 128)
    steps = {str(w): partial(flash_attn_func, q, k, v, window_size=(w - 1, 0)) for w in widths}
    times = race(**steps)
    scores = {str(w): tokens * w - w * (w - 1) / 2 for w in widths}
    table = {w: {"ms": ms, "TFLOP/s": 4 * HIDDEN * scores[w] / ms / 1e9} for w, ms in times.items()}
    return table, True


def host_microseconds(step: Step, calls: int = 500) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        step()
    return (time.perf_counter() - start) / calls * 1e6


def host() -> Section:
    """Host time of an eager call that is too small to fill the queue. Target: at most PyTorch's."""
    q, k, v = randn(3, 1, 16, 16, 64)
    steps: dict[str, Step] = {
        "flash_attn_func": lambda: flash_attn_func(q, k, v),
        "Octavo's SDPA": lambda: scaled_dot_product_attention(q, k, v),
        "PyTorch's SDPA": lambda: sdpa(q, k, v),
    }
    rounds = [{name: host_microseconds(step) for name, step in steps.items()} for _ in range(9)]
    times = {name: statistics.median(each[name] for each in rounds) for name in steps}
    table = {name: {"µs": value} for name, value in times.items()}
    return table, times["flash_attn_func"] <= times["PyTorch's SDPA"]


def gpu_bytes_in_use(peak: bool = False) -> int:
    """What the driver has given out, less what PyTorch's allocator holds for later."""
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    allocated = torch.cuda.max_memory_allocated() if peak else torch.cuda.memory_allocated()
    return total - free - torch.cuda.memory_reserved() + allocated


def memory() -> Section:
    """One causal head of 2^20 tokens at d128. Target: no memory but the output's."""
    tokens = 1 << 20
    q, k, v = randn(3, 1, tokens, 1, 128)
    flash_attn_func(q[:, :1024], k, v)  # Loads the kernel.
    before, start = gpu_bytes_in_use(), time.perf_counter()
    torch.cuda.reset_peak_memory_stats()
    out = flash_attn_func(q, k, v, causal=True)
    taken, seconds = gpu_bytes_in_use(peak=True) - before, time.perf_counter() - start
    error = relative_error(out[0, -1], exact(q[0, -1], k[0, :, 0], v[0, :, 0]))
    row = {
        "seconds": seconds,
        "TFLOP/s": 2 * 128 * tokens**2 / seconds / 1e12,
        "output MiB": out.nbytes / 2**20,
        "other MiB": (taken - out.nbytes) / 2**20,
        "last row's error %": 100 * error,
    }
    return {"1M tokens": row}, taken <= out.nbytes and error < 0.01


def run_sections(description: str, *functions: Callable[[], Section]) -> int:
    sections = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"there is no section named {unknown.pop()}")
    torch.manual_seed(0)
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    tables, all_met = {}, True
    for name in arguments.sections:
        tables[name], met = sections[name]()
        all_met &= met
        print(f"\n{name}: {sections[name].__doc__}{'' if met else ' MISSED.'}")
        for case, row in tables[name].items():
            cells = (f"{column} {value:<7.4g}" for column, value in row.items())
            print(f"  {case:22}", *cells, flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(tables, indent=1))
    return int(not all_met)


if __name__ == "__main__":
    on_hopper = forward, dims, features, float8, packed, window, host, memory
    sys.exit(run_sections(__doc__, *on_hopper, ampere, turing))
