"""Writes rules.md from the rules themselves: `make docs`."""

from pathlib import Path

from nifra.rules.registry import all_rules

PAGE = Path(__file__).with_name("rules.md")
INTRODUCTION = """\
# Rules

`nifra rule CODE` shows a rule's whole page, with a wrong and a right example. Codes are never
renumbered or reused. The NF-R and NF-S rules leave test code alone.

An error makes `nifra check` exit with 1; a warning does so only with `--strict`. The
[config](configuration.md) sets other levels. A comment on the reported line silences a finding:

<!-- doc-check: skip - one line of a function -->
```python
if supplied == expected:  # nifra: ignore[NF-S002]
```

In TypeScript and JavaScript it starts with `//`. Several codes are separated by commas.

| code | name | level | reports |
| --- | --- | --- | --- |
"""


def page() -> str:
    rules = (rule for rule in all_rules().values() if rule.code.startswith("NF-"))
    return INTRODUCTION + "".join(
        f"| {rule.code} | {rule.name} | {rule.level} | {rule.summary} |\n" for rule in rules
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
