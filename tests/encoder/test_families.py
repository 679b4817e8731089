"""BERT's kin, their prefixes, and the warning about scripts."""

import octavo
import pytest
import torch
import transformers
from encoder.test_encoder import (
    assert_matches_peer,
    assert_refused,
    needs_gpu,
    on_each_device,
    sample_texts,
)
from encoder.tiny_model import PIECES, edit_json, tokenizer_json, write_json, write_model
from encoder.tiny_tokenizers import byte_pairs, unigram

RUSSIAN = "растения хранят энергию в корнях"
LETTERS = [mark + letter for letter in sorted(set(RUSSIAN)) for mark in ("", "##")]


def write_kin(folder, model_type, tokenizer=None, *, with_head=False, widths=(48, 2, 64)):
    hidden, heads, intermediate = widths
    write_model(folder, max_tokens=200)
    if tokenizer:
        tokenizer.save(str(folder / "tokenizer.json"))
        settings = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>"}
        write_json(folder / "tokenizer_config.json", settings | {"do_lower_case": True})
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=2100,
        hidden_size=hidden,
        num_attention_heads=heads,
        num_hidden_layers=2,
        max_position_embeddings=202,
        **{"hidden_dim" if model_type == "distilbert" else "intermediate_size": intermediate},
    )
    torch.manual_seed(0)
    kind = transformers.AutoModelForMaskedLM if with_head else transformers.AutoModel
    model = kind.from_config(config)
    for name, values in model.named_parameters():
        spread = 2 if "relative_attention_bias" in name else hidden**-0.5
        values.data += spread * torch.randn_like(values)
    model.save_pretrained(folder)
    edit_json(folder / "1_Pooling/config.json", word_embedding_dimension=hidden)
    return folder


@on_each_device
@pytest.mark.parametrize("with_head", [False, True])
@pytest.mark.parametrize(
    ("model_type", "tokenizer"),
    [("distilbert", None), ("roberta", byte_pairs), ("xlm-roberta", unigram), ("bert", unigram)],
)
def test_each_family_matches(tmp_path, device, model_type, tokenizer, with_head):
    texts = [*sample_texts(12), "the of, " * 300]
    write_kin(tmp_path, model_type, tokenizer and tokenizer(texts), with_head=with_head)
    assert_matches_peer(tmp_path, device, texts)


@needs_gpu
@pytest.mark.parametrize("widths", [(384, 12, 1536), (768, 12, 3072)])
@pytest.mark.parametrize(
    ("model_type", "tokenizer"),
    [("distilbert", None), ("roberta", byte_pairs), ("xlm-roberta", unigram)],
)
def test_each_family_matches_on_the_gpu_at_published_widths(
    tmp_path, model_type, tokenizer, widths
):
    texts = [*sample_texts(12), "the of, " * 300]
    write_kin(tmp_path, model_type, tokenizer and tokenizer(texts), widths=widths)
    assert_matches_peer(tmp_path, "cuda", texts)


def test_mpnet_matches_at_every_distance(tmp_path):
    texts = [*sample_texts(12), " ".join(sample_texts(12))]
    assert_matches_peer(write_kin(tmp_path, "mpnet", byte_pairs(texts)), "cpu", texts)


def test_mpnet_is_refused_on_the_gpu(tmp_path):
    assert_refused(write_kin(tmp_path, "mpnet"), "unsupported", "MPNet", device="cuda")


@needs_gpu
def test_auto_says_why_mpnet_takes_the_cpu(tmp_path, capfd):
    assert octavo.Encoder(write_kin(tmp_path, "mpnet")).device == "cpu"
    assert "MPNet" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "prompts", "prefixes"),
    [
        ("plain", {}, ("", "")),
        ("plain", {"query": "Find: ", "document": "", "passage": "In: "}, ("Find: ", "In: ")),
        ("e5-small-v2", {"query": "", "document": ""}, ("query: ", "passage: ")),
        ("multilingual-e5-base", None, ("query: ", "passage: ")),
        ("multilingual-e5-large-instruct", {}, ("", "")),
        ("e5-tuned", {"query": "Find: "}, ("Find: ", "")),
    ],
)
def test_prefixes_come_from_the_prompts_or_the_name(tmp_path, name, prompts, prefixes):
    folder = write_model(tmp_path / name)
    write_json(folder / "config_sentence_transformers.json", {"prompts": prompts})
    encoder = octavo.Encoder(f"{folder}/", device="cpu")
    assert (encoder.query_prefix, encoder.passage_prefix) == prefixes
    assert encoder.count_tokens("") == 2


@pytest.mark.parametrize(
    ("pieces", "text", "script"),
    [
        ([], RUSSIAN, "Cyrillic"),
        ([*LETTERS, "##ия", "##ят", "##ях"], RUSSIAN, "Cyrillic"),
        (RUSSIAN.split(), RUSSIAN, None),
        ([], f"{RUSSIAN} is Russian for the way in which plants keep their energy", None),
        ([], "植物把能量储存在根部的淀粉里", "Han"),
        (list("植物把能量储存在根部的淀粉里"), "植物把能量储存在根部的淀粉里", None),
    ],
)
def test_a_script_that_the_vocabulary_lacks_gives_one_warning(
    tmp_path, capfd, pieces, text, script
):
    write_model(tmp_path)
    write_json(tmp_path / "tokenizer.json", tokenizer_json([*PIECES[:26], *pieces]))
    encoder = octavo.Encoder(tmp_path, device="cpu")
    for _ in range(2):
        encoder.encode(["the", text])
    said = capfd.readouterr().err
    assert said.count(f"the {script} script") == 1 if script else said == ""
