"""The capability lockfile (L2): what each route can do."""
