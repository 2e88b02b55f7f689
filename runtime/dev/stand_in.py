"""What answers while the app is down: the reason, as a page or as JSON."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import msgspec

from ..child.dev.asgi import answer, serve_watched
from ..child.dev.policy import is_loopback
from ..child.dev.ties import CURRENT
from .intake import OF_THE_APP, Intake
from .records import Diagnosis, ErrorEntry
from .serving import App, own_watcher

_STYLE = "font: 15px/1.5 ui-monospace, monospace; margin: 3em; color-scheme: light dark"


def stand_in(
    failure: ErrorEntry,
    intake: Intake,
    on_report: Callable[[dict[str, Any]], None],
    on_request: Callable[[], None],
) -> App:
    async def app(_: Any, __: Any, send: Any) -> None:
        served = CURRENT.get()
        assert served
        intake.feed.link(served.id, failure.id)
        if not is_loopback(served.headers.get("host", "")):
            await answer(send, 503, "The app is down.")
        elif "text/html" in served.headers.get("accept", ""):
            await answer(send, 503, _page(failure.diagnostic), "text/html")
        else:
            body = msgspec.json.encode({"error": failure.diagnostic, "untrusted": True})
            await answer(send, 503, body.decode(), "application/json")
        on_request()

    return partial(serve_watched, app, own_watcher(OF_THE_APP, intake, on_report))


def _page(diagnosis: Diagnosis) -> str:
    parts = ["<h1>The app is down</h1>", f"<pre>{escape(diagnosis.message)}</pre>"]
    if frame := diagnosis.codeframe:
        marks = {frame.line: ">"}
        lines = (f"{marks.get(n.line, ' ')} {n.line:>4} | {n.text}\n" for n in frame.lines)
        parts.append(f"<h2>{escape(frame.file)}</h2><pre>{escape(''.join(lines))}</pre>")
    parts += [f"<p>{escape(text)}</p>" for text in (diagnosis.cause, diagnosis.fix) if text]
    head = '<head><title>The app is down</title><link rel="icon" href="data:,"></head>'
    return f'<!doctype html><html style="{_STYLE}">{head}<body>{"".join(parts)}</body></html>'
