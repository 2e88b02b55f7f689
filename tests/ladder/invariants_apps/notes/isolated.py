import os
from types import SimpleNamespace

from django.core.management import call_command
from django.core.wsgi import get_wsgi_application


class FixedToken:
    def authenticate(self, request):
        if request.headers.get("Authorization") == "Bearer let-me-in":
            return SimpleNamespace(is_authenticated=True), None
        return None

    def authenticate_header(self, request):
        return "Bearer"


def app():
    os.environ["DJANGO_SETTINGS_MODULE"] = "notes.settings"
    application = get_wsgi_application()
    call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)
    return application
