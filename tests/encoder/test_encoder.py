"""Vectors equal those of sentence-transformers, on each device."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import octavo
import pytest
import torch
from encoder.tiny_model import WORDS, edit_json, write_json, write_model, write_safetensors
from safetensors.numpy import load_file
from sentence_transformers import SentenceTransformer

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])

# As a share of the vector's length. A cosine of 0.9999 would allow 0.014.
MAX_ERROR = {"cpu": 0.002, "cuda": 0.01}

MINILM = {"hidden": 384, "heads": 12, "intermediate": 1536}


def sample_texts(count, seed=0):
    dice = random.Random(seed)
    words = [*WORDS[:16], "Reading", "naïve", "42%", "中文", "[SEP]", "vectors,"]
    return ["", *(" ".join(dice.choices(words, k=dice.randrange(90))) for _ in range(count - 1))]


def assert_close(vectors, wanted, device):
    assert vectors.shape == wanted.shape
    errors = np.linalg.norm(vectors - wanted, axis=1) / np.linalg.norm(wanted, axis=1)
    assert errors.max() < MAX_ERROR[device]


def assert_matches_peer(model, device, texts=None):
    texts = texts or sample_texts(24)
    peer = SentenceTransformer(str(model), device="cpu").float()
    encoder = octavo.Encoder(model, device=device)
    assert (encoder.device, encoder.max_tokens) == (device, peer.max_seq_length)
    assert_close(encoder.encode(texts), peer.encode(texts), device)


@pytest.fixture
def folder(tmp_path):
    return write_model(tmp_path / "a módel")


@on_each_device
def test_the_default_model_matches(device):
    try:
        encoder = octavo.Encoder(device=device)
    except octavo.Error as error:
        if error.code != "network":
            raise
        pytest.skip(str(error))
    assert (encoder.dimension, encoder.max_tokens) == (384, 256)
    texts = ["How do plants store energy?", "Él está aquí 😀", "long " * 400, *sample_texts(8)]
    assert_matches_peer("sentence-transformers/all-MiniLM-L6-v2", device, texts)


@on_each_device
@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "F32"},
        {"dtype": "F16", "hidden": 128},
        {"dtype": "BF16", "hidden": 96, "heads": 3, "intermediate": 200},
        {"hidden": 1152, "heads": 9, "layers": 1, "max_tokens": 20},
    ],
    ids=str,
)
def test_number_types_and_sizes_match(tmp_path, device, options):
    assert_matches_peer(write_model(tmp_path, **options), device)


def test_sizes_that_fill_no_vector_match(tmp_path):
    assert_matches_peer(write_model(tmp_path, hidden=21, heads=3, intermediate=5), "cpu")


@on_each_device
def test_first_token_pooling_matches(folder, device):
    flags = {"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}
    edit_json(folder / "1_Pooling/config.json", **flags)
    assert_matches_peer(folder, device)


@on_each_device
def test_a_bare_checkpoint_with_old_names_gets_mean_pooling(folder, device):
    (folder / "modules.json").unlink()
    tensors = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in load_file(folder / "model.safetensors").items()
    }
    write_safetensors(folder / "model.safetensors", tensors)
    assert_matches_peer(folder, device)


def test_a_folder_saved_by_the_peer_matches(folder, tmp_path):
    SentenceTransformer(str(folder), device="cpu").save(str(tmp_path / "saved"))
    assert_matches_peer(tmp_path / "saved", "cpu")


@pytest.mark.parametrize("lowers_first", [False, True])
def test_case_settings_outside_tokenizer_json_count(folder, lowers_first):
    edit_json(folder / "tokenizer_config.json", do_lower_case=False)
    edit_json(folder / "sentence_bert_config.json", do_lower_case=lowers_first)
    assert_matches_peer(folder, "cpu")


def assert_independent_of_batch_and_threads(folder, texts, **options):
    together = octavo.Encoder(folder, jobs=1, **options).encode(texts)
    encoder = octavo.Encoder(folder, jobs=5, **options)
    np.testing.assert_array_equal(encoder.encode(texts[::-1])[::-1], together)
    np.testing.assert_array_equal([encoder.encode(text) for text in texts], together)


def test_a_cpu_vector_depends_on_neither_batch_mates_nor_threads(folder):
    assert_independent_of_batch_and_threads(folder, sample_texts(60), device="cpu")


@needs_gpu
@pytest.mark.parametrize("jobs", [1, 3, 0])
def test_many_gpu_batches_keep_their_order(folder, jobs):
    texts = sample_texts(6000)
    wanted = octavo.Encoder(folder, device="cpu").encode(texts)
    assert_close(octavo.Encoder(folder, device="cuda", jobs=jobs).encode(texts), wanted, "cuda")


@needs_gpu
@pytest.mark.parametrize("layers", [1, 3])
def test_minilms_widths_match_in_batches_of_any_size(tmp_path, layers):
    """On Hopper they have a kernel of their own, whose blocks take 128 tokens."""
    model = write_model(tmp_path, **MINILM, layers=layers, max_tokens=512)
    texts = ["a " * 126, "a " * 125, *sample_texts(600), "the of " * 300]
    wanted = octavo.Encoder(model, device="cpu").encode(texts)
    encoder = octavo.Encoder(model, device="cuda")
    for rows in [slice(None), slice(0, 1), slice(1, 2), slice(2, 3), slice(1, 3), slice(5, 40)]:
        assert_close(encoder.encode(texts[rows]), wanted[rows], "cuda")


@needs_gpu
@pytest.mark.parametrize("generation", ["hopper", "ampere", "turing"])
def test_only_hopper_does_without_cublas(tmp_path, generation):
    script = "import octavo, sys; octavo.Encoder(sys.argv[1], device='cuda')"
    script += "; print(open('/proc/self/maps').read())"
    mapped = subprocess.check_output(
        [sys.executable, "-c", script, write_model(tmp_path, **MINILM, layers=1)],
        env=os.environ | {"OCTAVO_GPU_GENERATION": generation},
    )
    is_hopper = generation == "hopper" and torch.cuda.get_device_capability() == (9, 0)
    assert (b"libcublasLt" not in mapped) == is_hopper


@needs_gpu
def test_auto_takes_the_gpu_or_says_why_not(folder, tmp_path, capfd):
    assert octavo.Encoder(folder).device == "cuda"
    assert capfd.readouterr().err == ""
    odd = write_model(tmp_path / "odd", hidden=21, heads=3)
    assert octavo.Encoder(odd).device == "cpu"
    assert "multiples of 8" in capfd.readouterr().err
    assert_refused(odd, "unsupported", "multiples of 8", device="cuda")


@needs_gpu
def test_each_gpu_can_be_chosen(folder):
    count = torch.cuda.device_count()
    wanted = octavo.Encoder(folder, device="cpu").encode(["a"])
    for gpu in range(count):
        assert_close(octavo.Encoder(folder, device="cuda", gpu=gpu).encode(["a"]), wanted, "cuda")
        assert torch.cuda.current_device() == 0
    assert_refused(folder, "not_found", f"no GPU {count}", device="cuda", gpu=count)


@needs_gpu
def test_a_gpu_with_no_module_gives_a_warning(folder, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("OCTAVO_RUNTIME_DIR", str(tmp_path))
    assert octavo.Encoder(folder).device == "cpu"
    assert "_cuda.so" in capfd.readouterr().err


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_without_a_card_auto_is_quiet_and_the_other_choice_is_refused(folder, capfd):
    assert octavo.Encoder(folder).device == "cpu"
    assert capfd.readouterr().err == ""
    assert_refused(folder, "not_found", "no NVIDIA GPU", device="cuda")


@on_each_device
def test_threads_share_one_encoder(folder, device):
    encoder = octavo.Encoder(folder, device=device, jobs=1)
    batches = [sample_texts(20, seed) for seed in range(24)]
    with ThreadPoolExecutor(8) as pool:
        for texts, vectors in zip(batches, pool.map(encoder.encode, batches), strict=True):
            assert_close(vectors, encoder.encode(texts), device)


@on_each_device
def test_shapes_follow_the_argument(folder, device):
    encoder = octavo.Encoder(folder, device=device)
    assert encoder.encode([]).shape == (0, 64)
    assert encoder.encode("one").shape == (64,)
    assert encoder.encode(text for text in "abc").shape == (3, 64)
    assert encoder.encode(np.array(["a", "b"])).dtype == np.float32
    with pytest.raises(TypeError, match="not NoneType"):
        encoder.encode(["a", None])


def test_a_signal_interrupts_a_long_call(tmp_path):
    encoder = octavo.Encoder(write_model(tmp_path, hidden=512, max_tokens=512), device="cpu")
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    started = time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            encoder.encode(["a " * 512] * 40_000)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - started < 30  # The whole call would take minutes.


def test_a_folders_revision_follows_its_contents_alone(folder, tmp_path):
    revision = octavo.Encoder(folder).revision
    moved = folder.rename(tmp_path / "moved")
    (moved / "README.md").write_text("notes")
    assert octavo.Encoder(moved).revision == revision
    edit_json(moved / "sentence_bert_config.json", max_seq_length=64)
    shorter = octavo.Encoder(moved).revision
    reseeded = octavo.Encoder(write_model(tmp_path / "other", seed=1)).revision
    assert len({revision, shorter, reseeded}) == 3


def test_a_folders_revision_is_the_same_in_every_release(folder):
    tensors = load_file(folder / "model.safetensors")
    ones = {name: np.ones_like(tensors[name]) for name in sorted(tensors)}
    write_safetensors(folder / "model.safetensors", ones)
    write_json(folder / "config_sentence_transformers.json", {})
    assert octavo.Encoder(folder).revision == "2413051a756562a3"


def test_json_with_a_byte_order_mark_is_read(folder):
    (folder / "sentence_bert_config.json").write_bytes(b'\xef\xbb\xbf{"max_seq_length": 9}\r\n')
    assert octavo.Encoder(folder).max_tokens == 9


def assert_refused(model, code, words, **options):
    with pytest.raises(octavo.Error, match=words) as caught:
        octavo.Encoder(model, **options).encode("a")
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("file", "changes", "code", "words"),
    [
        ("config.json", {"model_type": "t5"}, "unsupported", "architecture 't5'"),
        ("config.json", {"hidden_act": "relu"}, "unsupported", "activation 'relu'"),
        ("config.json", {"num_attention_heads": 0}, "damaged", "config.json: num_attention_heads"),
        ("config.json", {"num_attention_heads": 5}, "damaged", "do not divide"),
        ("config.json", {"hidden_size": 32}, "damaged", r"needs \(\d+, 32\)"),
        ("config.json", {"num_hidden_layers": 3}, "damaged", "no tensor encoder.layer.2"),
        ("tokenizer.json", {"model": {"type": "WordLevel"}}, "unsupported", "'WordLevel'"),
        ("tokenizer.json", {"added_tokens": [{"id": 900, "content": "x"}]}, "damaged", "901"),
        ("tokenizer.json", {"added_tokens": [{"id": -1, "content": "x"}]}, "damaged", "token's id"),
        ("1_Pooling/config.json", {"pooling_mode": "max"}, "unsupported", "pooling 'max'"),
        ("sentence_bert_config.json", {"max_seq_length": "9"}, "damaged", "max_seq_length"),
    ],
)
def test_other_models_are_refused_by_name(folder, file, changes, code, words):
    edit_json(folder / file, **changes)
    assert_refused(folder, code, words)


def test_steps_that_would_be_skipped_are_refused(folder):
    prompts = {"default_prompt_name": "q", "prompts": {"q": "query: "}}
    write_json(folder / "config_sentence_transformers.json", prompts)
    assert_refused(folder, "unsupported", "default prompt 'query: '")
    modules = folder / "modules.json"
    modules.write_text(modules.read_text().replace("models.Normalize", "models.Dense"))
    assert_refused(folder, "unsupported", "models.Dense")


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("model.safetensors", lambda whole: whole[:-1], "is cut short"),
        ("model.safetensors", lambda whole: whole[:50], "is cut short"),
        ("model.safetensors", lambda whole: b"", "is cut short"),
        ("model.safetensors", lambda whole: b"<html>" * 9, "not a safetensors file"),
        ("model.safetensors", lambda whole: whole.replace(b"shape", b"shade"), "damaged header"),
        ("model.safetensors", lambda whole: whole.replace(b"F32", b"F16"), "number of bytes"),
        ("model.safetensors", lambda whole: b"version https://git-lfs.", "git lfs pull"),
        ("model.safetensors", lambda whole: whole[:-4] + b"\xff" * 4, "not finite"),
        ("tokenizer.json", lambda whole: whole[:99], "tokenizer.json"),
    ],
)
def test_damaged_files_are_named(folder, file, damage, words):
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    assert_refused(folder, "damaged", words)


def test_wrong_arguments_are_named(folder, tmp_path):
    assert_refused(tmp_path / "absent", "not_found", "neither a folder nor a name")
    assert_refused(tmp_path, "not_found", "has no config.json")
    assert_refused(write_model(tmp_path / "wide", dtype="F64"), "unsupported", "as F64")
    assert_refused(folder, "invalid_argument", "'gpu'", device="gpu")
    assert_refused(folder, "invalid_argument", "jobs is -1", jobs=-1)
    assert_refused(folder, "invalid_argument", "gpu is -1", gpu=-1)
