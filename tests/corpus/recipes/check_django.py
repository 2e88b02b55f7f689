import django
import pytest
from django.conf import settings
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client, override_settings

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["testserver"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    EMAIL_BACKEND="django.core.mail.backends.locmem.EmailBackend",
    INSTALLED_APPS=[
        *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")),
        "rest_framework.authtoken",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
)
django.setup()
call_command("migrate", verbosity=0)

from django.contrib.auth.models import Group, User  # noqa: E402
from rest_framework.authtoken.models import Token  # noqa: E402


@pytest.fixture
def client(recipe, tmp_path):
    with override_settings(ROOT_URLCONF=recipe.__name__, MEDIA_ROOT=tmp_path):
        yield Client()
    Group.objects.all().delete()
    User.objects.all().delete()


def test_django_login(client):
    assert client.get("/me/").url == "/accounts/login/?next=/me/"
    client.force_login(User.objects.create_user("ada"))
    assert client.get("/me/").json() == {"name": "ada"}
    assert client.get("/staff/").status_code == 403
    client.force_login(User.objects.create_superuser("root"))
    assert client.get("/staff/").status_code == 200


def test_django_upload(recipe, client, tmp_path):
    def send(name, content):
        return client.post("/files/", {"file": SimpleUploadedFile(name, content)})

    assert (tmp_path / send("a.pdf", b"pdf").json()["name"]).read_bytes() == b"pdf"
    assert send("a.html", b"text").status_code == 400
    assert send("a.pdf", bytes(recipe.MAX_BYTES + 1)).status_code == 400


def test_django_pagination(client):
    Group.objects.bulk_create(Group(name=str(number)) for number in range(21))
    assert client.get("/groups/?page=9").json() == {
        "items": [{"name": "20"}],
        "page": 2,
        "pages": 2,
    }


def test_django_rest_framework(client):
    token = Token.objects.create(user=User.objects.create_superuser("root"))
    headers = {"Authorization": f"Token {token.key}"}
    assert client.post("/groups/", {"name": "a"}, headers=headers).status_code == 201
    assert [group["name"] for group in client.get("/groups/", headers=headers).json()] == ["a"]
    assert client.get("/groups/").status_code == 401


def test_django_background(recipe, client):
    assert client.post("/groups/", {"name": "tea"}).status_code == 201
    recipe.pool.shutdown()
    assert [message.body for message in mail.outbox] == ["tea"]


def test_django_middleware(recipe):
    with override_settings(
        ROOT_URLCONF="django_login", MIDDLEWARE=["django_middleware.request_id"]
    ):
        assert Client().get("/nowhere/")["X-Request-ID"]
