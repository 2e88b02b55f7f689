"""The variables that gates, commands and components get. An API key is not among them."""

import os
import re
from collections.abc import Collection

_HARMLESS = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|CI|XDG_\w+_HOME"
    r"|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV)|UV_PROJECT_ENVIRONMENT|PYENV_(ROOT|VERSION)"
    r"|PYTHON(PATH|HOME|NOUSERSITE|UTF8|DONTWRITEBYTECODE|PYCACHEPREFIX)|DJANGO_SETTINGS_MODULE"
    r"|(DY)?LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)|SYSTEMROOT|PATHEXT|USERPROFILE|(LOCAL)?APPDATA"
)


def filtered_environment(also: Collection[str] = ()) -> dict[str, str]:
    """A list of what may pass: no list of what may not could name every secret."""
    return {k: v for k, v in os.environ.items() if k in also or _HARMLESS.fullmatch(k)}
