"""`nifra dev`: the app on a real server, and the feed of what it and its pages saw."""
