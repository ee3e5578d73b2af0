"""The log-probability of one word against another, from the tokens of a model's answer."""

import math
import unicodedata
from dataclasses import dataclass

from ..errors import BakeError
from .address import JudgeError

LEAST_LOG = -30.0  # vLLM writes -9999 for a token that is impossible


@dataclass
class Step:
    """One token of an answer. Tokens are bytes, since one may be a part of a letter."""

    chosen: bytes
    likeliest: list[tuple[bytes, float]]  # tokens that might have come, and their log-probabilities


def plain(text: str) -> str:
    """In lower case, with spaces for punctuation: a server would obey markup such as <image>."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "'-" else " " for c in text.lower())
    return " ".join("".join(kept).split()).strip("'- ")


def check_words(word: str, opposite: str) -> None:
    if not (plain(word) and plain(opposite)) or plain(word) == plain(opposite):
        raise BakeError("Type a Word and its Opposite, such as 'lying' and 'standing'")


def words_begun(answer: bytes, words: list[str], has_ended: bool) -> list[int]:
    """Those that the answer so far could still turn into."""
    raw = answer.decode("utf-8", "ignore")
    text = plain(raw)
    if text and (has_ended or plain(f"{raw}x") != f"{text}x") and raw[-1] not in "'-":
        text += " "  # which tells "harm." from "harmless"
    begun = [n for n, word in enumerate(words) if f"{word} ".startswith(text)]
    return begun or [n for n, word in enumerate(words) if text.startswith(f"{word} ")]


def log_odds(steps: list[Step], word: str, opposite: str) -> float:
    """All spellings of a word count, from the first token that sets it apart from the other."""
    words, chances = [plain(word), plain(opposite)], [0.0, 0.0]
    answer, so_far, unlisted = b"", 1.0, 1.0
    for step in steps:
        listed = [(token, math.exp(max(log, LEAST_LOG))) for token, log in step.likeliest]
        for token, chance in listed:
            if len(begun := words_begun(answer + token, words, not token)) == 1:
                chances[begun[0]] += so_far * chance
        # A word that is not listed is no likelier than the last token that is.
        unlisted = so_far * min(chance for _, chance in listed)
        answer += step.chosen
        so_far *= max((chance for token, chance in listed if token == step.chosen), default=0.0)
        if not so_far or len(words_begun(answer, words, not step.chosen)) != 2:
            break
    if not any(chances):
        raise JudgeError(
            f"The judge answers neither '{word}' nor '{opposite}': try plainer words, or a model "
            "that does not think before it answers"
        )
    first, second = (chance or min(unlisted, max(chances)) for chance in chances)
    return math.log(first / second)
