"""A report against the baseline: what is new in it, and accepting all of it."""

from ..analyzers.analysis import Analysis
from ..core.diagnostics import Record
from . import baseline
from .definition import Stage
from .engine import Report
from .registry import all_rules


class BaselineSummary(Record):
    accepted: int
    stale: int  # entries whose finding is gone


def apply_baseline(report: Report, analysis: Analysis) -> tuple[Report, BaselineSummary | None]:
    """The report without the findings that nifra.baseline.json accepts."""
    accepted = baseline.read_baseline(analysis.workspace.root)
    if not accepted:
        return report, None
    new, unmatched = baseline.not_accepted(report.diagnostics, accepted, analysis.snapshot)
    stale = unmatched - _unchecked(unmatched, report)
    types_hold = report.typecheck == "fail" and not any(_is_of_types(d.code) for d in new)
    return (
        Report(new, "pass" if types_hold else report.typecheck),
        BaselineSummary(len(report.diagnostics) - len(new), stale.total()),
    )


def update_baseline(report: Report, analysis: Analysis) -> None:
    root = analysis.workspace.root
    kept = _unchecked(baseline.read_baseline(root), report)
    found = baseline.keys_of(filter(baseline.is_acceptable, report.diagnostics), analysis.snapshot)
    baseline.write_baseline(root, baseline.Baseline(found) | kept)


def _unchecked(entries: baseline.Baseline, report: Report) -> baseline.Baseline:
    """The entries of which this run can say nothing: their rule was left out, or could not run."""
    idle = {d.code for d in report.diagnostics if not baseline.is_acceptable(d)}
    idle |= {*filter(_is_of_types, all_rules())} if report.typecheck == "skipped" else set()
    return baseline.Baseline({key: n for key, n in entries.items() if key.code in idle})


def _is_of_types(code: str) -> bool:
    return code in all_rules() and all_rules()[code].stage is Stage.TYPES
