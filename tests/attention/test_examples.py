"""The example programs, which fail when Octavo and PyTorch disagree."""

import runpy
import sys
from pathlib import Path

import pytest
from octavo import attention

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def output_of(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return output_of


def test_a_small_gpt_learns_as_with_pytorch(kernel, run):
    on_gpu = kernel.device == "cuda"
    place = "--device", kernel.device, "--dtype", str(kernel.half).removeprefix("torch.")
    lines = run("train_gpt.py", "--steps", 100 if on_gpu else 5, *place)
    first, (ours, theirs) = float(lines[1].split()[1]), map(float, lines[-1].split()[1:])
    assert ours < 0.9 * first
    assert ours == pytest.approx(theirs, abs=0.02 if on_gpu else 2e-4)


def test_greedy_generation_equals_pytorchs(kernel, run, tmp_path):
    if kernel.device != "cpu":
        pytest.skip("the example runs on the CPU")
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    words = ["<end>", "<unknown>", "is", "a", "of", "the", "to", "that", "you", "when", "each"]
    splitter = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: place for place, word in enumerate(words)}, "<unknown>")
    )
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, eos_token="<end>")
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": len(words)}
    config = transformers.LlamaConfig(**sizes, initializer_range=0.3, eos_token_id=None)
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path)

    lines = run("generate.py", "--model", tmp_path, "--tokens", 12)

    assert lines[-1] == "PyTorch's attention gives the same tokens."
    assert len(lines) == 4
    assert attention.last_backend() == "cpu"
