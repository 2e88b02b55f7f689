"""Which rows answer a question, and in which order."""

import math
from collections.abc import Set

from .index import E, Index, shelf_of
from .terms import terms_of

_LEAST_SHARE = 0.35
_SHARE_OF_THE_BEST = 0.55
_SCORE_OF_THE_BEST = 0.25
_HEAVIEST_WORD = 5.0
_FAVOUR = 1.25


def ranked(
    index: Index, shape: type[E], query: str, shelf: int | None, favoured: Set[int]
) -> list[int]:
    """BM25 alone puts a short text that repeats one word above one that has them all."""
    terms = terms_of(query)
    shares = _shares([index.matching(shape, term) for term in terms], index.size(shape))
    if shelf:
        shares = {row: share for row, share in shares.items() if shelf_of(row) == shelf}
    least = max(_LEAST_SHARE, _SHARE_OF_THE_BEST * max(shares.values(), default=0))
    rows = [row for row, share in shares.items() if share >= least]
    scores = index.scores(shape, " OR ".join(terms), rows) if rows else {}
    for row in scores:
        scores[row] *= shares[row] * (_FAVOUR if shelf_of(row) in favoured else 1)
    lowest = _SCORE_OF_THE_BEST * max(scores.values(), default=0)
    good = (row for row, score in scores.items() if score >= lowest)
    return sorted(good, key=scores.__getitem__, reverse=True)


def _shares(matches: list[list[int]], size: int) -> dict[int, float]:
    """How much of the question each row has, where a rare word counts for more."""
    weights = [min(math.log(1 + (size + 1) / (len(rows) or 1)), _HEAVIEST_WORD) for rows in matches]
    shares: dict[int, float] = {}
    for rows, weight in zip(matches, weights, strict=True):
        share = weight / sum(weights)
        both = {row: shares[row] + share for row in shares.keys() & rows}
        shares |= dict.fromkeys(rows, share)
        shares |= both
    return shares
