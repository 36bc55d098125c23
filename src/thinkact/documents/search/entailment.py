"""A small English model that says whether one sentence contradicts or entails another."""

from functools import lru_cache

from thinkact.documents.search.models import ENTAILMENT


@lru_cache(maxsize=1024)  # an answer is judged when it is written, and again when the run ends
def entailment(premise: str, statement: str) -> tuple[float, float]:
    from thinkact.documents.search.encoder import load_encoder

    contradicts, entails, _ = load_encoder(ENTAILMENT).probabilities(premise, statement)
    return contradicts, entails
