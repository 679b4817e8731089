"""Compares published models' vectors with those of sentence-transformers in float32.

The models are downloaded if they are not cached: about 3.5 GB. The exit status is 1 if one differs.
"""

import argparse
import sys

import numpy as np
import octavo
from sentence_transformers import SentenceTransformer

MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
]
TEXTS = [
    "",
    "How do plants store energy?",
    "Él está aquí, ¿verdad? Größere Übungen; naïve façade 😀",
    "Растения хранят энергию в корнях.",
    "植物把能量储存在根部的淀粉里。",
    "| Planet | Mass (10²⁴ kg) |\n|---|--:|\n| Venus | 4.87 |\n\n    def f(x):\treturn x**2",
    "A task that keeps killing its worker is set aside, and the others finish. " * 40,
]
LEAST_COSINE = 0.9999


def worst_cosine(model: str, encoder: octavo.Encoder) -> float:
    """Over queries and passages, each with the model's prefix. The last text is too long."""
    texts = [encoder.query_prefix + text for text in TEXTS[:2]]
    texts += [encoder.passage_prefix + text for text in TEXTS[2:]]
    peer = SentenceTransformer(model, device="cpu").float()
    ours, theirs = encoder.encode(texts).astype(float), peer.encode(texts, batch_size=1)
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs.astype(float), axis=1)
    return float(((ours * theirs).sum(axis=1) / lengths).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    args = parser.parse_args()
    print("| Model | Device | Worst cosine |\n|---|---|--:|")
    cosines = []
    for model in args.models:
        encoder = octavo.Encoder(model, device=args.device)
        cosines.append(worst_cosine(model, encoder))
        print(f"| `{model}` | {encoder.device} | {cosines[-1]:.7f} |", flush=True)
    sys.exit(0 if all(cosine >= LEAST_COSINE for cosine in cosines) else 1)


if __name__ == "__main__":
    main()
