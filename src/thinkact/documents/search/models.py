"""Which models search by meaning, and whether the user wants them."""

import os
from typing import TYPE_CHECKING, NamedTuple

from thinkact.core.errors import InputError

if TYPE_CHECKING:
    from thinkact.documents.search.encoder import Encoder


class Pair(NamedTuple):
    embedder: str
    reranker: str


ENGLISH = Pair("sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2")
# Twice as slow, and five times the download.
MULTILINGUAL = Pair(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
)
ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"


class SearchModels:
    def __init__(self) -> None:
        choice = os.environ.get("THINKACT_SEARCH") or "meaning"
        if choice not in ("meaning", "words"):
            raise InputError(f"THINKACT_SEARCH must be meaning or words, not {choice!r}.")
        self.wanted = choice == "meaning"

    def get(self, name: str) -> "Encoder | None":
        """Load a model. Return None if the user chose keyword search, or if the model is none of ours.

        A model that cannot be had raises, since keyword search in its place would give worse answers.
        """
        if not self.wanted or name not in (*ENGLISH, *MULTILINGUAL, ENTAILMENT):
            return None
        from thinkact.documents.search.encoder import load_encoder

        try:
            return load_encoder(name)
        except InputError as error:
            raise InputError(
                f"Could not load the model for search by meaning. {error} "
                "To search by keyword instead, which finds less, set THINKACT_SEARCH=words."
            ) from error
