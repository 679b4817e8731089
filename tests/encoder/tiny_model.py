"""Writes a small BERT with random weights, laid out as sentence-transformers publishes one."""

import json
import string
import struct

import numpy as np

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
CHARACTERS = string.ascii_lowercase + string.digits
WORDS = "the of and to in is that for with are on as by this from ##ing ##ed ##tion ##er".split()  # noqa: SIM905
PIECES = [*CHARACTERS, *(f"##{c}" for c in CHARACTERS), *string.punctuation, *WORDS]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def tokenizer_json(pieces=PIECES, **normalizer):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": id, "content": text, "special": True, **flags} for id, text in enumerate(SPECIAL)
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
            **normalizer,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: id for id, piece in enumerate([*SPECIAL, *pieces])},
        },
    }


def random_weights(config, seed):
    random = np.random.default_rng(seed)
    hidden, wide = config["hidden_size"], config["intermediate_size"]
    tensors = {}

    def linear(name, outputs, inputs):
        tensors[f"{name}.weight"] = random.normal(0, inputs**-0.5, (outputs, inputs))
        tensors[f"{name}.bias"] = random.normal(0, 0.1, outputs)

    def norm(name):
        tensors[f"{name}.LayerNorm.weight"] = random.normal(1, 0.1, hidden)
        tensors[f"{name}.LayerNorm.bias"] = random.normal(0, 0.1, hidden)

    for name, rows, spread in [
        ("word", config["vocab_size"], 1),
        ("position", config["max_position_embeddings"], 0.3),
        ("token_type", 2, 0.1),
    ]:
        tensors[f"embeddings.{name}_embeddings.weight"] = random.normal(0, spread, (rows, hidden))
    norm("embeddings")
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        for name in ["self.query", "self.key", "self.value", "output.dense"]:
            linear(f"{layer}.attention.{name}", hidden, hidden)
        norm(f"{layer}.attention.output")
        linear(f"{layer}.intermediate.dense", wide, hidden)
        linear(f"{layer}.output.dense", hidden, wide)
        norm(f"{layer}.output")
    return tensors


def write_safetensors(path, tensors, dtype="F32"):
    header, data = {}, bytearray()
    for name, values in tensors.items():
        stored = values.astype({"F16": "<f2", "F64": "<f8"}.get(dtype, "<f4"))
        if dtype == "BF16":
            stored = (stored.view("<u4") >> 16).astype("<u2")
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += stored.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (1 - len(text) % 2)  # Leaves the tensors unaligned, as old files do.
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_model(
    folder, *, hidden=64, heads=2, intermediate=128, layers=2, max_tokens=128, dtype="F32", seed=0
):
    config = {
        "model_type": "bert",
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "intermediate_size": intermediate,
        "num_hidden_layers": layers,
        "max_position_embeddings": 512,
        "vocab_size": len(SPECIAL) + len(PIECES),
    }
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize")]
    files = {
        "config.json": config,
        "modules.json": [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (kind, path) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": max_tokens, "do_lower_case": False},
        "1_Pooling/config.json": {
            "word_embedding_dimension": hidden,
            "pooling_mode_mean_tokens": True,
        },
        "tokenizer.json": tokenizer_json(),
        "tokenizer_config.json": {"tokenizer_class": "BertTokenizer"},
    }
    for name, value in files.items():
        write_json(folder / name, value)
    write_safetensors(folder / "model.safetensors", random_weights(config, seed), dtype)
    return folder
