"""Trains a small GPT with Octavo's attention and with PyTorch's, and compares the losses."""

import argparse
import copy
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from octavo.attention import backends, flash_attn_qkvpacked_func
from torch import Tensor, nn

LAYERS, HEADS, WIDTH = 2, 4, 128
BATCH, TOKENS, BYTES = 8, 128, 256
TOLERANCE = 0.02  # Of a loss, as a share of PyTorch's.

Attention = Callable[
    [Tensor], Tensor
]  # (batch, tokens, 3, heads, dim) to (batch, tokens, heads, dim)


def octavo_attention(qkv: Tensor) -> Tensor:
    return flash_attn_qkvpacked_func(qkv, causal=True)


def pytorch_attention(qkv: Tensor) -> Tensor:
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.to_qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.from_heads = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor, attend: Attention) -> Tensor:
        qkv = self.to_qkv(x).unflatten(-1, (3, HEADS, -1))
        x = x + self.from_heads(attend(qkv).flatten(-2))
        return x + self.feed_forward(x)


class Gpt(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BYTES, WIDTH)
        self.positions = nn.Parameter(torch.zeros(TOKENS, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.to_logits = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, BYTES))

    def forward(self, ids: Tensor, attend: Attention) -> Tensor:
        x = self.embedding(ids) + self.positions
        for block in self.blocks:
            x = block(x, attend)
        return self.to_logits(x)


def losses(model: Gpt, attend: Attention, batches: Tensor, dtype: torch.dtype) -> Iterator[float]:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    scaler = torch.GradScaler(init_scale=1024, enabled=batches.is_cuda and dtype == torch.float16)
    for ids in batches:
        with torch.autocast(ids.device.type, dtype, enabled=ids.is_cuda):
            logits = model(ids[:, :-1], attend)
            loss = F.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        yield loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--dtype",
        choices=["bfloat16", "float16"],
        default="float16" if backends("cuda") == ["turing"] else "bfloat16",
        help="of the arithmetic on a GPU",
    )
    arguments = parser.parse_args()
    dtype = getattr(torch, arguments.dtype)

    sources = sorted((Path(__file__).parent / "sources").glob("*.md"))
    text = torch.tensor(list(b"".join(path.read_bytes() for path in sources)))
    torch.manual_seed(0)
    starts = torch.randint(len(text) - TOKENS, (arguments.steps, BATCH, 1))
    batches = text[starts + torch.arange(TOKENS + 1)].to(arguments.device)
    model = Gpt().to(arguments.device)
    ours = losses(copy.deepcopy(model), octavo_attention, batches, dtype)
    theirs = losses(model, pytorch_attention, batches, dtype)

    print("step   Octavo  PyTorch")
    for step, (our_loss, their_loss) in enumerate(zip(ours, theirs, strict=True), start=1):
        if step in (1, arguments.steps) or step % 20 == 0:
            print(f"{step:4} {our_loss:8.4f} {their_loss:8.4f}")
        if not abs(our_loss - their_loss) <= TOLERANCE * their_loss:
            sys.exit(f"The losses part at step {step}: {our_loss} and {their_loss}.")


if __name__ == "__main__":
    main()
