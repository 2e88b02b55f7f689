"""The files that hold secrets, by their names."""

from fnmatch import fnmatchcase

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa", "id_ecdsa", "id_ed25519"),
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")


def is_secret_file(name: str) -> bool:
    name = name.lower()
    return not name.endswith(_TEMPLATES) and any(fnmatchcase(name, glob) for glob in SECRET_FILES)
