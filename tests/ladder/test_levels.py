"""The ladder as a whole, and its page in a real browser."""

import shutil

from playwright.sync_api import sync_playwright

from ..checkout import replace

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def statuses(report):
    return [rung["status"] for rung in report["levels"]]


def test_each_rung_names_the_command_that_supplies_it(notes):
    report = notes.json("levels")
    assert (report["achieved"], statuses(report)) == (1, ["pass", "pass", "fail", "fail", "fail"])
    remedies = ("nifra capabilities snapshot", "nifra manifest emit", "executor")
    for rung, remedy in zip(report["levels"][2:], remedies, strict=True):
        assert remedy in rung["reasons"][0]
    assert [notes.run("levels", "--min", n).exit_code for n in "125"] == [0, 1, 2]

    notes.run("capabilities", "snapshot")
    notes.run("manifest", "emit")
    assert notes.json("levels")["achieved"] == 3
    assert statuses(notes.json("levels", "--min", "1")) == ["pass"] * 2 + ["skipped"] * 3


def test_nothing_holds_or_runs_above_a_rung_that_was_skipped(notes):
    notes.run("capabilities", "snapshot")
    notes.run("manifest", "emit")
    with (notes.root / "app.py").open("a") as app:
        app.write('open("was-run", "w").close()\n')
    report = notes.json("levels", "--lints-only", "--min", "3")
    assert statuses(report)[:4] == ["fail", "blocked", "blocked", "skipped"]
    assert (report["achieved"], any(rung["ok"] for rung in report["levels"])) == (-1, False)
    assert not (notes.root / "was-run").exists()


def test_the_page(notes, tmp_path):
    markup = "/<img src=x onerror=alert(1)>"
    notes.run("capabilities", "snapshot")
    replace(notes.root / "app.py", '"/health"', f'"{markup}"')
    file = tmp_path / "ladder.html"
    notes.run("levels", "--lints-only", "--html", str(file))

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, loaded, complaints = browser.new_page(), [], []
        page.on("request", lambda request: loaded.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())

        def shown():
            return [
                " ".join(t.split()) for t in page.locator("tbody button:visible").all_inner_texts()
            ]

        assert page.locator(".ladder > li").count() == 5
        assert shown() == [f"GET {markup}", "GET /notes", "POST /notes"]
        page.check("[name=failing]")
        assert shown() == [f"GET {markup}"]
        page.uncheck("[name=failing]")
        page.select_option("[name=having]", "-db.write")
        page.fill("[name=text]", "notes")
        assert (shown(), page.inner_text("output")) == (["GET /notes"], "1 of 3 routes")
        page.click("tbody button:visible")
        assert "store.py" in page.inner_text(".detail:visible")
        assert (loaded, complaints, page.locator("img").count()) == ([file.as_uri()], [], 0)
