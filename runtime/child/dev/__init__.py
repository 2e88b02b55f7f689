"""The app on its usual server, watched for `nifra dev`.

nifra also imports `asgi` and `watcher`, to treat the responses that it makes itself alike.
"""
