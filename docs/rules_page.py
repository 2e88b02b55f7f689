"""Writes rules.md from the rules themselves: `make docs`."""

from pathlib import Path

from nifra.rules.registry import all_rules

PAGE = Path(__file__).with_name("rules.md")
PAGE_TEXT = """\
# Rules

<!-- Written by docs/rules_page.py: edit that, or the rule's docstring, and run `make docs`. -->

`nifra check` applies all of these rules. For a rule's whole page, with a wrong and a right example:

```sh
nifra rule NF-R002
```

| Code | Name | Level | Reports |
| --- | --- | --- | --- |
{rows}
NF-C rules check that a project's parts agree, NF-R rules its routes and NF-S rules its security.
The last two leave test code alone. Codes are never renumbered or reused.

## Silencing a finding

Put a comment on the reported line. Separate several codes with commas.

<!-- doc-check: skip - one line of a function -->
```python
if supplied == expected:  # nifra: ignore[NF-S002]
```

In TypeScript and JavaScript the comment starts with `//`. To accept many old findings at once, use
[a baseline](adoption.md#the-baseline).

## Changing a rule's level

An error makes `nifra check` exit with 1. A warning does so only with `--strict`. Set another level
in the [config](configuration.md), by the rule's code or name:

```toml
[tool.nifra.rules]
NF-S007 = "off"
unmounted-router = "error"
```
"""


def page() -> str:
    rules = (rule for rule in all_rules().values() if rule.code.startswith("NF-"))
    rows = (f"| {rule.code} | {rule.name} | {rule.level} | {rule.summary} |\n" for rule in rules)
    return PAGE_TEXT.format(rows="".join(rows))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
