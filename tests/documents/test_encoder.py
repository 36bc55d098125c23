"""The converted, eight-bit encoders beside the originals in transformers."""

import pytest

from thinkact.documents.search.encoder import load_encoder
from thinkact.documents.search.models import ENGLISH

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
QUERY = "How long is the lease?"
TEXTS = ["The lease runs for ten years from March.", "Tenants may keep one cat.", "Bake for 20 minutes."]


def original(kind, repository, *texts):
    tokens = transformers.AutoTokenizer.from_pretrained(repository)(*texts, return_tensors="pt")
    with torch.no_grad():
        return kind.from_pretrained(repository)(**tokens)[0][0]


def test_the_reranker_gives_the_originals_scores():
    kind = transformers.AutoModelForSequenceClassification
    expected = [original(kind, ENGLISH.reranker, QUERY, text).item() for text in TEXTS]
    assert load_encoder(ENGLISH.reranker).scores(QUERY, TEXTS) == pytest.approx(expected, abs=0.4)


def test_the_embedder_gives_the_originals_vector():
    expected = original(transformers.AutoModel, ENGLISH.embedder, TEXTS[0]).mean(0)
    assert load_encoder(ENGLISH.embedder).vector(TEXTS[0]) @ (expected / expected.norm()).numpy() > 0.97
