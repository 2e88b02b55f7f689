"""A backend whose agent is a list of functions, one for each prompt."""

import inspect

from nifra.agent import protocol as p


class Scripted:
    name = "scripted"

    def __init__(self, *steps):
        self.steps = [*steps]
        self.prompts = []
        self.opened = []
        self.closed = 0

    def open(self, surroundings):
        self.opened.append(surroundings)
        return self

    async def prompt(self, message, turn):
        self.prompts.append(message)
        done = self.steps.pop(0)(turn) if self.steps else None
        if inspect.isawaitable(done):
            await done

    async def close(self):
        self.closed += 1


def says(*pieces):
    async def step(turn):
        for piece in pieces:
            await turn.emit(p.MessageDelta(piece))

    return step


def replaces(path, old, new):
    def step(_):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return step


def past(host, session, kind=p.Event):
    return [event for event in host.store.events(session.id) if isinstance(event, kind)]


def types_of(events):
    return [event.__struct_config__.tag for event in events]


async def next_event(session, kind, after=0):
    async for event in session.events(after):
        if isinstance(event, kind):
            return event
    raise AssertionError(f"the session closed with no {kind.__name__}")
