from collections.abc import Iterator
from typing import Annotated

from ....analyzers.contracts.model import shape_of
from ....core.diagnostics import Evidence, Record
from ....core.errors import NifraError
from ....core.suggest import did_you_mean
from ....ladder.profiles import Profile, profiles_of
from ...command import Command, Context, argument
from ...paging import Omitted, PagedInput, page
from ...terminal import describe_chain, describe_omitted, plain, styled


class ExplainInput(PagedInput, kw_only=True):
    route: Annotated[list[str], argument("Any of: a method, a path, an effect.")] = []


class Explained(Record):
    route: str
    chain: list[Evidence]
    effect: str | None = None
    unfollowed: str | None = None


class Explanation(Record):
    routes: int
    effects: list[Explained]
    omitted: Omitted | None = None


def run(wanted: ExplainInput, context: Context) -> Explanation:
    """Show the chain of calls from a route to each of its effects."""
    with context.analysis() as analysis:
        profiles = profiles_of(analysis)
    effect = ""
    for word in " ".join(wanted.route).split():
        if word.startswith("/") or word.upper() in {p.method for p in profiles}:
            profiles = _narrowed(profiles, word)
        else:
            effect = word
    found = [
        *(Explained(p.label, c, name) for p in profiles for name, c in sorted(p.effects.items())),
        *(Explained(p.label, c, None, name) for p in profiles for name, c in p.unfollowed.items()),
    ]
    if effect and not (found := [item for item in found if item.effect == effect]):
        known = ", ".join(sorted({name for p in profiles for name in p.effects})) or "none"
        raise NifraError(f"No such route has the effect `{effect}`.", f"Their effects: {known}.")
    return Explanation(len(profiles), *page(found, wanted, context.budget))


def _narrowed(profiles: list[Profile], word: str) -> list[Profile]:
    chosen = [p for p in profiles if shape_of(word) == shape_of(p.path) or word.upper() == p.method]
    if not chosen:
        hint = did_you_mean(word, {profile.path for profile in profiles})
        raise NifraError(
            f"No such route has the path `{word}`.", f"{hint}`nifra routes` lists them."
        )
    return chosen


def render(result: Explanation, wanted: ExplainInput, context: Context) -> Iterator[str]:
    for item in result.effects:
        what = item.effect or f"not followed: {item.unfollowed}"
        yield f"{styled(item.route, 'heading')}  {plain(what)}"
        yield from describe_chain(item.chain)
    yield from describe_omitted(result.omitted)
    if not (result.effects or result.omitted):
        yield "No effect was found."


COMMAND = Command(ExplainInput, run, render)
