"""What a route's chain and response leave out, because the framework does."""

SETTINGS = """
    ROOT_URLCONF, INSTALLED_APPS, MIDDLEWARE = "urls", [], []
    REST_FRAMEWORK = {"DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"]}
"""


def routes_of(project, urls):
    project.write({"settings.py": SETTINGS, "urls.py": urls})
    return {route["path"]: route for route in project.json("routes")["routes"]}


def chains_of(project, urls):
    return {
        path: [link["name"].rpartition(".")[2] for link in route.get("chain", ())]
        for path, route in routes_of(project, urls).items()
    }


def test_a_librarys_finished_view_takes_no_default_permissions(project):
    urls = """
        from django.urls import path
        from rest_framework.authtoken.views import ObtainAuthToken
        from rest_framework.views import APIView
        class Own(APIView):
            def post(self, request): ...
        class Token(ObtainAuthToken):
            def post(self, request): ...
        urlpatterns = [path("own", Own.as_view()), path("token", Token.as_view())]
    """
    assert chains_of(project, urls) == {"/own": ["IsAuthenticated"], "/token": []}


def test_a_method_decorator_is_lost_with_the_method_that_a_subclass_replaces(project):
    urls = """
        from django.contrib.auth.decorators import login_required
        from django.urls import path
        from django.utils.decorators import method_decorator
        from django.views import View
        @method_decorator(login_required, name="get")
        class Base(View):
            def get(self, request): ...
        class Replaces(Base):
            def get(self, request): ...
        class Extends(Base):
            def get(self, request): return super().get(request)
        urlpatterns = [path("replaces", Replaces.as_view()), path("extends", Extends.as_view())]
    """
    assert chains_of(project, urls) == {"/replaces": [], "/extends": ["login_required"]}


def test_ninja_takes_no_response_from_a_return_annotation(project):
    urls = """
        from django.urls import path
        from ninja import NinjaAPI, Schema
        api = NinjaAPI()
        class Item(Schema):
            name: str
        @api.get("/annotated")
        def annotated(request) -> Item: ...
        @api.get("/declared", response=Item)
        def declared(request): ...
        urlpatterns = [path("", api.urls)]
    """
    routes = routes_of(project, urls)
    assert not routes["/annotated"].get("response")
    assert "Item" in routes["/declared"]["response"]
