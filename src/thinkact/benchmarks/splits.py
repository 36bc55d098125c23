"""Which questions belong to a published evaluation split, and so must not be trained on.

`python -m thinkact.benchmarks.splits DATA` writes `splits.json` again. It holds digests, not questions.
"""

import base64
import hashlib
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from thinkact.benchmarks import Source, get_benchmark, open_world
from thinkact.benchmarks.alfworld import games
from thinkact.benchmarks.alfworld.simulator import open_game
from thinkact.benchmarks.data_files import read_records

FORMAT_VERSION = 1
_FILE = Path(__file__).with_name("splits.json")
_DIGEST_BYTES = 6
_LABEL = re.compile(r"^\s*(?:(?:question|claim) ?: *)+")
_GAME = re.compile(r"your task is to: [^\n]*|you are in the middle of a room\.[^\n]*")


def digest(question: str) -> bytes:
    """Hash a question, ignoring its label, case, spacing, punctuation and where a game states its task."""
    text = unicodedata.normalize("NFKC", question).casefold()
    text = " ".join(sorted(_GAME.findall(text))) or _LABEL.sub("", text)
    return hashlib.sha256(re.sub(r"\W", "", text).encode(errors="replace")).digest()[:_DIGEST_BYTES]


def published_digests() -> Iterator[tuple[str, list[bytes]]]:
    for name, packed in json.loads(_FILE.read_bytes())["splits"].items():
        joined = base64.b64decode(packed)
        yield name, [joined[at : at + _DIGEST_BYTES] for at in range(0, len(joined), _DIGEST_BYTES)]


def published_questions(data: Path) -> dict[str, Iterable[str]]:
    def questions(benchmark: str, pattern: str) -> list[str]:
        samples = (get_benchmark(benchmark).load(Source(file)) for file in (data / benchmark).glob(pattern))
        return [case.question for sample in samples for case in sample.cases]

    def evaluation_part(name: str) -> list[str]:
        files = [file for file in (data / "more" / name).glob("eval*") if "corpus" not in file.name]
        return [record["question"] for _, record in read_records(files, ("question",), name)]

    calls = get_benchmark("bfcl").load(Source(data / "more" / "bfcl", "all")).cases
    # `valid_seen` has the training games' rooms and tasks, so its texts do not identify it.
    unseen = games.load(Source(data / "alfworld" / "eval_games.tar.xz", "valid_unseen")).cases
    # One instruction is also that of a training goal, for another product.
    shop = {split: _shopping(data / "webshop", split) for split in ("test", "train")}
    return {
        "hotpotqa dev": questions("hotpotqa", "*dev*"),
        "fever dev": questions("fever", "*dev*"),
        "alfworld valid_unseen": [f"{case.question}\n{open_game(case).reset()}" for case in unseen],
        "webshop test": shop["test"] - shop["train"],
        "2wiki dev": evaluation_part("2wiki"),
        "musique dev": evaluation_part("musique"),
        "bfcl": [case.question for case in calls],
    }


def _shopping(data: Path, split: str) -> set[str]:
    cases = get_benchmark("webshop").load(Source(data, split)).cases
    return {str(open_world(case.world).reset()) for case in cases if isinstance(case.world, dict)}


if __name__ == "__main__":
    splits = {
        name: base64.b64encode(b"".join(sorted(set(map(digest, questions))))).decode()
        for name, questions in published_questions(Path(sys.argv[1])).items()
    }
    _FILE.write_text(
        json.dumps({"format_version": FORMAT_VERSION, "splits": splits}, indent=1) + "\n", "utf-8"
    )
