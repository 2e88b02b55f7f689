"""Which rows answer a question, and in which order."""

import math
from collections.abc import Mapping

from .index import E, Index, shelf_of
from .terms import adjacent_terms, terms_of

_LEAST_SHARE = 0.35
_SHARE_OF_THE_BEST = 0.55
_SCORE_OF_THE_BEST = 0.2
_HEAVIEST_WORD = 5.0
_PHRASE_IN_NAME = 0.7


def ranked(
    index: Index, shape: type[E], query: str, shelf: int | None, favours: Mapping[int, float]
) -> dict[int, float]:
    """Best first: BM25, raised by how much of the question a row has, and has in its heading.

    By itself, BM25 puts a short text that repeats one word above a long one that has them all.
    """
    terms = terms_of(query)
    matches, size = [index.matching(shape, term) for term in terms], index.size(shape)
    weights = [min(math.log(1 + (size + 1) / (len(rows) or 1)), _HEAVIEST_WORD) for rows in matches]
    shares = _shares(matches, weights)
    if shelf:
        shares = {row: share for row, share in shares.items() if shelf_of(row) == shelf}
    least = max(_LEAST_SHARE, _SHARE_OF_THE_BEST * max(shares.values(), default=0))
    if not (rows := [row for row, share in shares.items() if share >= least]):
        return {}
    in_name = _shares([index.matching(shape, f"name : {term}") for term in terms], weights)
    if phrases := adjacent_terms(terms):  # "a field validator" means `field_validator`
        for row in index.matching(shape, f"name : ({phrases})"):
            in_name[row] += _PHRASE_IN_NAME
    scores = {
        row: score * shares[row] * (1 + in_name.get(row, 0)) * favours.get(shelf_of(row), 1)
        for row, score in index.scores(shape, " OR ".join(terms), rows).items()
    }
    lowest = _SCORE_OF_THE_BEST * max(scores.values(), default=0)
    good = (row for row, score in scores.items() if score >= lowest)
    return {row: scores[row] for row in sorted(good, key=scores.__getitem__, reverse=True)}


def _shares(matches: list[list[int]], weights: list[float]) -> dict[int, float]:
    shares: dict[int, float] = {}
    for rows, weight in zip(matches, weights, strict=True):
        share = weight / sum(weights)
        both = {row: shares[row] + share for row in shares.keys() & rows}
        shares |= dict.fromkeys(rows, share)
        shares |= both
    return shares
