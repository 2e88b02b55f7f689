"""L3: the route manifest, checked against the running router."""
