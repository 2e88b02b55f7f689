"""Draws docs/speed.svg from the saved figures: each headline time as a multiple of its peer's."""

import math
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from harness.report import duration
from harness.results import RESULTS, Result, Scenario, load

CHART = Path(__file__).resolve().parents[1] / "docs" / "speed.svg"
HEADLINES = {  # by scenario: its heading, and the start of the names of its cases
    "lints": ("check --lints-only", "nifra check, "),
    "types": ("check with types", "nifra"),
    "routes": ("routes", "nifra routes, "),
    "scale": ("check --lints-only on ten times the code", "check, "),
}
WIDTH, LEFT, RIGHT, TOP, ROW = 860, 470, 770, 84, 24
POWERS = range(-3, 3)
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --line: #d8dee4; --met: #0969da;
  --missed: #bc4c00; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1;
  --line: #30363d; --met: #4493f8; --missed: #f0883e } }
rect { fill: var(--paper) } text { fill: var(--ink) } line { stroke: var(--line) }
.faint { fill: var(--faint) } .heading { font-weight: 600 } .middle { text-anchor: middle }
.end { text-anchor: end } .target { stroke: var(--ink); stroke-width: 2 }
.gap { stroke: var(--faint) } .met { fill: var(--met) } .missed { fill: var(--missed) }
"""


def x_of(ratio: float) -> float:
    share = (math.log10(ratio) - POWERS[0]) / (POWERS[-1] - POWERS[0])
    return round(LEFT + min(max(share, 0), 1) * (RIGHT - LEFT), 1)


def text(x: float, y: float, words: str, kind: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}" class="{kind}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, kind: str = "") -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" class="{kind}"/>'


def dot(x: float, y: float, kind: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="5" class="{kind}"/>'


def row(y: int, result: Result, scenario: Scenario) -> Iterator[str]:
    ratio, target = scenario.ratio(result), result.target
    assert ratio and target
    verdict = "met" if ratio <= target.ratio else "missed"
    name = result.name.removesuffix(", 10x").partition(", ")[2]
    peer = "one copy" if target.peer.endswith(", 1x") else target.peer
    yield text(28, y, name + ", by MCP" * result.name.startswith("nifra_"))
    yield text(280, y, duration(result.median), "end")
    yield text(294, y, f"{peer}, {duration(result.median / ratio)}", "faint")
    yield line(x_of(ratio), y, x_of(target.ratio), y, "gap")
    yield line(x_of(target.ratio), y - 7, x_of(target.ratio), y + 7, "target")
    yield dot(x_of(ratio), y, verdict)
    yield text(WIDTH - 16, y, f"{ratio:.{2 if ratio < 10 else 3}g}\u00d7", f"end heading {verdict}")


def chart(scenarios: dict[str, Scenario]) -> str:
    rows, y = list[str](), TOP
    for name, (heading, start) in HEADLINES.items():
        scenario = scenarios[name]
        rows.append(text(16, y, heading, "heading"))
        for result in scenario.results:
            if result.target and result.name.startswith(start):
                y += ROW
                rows += row(y, result, scenario)
        y += ROW + 10
    title = f"nifra's time as a multiple of a peer's, on {scenario.app.replace('==', ' ')}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 16}" role="img">',
        f"<title>{escape(title)}</title><style>{STYLE}</style>",
        '<rect width="100%" height="100%"/>',
        text(16, 22, title, "heading"),
        text(280, 54, "nifra", "faint end") + text(294, 54, "peer", "faint"),
        line(LEFT + 40, 15, LEFT + 40, 29, "target") + text(LEFT + 48, 22, "target", "faint"),
        dot(LEFT + 118, 22, "met") + text(LEFT + 128, 22, "met", "faint"),
        dot(LEFT + 180, 22, "missed") + text(LEFT + 190, 22, "missed", "faint"),
        text((LEFT + RIGHT) / 2, y, "log scale; further left is faster", "faint middle"),
    ]
    for ratio in (10**power for power in POWERS):
        parts.append(line(x_of(ratio), 66, x_of(ratio), y - 18))
        parts.append(text(x_of(ratio), 54, f"{ratio:g}\u00d7", "faint middle"))
    return "\n".join([*parts, *rows, "</svg>\n"])


if __name__ == "__main__":
    saved = load(RESULTS)
    if missing := [name for name in HEADLINES if name not in saved]:
        sys.exit(f"No chart: run benchmarks/run.py --scenario {' --scenario '.join(missing)}")
    CHART.write_text(chart(saved), encoding="utf-8")
