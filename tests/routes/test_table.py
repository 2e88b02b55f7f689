"""What a running router cannot be asked: apps, places, types as text, and what is not resolved."""

import pytest

from ..support.project import fastapi_app

HEAD = (
    "import os, vendor\nfrom fastapi import APIRouter, FastAPI\napp = FastAPI()\ndef view(): ...\n"
)


def test_every_app_is_listed_under_its_own_name(project):
    factory = """
        from flask import Flask
        def create_app():
            app = Flask(__name__)
            app.add_url_rule("/b", view_func=lambda: "")
            return app
    """
    project.write({"pkg/__init__.py": "", "pkg/api.py": fastapi_app("/a"), "pkg/ui.py": factory})
    routes = project.json("routes")["routes"]
    assert [(r["app"], r["path"]) for r in routes] == [
        ("pkg.api:app", "/a"),
        ("pkg.ui:create_app", "/b"),
    ]


def test_the_place_is_the_handlers_and_none_for_a_librarys(project):
    urls = """
        from django.urls import path
        from django.views.generic import RedirectView
        from views import home
        urlpatterns = [path("", home), path("old/", RedirectView.as_view(url="/"))]
    """
    project.write({"urls.py": urls, "views.py": "HOME = 1\ndef home(request): ...\n"})
    places = {(r["path"], r["file"], r["line"]) for r in project.json("routes")["routes"]}
    assert places == {("/", "views.py", 2), ("/old/", None, None)}


def test_types_are_shown_as_they_would_be_written(project):
    source = """
        from typing import Annotated, Literal, Optional
        from fastapi import FastAPI, Query
        from pydantic import BaseModel
        class Item(BaseModel): ...
        Size = Annotated[int, Query(gt=0)]
        app = FastAPI()
        @app.put("/items/{key}")
        def save(
            key: int, item: Item, size: Size, mode: Optional[Literal["a", "b"]] = None
        ) -> dict[str, list[Item]]: ...
    """
    project.write({"app.py": source})
    (route,) = project.json("routes")["routes"]
    assert route["query"] == "{ size: int, mode?: Literal['a', 'b'] | None }"
    assert (route["body"], route["response"]) == ("Item", "dict[str, list[Item]]")
    assert route["call"] == (
        'client.PUT("/items/{key}", { params: { path: { key }, query: { size } }, body })'
    )


def test_both_arms_of_an_undecided_branch_are_conditional(project):
    branch = 'if vendor.ready():\n    app.get("/a")(view)\nelse:\n    app.get("/b")(view)\n'
    project.write({"app.py": HEAD + branch + 'app.get("/c")(view)'})
    routes = project.json("routes")["routes"]
    assert {r["path"]: r["conditional"] for r in routes} == {"/a": True, "/b": True, "/c": False}


@pytest.mark.parametrize(("version", "paths"), [("0.136.0", []), ("0.137.0", ["/late"])])
def test_an_older_fastapi_loses_a_route_added_after_inclusion(project, version, paths):
    late = 'router = APIRouter()\napp.include_router(router)\nrouter.get("/late")(view)'
    project.write({"app.py": HEAD + late, "requirements.txt": f"fastapi=={version}"})
    assert project.paths() == paths


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("app.get(vendor.path())(view)", "vendor.path"),
        ('app.get(os.environ["ROOT"] + "/a")(view)', "`ROOT` has no default"),
        ("app.include_router(vendor.router)", "vendor.router"),
        ("app.include_router(APIRouter(), prefix=vendor.PREFIX)", "vendor.PREFIX"),
        ("app.include_router(missing)", "`missing` is not defined"),
        ("for router in vendor.routers(): app.include_router(router)", "vendor.routers"),
        ("undefined(app)", "`undefined` is not defined"),
    ],
)
def test_what_is_not_resolved_has_a_place_and_a_reason(project, statement, reason):
    project.write({"app.py": f'{HEAD}{statement}\napp.get("/known")(view)'})
    table = project.json("routes")
    (entry,) = table["unresolved"]
    assert (entry["file"], entry["line"]) == ("app.py", 5)
    assert reason in entry["reason"]
    assert [route["path"] for route in table["routes"]] == ["/known"]


def test_the_project_is_never_run(project):
    trace = project.root / "ran"
    project.write({"app.py": f"open({str(trace)!r}, 'w').close()\n" + fastapi_app("/a")})
    assert project.paths() == ["/a"]
    assert project.findings() == []
    assert not trace.exists()


def test_an_app_that_only_a_script_fills_is_not_conditional(project):
    script = 'def main(): app.get("/a")(view)\nif __name__ == "__main__":\n    main()'
    project.write({"app.py": HEAD + script})
    assert [route["conditional"] for route in project.json("routes")["routes"]] == [False]


def test_apps_from_one_entry_function_are_named_after_their_own_factories(project):
    source = """
        from starlette.applications import Starlette
        from starlette.routing import Route
        def view(request): ...
        def public(): return Starlette(routes=[Route("/a", view)])
        def staff(): return Starlette(routes=[Route("/b", view)])
        def create_apps(): return public(), staff()
        apps = create_apps()
    """
    project.write({"web.py": source})
    assert [r["app"] for r in project.json("routes")["routes"]] == ["web:public", "web:staff"]


def test_admin_views_that_the_project_adds_or_overrides(project):
    admin = """
        from django.contrib import admin
        from django.urls import path
        from .models import Order, Refund
        @admin.register(Order)
        class OrderAdmin(admin.ModelAdmin):
            def get_urls(self):
                export = path("export/", self.admin_site.admin_view(self.export))
                return [export, *super().get_urls()]
            def export(self, request): ...
        class RefundAdmin(admin.ModelAdmin):
            def delete_view(self, request, object_id): ...
        admin.site.register(Refund, RefundAdmin)
    """
    urls = """
        from django.contrib import admin
        from django.urls import path
        urlpatterns = [path("admin/", admin.site.urls)]
    """
    models = "class Order: ...\nclass Refund: ..."
    project.write({"urls.py": urls, "shop/admin.py": admin, "shop/models.py": models})
    routes = {route["path"]: route for route in project.json("routes")["routes"]}
    assert routes.keys() == {
        "/admin/shop/order/export/",
        "/admin/shop/refund/{object_id}/delete/",
        "/admin/{path}",
    }
    for route in (route for route in routes.values() if route["file"]):
        assert route["chain"][-1]["name"].endswith(".admin_view")


@pytest.mark.parametrize("glob", ["src/[ab", "*.{js,ts"])
def test_an_exclude_glob_that_cannot_be_read_is_refused(project, glob):
    project.write({"app.py": fastapi_app("/a"), "nifra.toml": f'exclude = ["{glob}"]'})
    assert "not a valid glob" in project.run("routes").stderr


def test_a_librarys_class_is_not_taken_for_an_instance_of_it(project):
    scan = "import inspect, pages\nfor _, member in inspect.getmembers(pages):\n"
    scan += "    if isinstance(member, APIRouter): app.include_router(member)"
    pages = "from fastapi import APIRouter\nrouter = APIRouter()\nrouter.get('/a')(lambda: 1)"
    project.write({"app.py": HEAD + scan, "pages.py": pages})
    assert project.paths() == ["/a"]
    assert project.json("routes")["unresolved"] == []
