"""Finding a call with which each route does its work, and the routes that read what it wrote."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...analyzers.contracts.choices import ANY_KIND
from ...analyzers.contracts.model import Schema
from .executor import Exchange
from .guessing import climbed
from .judge import got_through
from .links import collection_of, is_id, quotes_for, sources_of, surely_names
from .operations import Operation
from .quotes import Quote, answers_quoted
from .records import Call, Input
from .regexes import matches, matching
from .samples import FORMATS, Slot
from .trees import ABSENT, Place, at, changed, is_holder
from .trials import Recipe, Trials

_MOST_LINKS_TRIED = 6
_MOST_READ_BACKS = 3

Links = dict[Place, list[str]]


class Recipes:
    def __init__(self, trials: Trials, examples: Mapping[str, Mapping[str, Any]]) -> None:
        self._trials = trials
        self._examples = examples
        self._operations = [*trials.operations.values()]
        self._answers: dict[Operation, Exchange | None] = {}
        self._seeking: list[Operation] = []
        self._waited: set[Operation] = set()  # for one that was still being sought
        self._sought: Counter[Operation] = Counter()

    def of(self, operation: Operation) -> Recipe:
        self._answer_of(operation)
        return self._trials.recipes[operation.label]

    def _answer_of(self, operation: Operation) -> Exchange | None:
        """None too while it is being sought. A route that lacked it is sought once more."""
        if operation in self._seeking:
            self._waited.update(self._seeking[self._seeking.index(operation) + 1 :])
            return None
        is_due = (
            operation in self._waited
            and self._sought[operation] < 3
            and not self._answers.get(operation)
        )
        if operation not in self._answers or is_due:
            self._waited.discard(operation)
            self._sought[operation] += 1
            self._seeking.append(operation)
            self._answers[operation] = self._search(operation)
            self._seeking.pop()
        if operation in self._waited and not self._answers[operation]:
            self._waited.update(self._seeking)
        return self._answers[operation]

    def _search(self, operation: Operation) -> Exchange | None:
        trials, samples = self._trials, operation.samples
        usual, full = (samples.sample(operation.guessed, full=full) for full in (False, True))
        if "body" in full and "body" not in usual and operation.writes:
            usual["body"] = samples.sample(operation.guessed["properties"]["body"])
        links = self._links(operation, usual, guessing=False)
        usual, full = (self._settled(operation, given) for given in (usual, full))
        recipe = Recipe(_linked(usual, links), _linked(full, links))
        answer = self._first_to_work(operation, recipe, usual)
        trials.recipes[operation.label] = recipe
        recipe.works = bool(answer and got_through(answer))
        recipe.uses = trials.used_by(recipe.usual)
        for slot in operation.slots:
            value = at(recipe.usual, slot.place)
            if value is not ABSENT and not is_holder(value):
                recipe.full = changed(recipe.full, slot.place, value)
        if recipe.works and operation.writes:
            self._learn_what_is_unique(operation, recipe)
        return answer.kept() if answer and recipe.works else None

    def _first_to_work(self, operation: Operation, recipe: Recipe, plain: Input) -> Exchange | None:
        """It becomes the usual call."""
        tried: list[Input] = []
        is_found = False  # whatever it names
        for given in self._guesses(operation, recipe, plain):
            if len(tried) == 1 and (answer := self._with_new_texts(operation, recipe, tried[0])):
                return answer
            for plenty in () if given in tried else (False, True):
                answer = self._trials.attempt(operation, given, plenty=plenty)
                if answer and got_through(answer):
                    recipe.usual, recipe.needs_plenty = given, plenty
                    return answer
                if not (answer and answer.sources and answer.status in (400, 402, 409)):
                    break
                if not is_found and any(answers_quoted(given)):
                    is_found, recipe.usual = True, given
            tried.append(given)
        if found := climbed(self._trials, operation, recipe, plenty=is_found):
            recipe.usual, recipe.needs_plenty = found[0], is_found
        return found and found[1]

    def _with_new_texts(
        self, operation: Operation, recipe: Recipe, given: Input
    ) -> Exchange | None:
        """Another route may have taken the usual name or address."""
        fresh = Recipe(given, given, unique=self._free(operation, given, str))
        if not (operation.writes and fresh.unique):
            return None
        answer = self._trials.attempt(operation, self._trials.varied(operation, fresh, given))
        if answer and got_through(answer):
            recipe.usual = given
            return answer
        return None

    def _free(self, operation: Operation, given: Input, kind: type) -> list[Slot]:
        """The slots that hold a sample of that type, and no id or example."""
        examples = self._examples.get(operation.label, {})
        return [
            slot
            for slot in operation.slots
            if slot.name not in examples
            and type(value := at(given, slot.place)) is kind
            and value == operation.samples.sample(slot.schema, slot.name)
        ]

    def _guesses(self, operation: Operation, recipe: Recipe, plain: Input) -> Iterator[Input]:
        yield (usual := recipe.usual)
        self.link_the_optional(operation, recipe)
        yield recipe.full
        for given, linked in ((plain, usual), (recipe.full, recipe.full)):
            links = self._links(operation, given, guessing=True)
            for rank in range(min(max(map(len, links.values()), default=0), _MOST_LINKS_TRIED)):
                yield _linked(given, links, rank)
            yield given
            yield from self._copies(operation, linked)

    def _settled(self, operation: Operation, given: Input) -> Input:
        """With the configured examples, and a path that the router takes."""
        examples = self._examples.get(operation.label, {})
        for slot in operation.slots:
            pattern = f"^(?:{operation.facts.patterns.get(slot.name, '.*')})$"
            if slot.name in examples and isinstance(slot.place[-1], str):
                quote = Quote(operation.label, ("example", slot.name))
                given = changed(given, slot.place, quote.text)
            elif slot.place[0] == "path" and not matches(pattern, str(at(given, slot.place))):
                texts = (FORMATS["uuid"].format(n=1), matching(pattern, 0, 1) or "1")
                given = changed(given, slot.place, texts[not matches(pattern, texts[0])])
        unknown = examples.keys() - {slot.name for slot in operation.slots}
        for name in sorted(unknown):
            place = ("body" if operation.writes else "query", name)
            given = changed(given, place, Quote(operation.label, ("example", name)).text)
        return given

    def _links(self, operation: Operation, given: Input, *, guessing: bool) -> Links:
        """Without `guessing`, the first route that has an id for a slot is the only one asked."""
        links: Links = {}
        examples = self._examples.get(operation.label, {})
        for slot in operation.slots:
            if (
                at(given, slot.place) is ABSENT
                or slot.name in examples
                or not _may_link(operation, slot)
            ):
                continue
            quotes: list[Quote] = []
            for source in sources_of(operation, slot, self._operations, guessing=guessing):
                if (guessing or not quotes) and (answer := self._answer_of(source)):
                    quotes += quotes_for(operation, slot, answer)
            texts = [quote.text for quote in quotes]
            if texts in links.values():  # `from_id` and `to_id` name two of a kind
                known = self._trials.operations
                texts = [q._replace(back=int(known[q.route].writes)).text for q in quotes]
            if texts:
                links[slot.place] = texts
        return links

    def link_the_optional(self, operation: Operation, recipe: Recipe) -> None:
        links = self._links(operation, recipe.full, guessing=False)
        optional = {p: quotes for p, quotes in links.items() if at(recipe.usual, p) is ABSENT}
        recipe.full = _linked(recipe.full, optional)

    def _copies(self, operation: Operation, given: Input) -> Iterator[Input]:
        """What another route was sent or gave under the same names: a login after a sign-up."""
        names = {s.name: s for s in operation.slots if at(given, s.place) is not ABSENT}
        names = {name: s for name, s in names.items() if not is_holder(at(given, s.place))}

        def shared(other: Operation) -> int:
            return len(
                names.keys() & {slot.name for slot in other.slots if slot.place[0] == "body"}
            )

        posts = [o for o in self._operations if o.method == "POST" and o is not operation]
        for source in sorted(filter(shared, posts), key=shared, reverse=True)[:2]:
            if answer := self._answer_of(source):
                copy = given
                for name, slot in names.items():
                    for own in (name, *["email"] * (name == "username")):
                        if at(answer.sent, ("body", own)) is not ABSENT:
                            quote = Quote(source.label, ("sent", "body", own))
                            yield (copy := changed(copy, slot.place, quote.text))

    def _learn_what_is_unique(self, operation: Operation, recipe: Recipe) -> None:
        """By making the same call again: first with new texts, then with new numbers too."""
        texts, numbers = (self._free(operation, recipe.usual, kind) for kind in (str, int))
        ids = [slot for slot in numbers if is_id(slot)]
        tried: list[list[Slot]] = []
        for recipe.unique in ([], texts, texts + ids, texts + numbers):
            if recipe.unique not in tried:
                tried.append(recipe.unique)
                again = self._trials.attempt(operation, recipe.usual)
                if again and got_through(again):
                    return
        recipe.unique = texts

    def add_read_backs(self, write: Operation) -> None:
        """The first is the one that must, or must no longer, find the resource."""
        recipe, answer = self.of(write), self._answer_of(write)
        base = f"{write.shape}/{{}}" if write.method == "POST" else write.shape
        is_action = write.method == "POST" and not any(o.shape == base for o in self._operations)
        base = write.shape.rpartition("/")[0] if is_action else base
        parent = write.shape[: write.shape.rfind("}") + 1]

        def readers_at(shape: str) -> list[Operation]:
            is_item = shape.endswith("}")
            found = (
                reader
                for reader in self._operations
                if reader.method == "GET" and len(reader.parameters) == shape.count("{}")
                if reader.shape == shape or (is_item and reader.shape.startswith(shape))
            )
            return sorted(found, key=lambda reader: len(reader.shape))[:_MOST_READ_BACKS]

        own = readers_at(base) if "}" in base or not is_action else []
        for reader in dict.fromkeys((*own, *(readers_at(parent) if parent else ()))):
            given, expect = self.of(reader).usual, None
            if answer and write.method == "POST" and not is_action and reader in own:
                given, is_sure = self._reading(write, answer, reader)
                expect = "present" if is_sure and reader.shape == base else None
            elif write.method == "DELETE" and reader.shape == base and base.endswith("}"):
                expect = "absent"
            recipe.read_backs.append(Call(reader.label, given, expect=expect))

    def _reading(self, write: Operation, answer: Exchange, reader: Operation) -> tuple[Input, bool]:
        """The input with which a reader asks for what was made, and whether that is sure."""
        recipe, place = self.of(reader), ("path", reader.parameters[-1])
        slot = next(slot for slot in reader.slots if slot.place == place)
        used = Quote.parse(at(recipe.usual, place))
        if recipe.works and used and used.route == write.label:
            return recipe.usual, True
        sure = [q for q in quotes_for(reader, slot, answer) if surely_names(q, slot, answer)]
        if sure and collection_of(reader, slot.name) == write.shape:
            return changed(recipe.usual, place, sure[0].text), True
        return recipe.usual, False


def _may_link(operation: Operation, slot: Slot) -> bool:
    choices: list[tuple[str, Schema]] = operation.samples.choices(slot.schema)
    kind, schema = choices[0]
    is_scalar = kind in ("integer", "number", "string", ANY_KIND) and "enum" not in schema
    is_text = kind == "string" and schema.get("format") != "uuid"
    return is_scalar and slot.place != ("body",) and (is_id(slot) or not is_text)


def _linked(given: Input, links: Links, rank: int = 0) -> Input:
    """Where places have different numbers of links, the shorter lists start again."""
    for place, quotes in links.items():
        if at(given, place) is not ABSENT:
            given = changed(given, place, quotes[rank % len(quotes)])
    return given
