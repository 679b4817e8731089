"""Each precision, on each instruction set that this processor runs."""

import os
import subprocess
import sys

import numpy as np
import octavo
import pytest
import torch
from encoder.test_encoder import (
    assert_close,
    assert_independent_of_batch_and_threads,
    assert_refused,
    needs_gpu,
    sample_texts,
)
from encoder.tiny_model import write_model
from sentence_transformers import SentenceTransformer

PRECISIONS = ["float", "int8"]
EMBED = """
import sys, numpy, octavo
model, out, *texts = sys.argv[1:]
encoders = [octavo.Encoder(model, device="cpu", precision=name) for name in ("float", "int8")]
numpy.save(out, [encoder.encode(texts) for encoder in encoders])
"""


def cosines(vectors, wanted):
    return torch.cosine_similarity(torch.tensor(vectors), torch.tensor(wanted)).numpy()


def embed_with(instruction_set, *arguments):
    return subprocess.run(
        [sys.executable, "-c", EMBED, *arguments],
        env=os.environ | {"OCTAVO_INSTRUCTION_SET": instruction_set},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"), hidden=168, heads=4, intermediate=300)


def test_every_instruction_set_matches_in_both_precisions(folder, tmp_path):
    texts, out = sample_texts(12), tmp_path / "vectors.npy"
    wanted = SentenceTransformer(str(folder), device="cpu").encode(texts)
    refusal = embed_with("MMX", folder, out).stderr
    assert "OCTAVO_INSTRUCTION_SET is 'MMX'" in refusal
    for name in refusal.rpartition("one of ")[2].strip().split(", "):
        result = embed_with(name.lower(), folder, out, *texts)
        assert result.returncode == 0, result.stderr
        exact, rough = np.load(out)
        assert_close(exact, wanted, "cpu")
        assert 0.999 < cosines(rough, wanted).min() < 0.99999, name


def test_int8_keeps_the_default_models_vectors():
    try:
        encoders = [octavo.Encoder(device="cpu", precision=name) for name in PRECISIONS]
    except octavo.Error as error:
        if error.code != "network":
            raise
        pytest.skip(str(error))
    assert [encoder.precision for encoder in encoders] == PRECISIONS
    texts = ["How do plants store energy?", "Él está aquí 😀", "long " * 400, *sample_texts(8)]
    assert cosines(*(encoder.encode(texts) for encoder in encoders)).min() > 0.995


def test_an_int8_vector_depends_on_neither_batch_mates_nor_threads(folder):
    assert_independent_of_batch_and_threads(folder, sample_texts(40), precision="int8")


def test_the_command_takes_a_precision(folder, tmp_path):
    texts, vectors = tmp_path / "texts.jsonl", tmp_path / "vectors.npy"
    texts.write_text('"river"')
    options = ["-o", vectors, "--model", folder, "--precision", "int8"]
    command = [sys.executable, "-m", "octavo", "embed", texts, *options]
    subprocess.run(command, check=True)
    wanted = octavo.Encoder(folder, precision="int8").encode(["river"])
    np.testing.assert_array_equal(np.load(vectors), wanted)
    assert subprocess.run([*command, "--device", "cuda"], check=False).returncode == 2


def test_what_cannot_be_had_is_refused(folder):
    assert_refused(folder, "invalid_argument", "'int4'", precision="int4")
    assert_refused(folder, "invalid_argument", "int8 does not run", precision="int8", device="cuda")


@needs_gpu
def test_int8_says_that_it_leaves_the_gpu_idle(folder, capfd):
    assert octavo.Encoder(folder, precision="int8", device="cpu").device == "cpu"
    assert capfd.readouterr().err == ""
    assert octavo.Encoder(folder, precision="int8").device == "cpu"
    assert "int8 does not run on the GPU" in capfd.readouterr().err
