"""The rule engine, and the names that a rule file needs."""

from ..core.diagnostics import Evidence, Level, Place
from .definition import Finding, Rule, Stage, rule
from .project import Project

__all__ = ["Evidence", "Finding", "Level", "Place", "Project", "Rule", "Stage", "rule"]
