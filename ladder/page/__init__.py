"""The ladder, the routes and their chains as one page that loads nothing."""

import base64
import hashlib
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from string import Template

from ...analyzers.analysis import Analysis
from ...analyzers.effects import EFFECTS
from ...analyzers.evidence import KINDS
from ...core.diagnostics import Evidence
from ..assurance import RouteAssurance, assure
from ..capabilities import Violation, violations
from ..levels import Rung, achieved_by
from ..profiles import Profile, profiles_of


def page_of(analysis: Analysis, rungs: list[Rung]) -> str:
    profiles = profiles_of(analysis)
    judged = {(route.app, route.label): route for route in assure(analysis).routes}
    by_route: dict[str | None, list[Violation]] = {}
    for violation in violations(analysis):
        by_route.setdefault(violation.route, []).append(violation)
    kinds = [*dict.fromkeys([*KINDS, *analysis.workspace.config.assurance.evidence])]
    effects = [*dict.fromkeys([*EFFECTS, *sorted(e for p in profiles for e in p.effects)])]
    rows = (
        _route(p, judged[p.app, p.label], by_route.get(p.label, []), kinds, effects)
        for p in profiles
    )
    page, style, script = (
        files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    achieved = achieved_by(rungs)
    return Template(page).substitute(
        project=escape(analysis.workspace.root.name),
        verdict=f"holds L{achieved}" if achieved >= 0 else "holds no level",
        rungs="\n".join(map(_rung, rungs)),
        kinds=len(kinds),
        effects=len(effects),
        columns="".join(f'<th scope="col"><span>{escape(n)}</span></th>' for n in kinds + effects),
        options="".join(
            f'<option value="{sign}{escape(name)}">{word} {escape(name)}</option>'
            for sign, word in (("+", "with"), ("-", "without"))
            for name in kinds + effects
        ),
        rows="\n".join(rows),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _rung(rung: Rung) -> str:
    reasons = "".join(f"<li>{_with_code(text)}</li>" for text in rung.reasons + rung.unchecked)
    return (
        f'<li class="{rung.status}"><b>L{rung.level}</b><h3>{rung.name}</h3>'
        f'<span class="status">{rung.status}</span><ul>{reasons}</ul></li>'
    )


def _with_code(text: str) -> str:
    pieces = escape(text).split("`")
    return "".join(f"<code>{piece}</code>" if at % 2 else piece for at, piece in enumerate(pieces))


def _route(
    profile: Profile,
    judged: RouteAssurance,
    faults: list[Violation],
    kinds: list[str],
    effects: list[str],
) -> str:
    problems = [f"`{kind}` is required, and missing." for kind in judged.missing]
    problems += [f"`{kind}` is forbidden." for kind in judged.forbidden]
    problems += ["No rule of the policy matches it."] * (judged.rule is None)
    problems += [f"{fault.message}." for fault in faults]
    cells = [
        *(_cell(k, k in profile.evidence, k in judged.missing + judged.forbidden) for k in kinds),
        *(_cell(e, e in profile.effects, any(e in f.effects for f in faults)) for e in effects),
    ]
    detail = "".join(_detail(profile, judged, problems))
    return (
        f'<tbody class="{"failing" if problems else ""}"'
        f' data-text="{escape(f"{profile.label} {profile.handler}".lower())}">'
        '<tr><th scope="row"><button aria-expanded="false">'
        f'<span class="method">{escape(profile.method)}</span> {escape(profile.path)}</button></th>'
        f'{"".join(cells)}</tr><tr hidden><td colspan="{len(cells) + 1}" class="detail">'
        f"{detail}</td></tr></tbody>"
    )


def _cell(name: str, is_present: bool, is_wrong: bool) -> str:
    if not (is_present or is_wrong):
        return "<td></td>"
    has = f' data-has="{escape(name)}"' if is_present else ""
    mark, state = ("●", "") if not is_wrong else ("▲", ": not allowed")
    mark, state = (mark, state) if is_present else ("✕", ": missing")
    return (
        f'<td class="{"wrong" if is_wrong else ""}"{has} title="{escape(name)}{state}">{mark}</td>'
    )


def _detail(profile: Profile, judged: RouteAssurance, problems: list[str]) -> Iterator[str]:
    place = f" at {profile.file}:{profile.line}" if profile.file else ""
    rule = f"The rule `{judged.rule}` owns it." if judged.rule else ""
    yield f"<p>{_with_code(f'`{profile.handler}`{place}. {rule}')}</p>"
    yield from (f'<p class="wrong">{_with_code(problem)}</p>' for problem in problems)
    unfollowed = {f"not followed: {name}": chain for name, chain in profile.unfollowed.items()}
    yield "<dl>"
    for chains in (profile.evidence, profile.effects, unfollowed):
        yield from (f"<dt>{escape(name)}</dt><dd>{_chain(c)}</dd>" for name, c in chains.items())
    yield "</dl>"


def _chain(chain: list[Evidence]) -> str:
    steps = (
        f"<li>{escape(step.message)} <code>{escape(step.file)}:{step.line}</code></li>"
        for step in chain
    )
    return f"<ol>{''.join(steps)}</ol>"
