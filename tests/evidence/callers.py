"""Calls each route of the app in the current folder, and prints who got through to the handler.

Arguments: `module:name` or a Django settings module; then the requests, as JSON.
"""

import json
import os
import sys
from importlib import import_module

MEMBER = {"Authorization": "Bearer member"}


def client_for(reference):
    module, _, name = reference.partition(":")
    if not name:
        os.environ["DJANGO_SETTINGS_MODULE"] = module
        import_module("django").setup()
        client = import_module("django.test").Client(enforce_csrf_checks=True)
        return client, client.generic
    app = getattr(import_module(module), name)
    if hasattr(app, "test_client"):
        client = app.test_client()
        return client, lambda method, path, **more: client.open(path, method=method, **more)
    testing = "litestar.testing" if hasattr(app, "asgi_router") else "starlette.testclient"
    client = import_module(testing).TestClient(app)
    client.follow_redirects = False
    return client, client.request


def reaches(client, send, method, path, headers):
    if method != "WS":
        return "reached" in send(method, path, headers=headers).text
    try:
        with client.websocket_connect(path, headers=dict(headers)) as socket:
            return socket.receive_text() == "reached"
    except Exception:  # each framework refuses a socket with an error of its own
        return False


def main(reference, requests):
    sys.path.insert(0, os.getcwd())
    client, send = client_for(reference)
    callers = {"stranger": {}, "member": MEMBER, "again": MEMBER, "flooder": MEMBER}
    answers = [
        {who: reaches(client, send, *request, headers) for who, headers in callers.items()}
        for request in json.loads(requests)
    ]
    print(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
