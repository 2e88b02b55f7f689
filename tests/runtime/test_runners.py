"""`nifra test` on suites that are not written for pytest."""

from .apps import DJANGO

CASES = """
    import unittest
    class Cart({base}):
        def test_passes(self): ...
        def test_fails(self):
            print("context")
            self.assertEqual(1, 2)
        def test_in_part(self):
            for n in (1, 0):
                with self.subTest(n=n):
                    1 / n
        @unittest.skip("later")
        def test_skipped(self): ...
"""
MANAGE = """
    import os, sys
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    from django.core.management import execute_from_command_line
    execute_from_command_line(sys.argv)
"""


def check_suite(project, runner, file):
    result = project.json("test")
    assert (result["runner"], result["errors"]) == (runner, [])
    assert result["counts"] == {"passed": 1, "failed": 2, "errors": 0, "skipped": 1}
    failed, in_part = result["failures"]
    assert (failed["file"], failed["line"], failed["output"]) == (file, 6, "context\n")
    assert in_part["message"].startswith("ZeroDivisionError")
    assert project.json("test", "--match", "passes")["ok"]
    return failed["test"]


def test_django_s_stock_tests(project):
    file = "backend/config/tests.py"
    cases = CASES.format(base="TestCase").replace(
        "unittest\n", "unittest; from django.test import *\n"
    )
    project.write(DJANGO | {"backend/manage.py": MANAGE, file: cases})
    with (project.root / "backend/config/settings.py").open("a") as settings:
        settings.write('DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n')
    again = project.run("test", check_suite(project, "django", file))
    assert (again.exit_code, again.stdout.splitlines()[-1]) == (1, "1 failed, by django's runner.")

    project.write({file: "import absent_module"})
    (broken,) = project.json("test")["failures"]
    assert (broken["phase"], "absent_module" in broken["message"]) == ("collect", True)


def test_a_tests_py_that_pytest_does_not_collect(project):
    project.write({"tests.py": CASES.format(base="unittest.TestCase")})
    assert check_suite(project, "unittest", "tests.py") == "tests.py::Cart::test_fails"


def test_a_project_that_is_set_up_for_pytest_gets_no_other_runner(project):
    project.write({"tests.py": CASES.format(base="unittest.TestCase"), "pytest.ini": ""})
    result = project.json("test")
    assert (result["ok"], result["runner"], result["failures"]) == (False, "pytest", [])
