"""What each library call does.

A call is named as the flow analysis names it: `sqlalchemy.orm.Session().query().first`. The first
pattern that matches the whole name decides. Any other call into a package that is listed here does
nothing; one into a package that is not listed is not followed.
"""

import re
import sys
from functools import lru_cache
from typing import Final

from ..flow.tables import DATABASES

# Beside the effects, what a closer look at the call decides.
SQL: Final = "runs the SQL text that it is given"
FRAGMENT: Final = "makes a statement, or a part of one, of the text that it is given"
STATEMENT: Final = "runs a statement object"
OPENS: Final = "opens a file in the mode that it is given"
COMMITS: Final = "writes the loaded models that were changed"
CHANGES: Final = "changes a loaded model"
DYNAMIC: Final = "runs code that is not known"

Does = tuple[str, ...]
Table = dict[str, Does]
READ: Final = ("db.read",)
WRITE: Final = ("db.write",)
_BOTH = READ + WRITE
_NET, _EMAIL, _QUEUE, _PROCESS = ("net",), ("email",), ("queue",), ("process",)
_FS_READ, _FS_WRITE = ("fs.read",), ("fs.write",)

_SENDS = r".*\.(get|post|put|patch|delete|head|options|request|send|stream|urlopen|ws_connect)"
_HTTP: Table = {
    r".*(\.(headers|cookies|params|extensions)|(json|Response|get|post)\(\))\..*": (),
    _SENDS: _NET,
}
_BUILDS_A_CLIENT = r".*\.(_?[A-Z]\w*|from_url|close|aclose)"
_SERVICE: Table = {_BUILDS_A_CLIENT: (), r".*": _NET}
_DRIVER: Table = {
    r".*\.(execute\w*|fetch(row|val|_all|_one|_val)?|iterate|prepare|sql|copy(_expert)?)": (SQL,),
    r".*\.(copy_from|copy_\w*to_table)": WRITE,
    r".*\.callproc": (DYNAMIC,),
}
_PATH: Table = {
    r".*\.(read_(text|bytes)|iterdir|r?glob|walk|exists|is_(file|dir)|l?stat)": _FS_READ,
    r".*\.(write_(text|bytes)|mkdir|touch|unlink|rmdir|rename|chmod|(sym|hard)link_to)": _FS_WRITE,
    r".*\.open(_file)?": (OPENS,),
}
_OS: Table = {
    r"\w+\.(os\.)?(listdir|scandir|walk|l?stat)": _FS_READ,
    r".*\.path\.(exists|is(file|dir)|get(size|.time))": _FS_READ,
    r"\w+\.(os\.)?(remove|unlink|rename|replace|mkdir|makedirs|rmdir|removedirs|chmod|chown"
    r"|(sym)?link|truncate|utime)": _FS_WRITE,
    r"os\.(system|popen|fork|kill(pg)?|startfile|(exec|spawn|posix_spawn)\w*)": _PROCESS,
    r"\w+\.(fd)?open": (OPENS,),
    r"aiofiles\.tempfile\.\w+": _FS_WRITE,
}

QUERY_ENDS: Final = (
    "all|first|one|one_or_none|scalar|count|paginate|(get|first|one)_or_404|get|get_one"
)
_SESSION = r".*([sS]ession\w*(\(\))*|Connection\(\)|(connect|connection|begin)\(\)|[eE]ngine\(\))"
_ALCHEMY: Table = {
    r".*\.(exec_driver_sql|cursor\(\)\.execute\w*)": (SQL,),
    r".*\.text": (FRAGMENT,),
    r".*\.(execute|exec|stream|stream_scalars)": (STATEMENT,),
    rf"{_SESSION}\.scalars?": (STATEMENT,),
    rf"{_SESSION}\.(add|add_all|delete|delete_all|bulk_\w+)": WRITE,
    rf"{_SESSION}\.merge(_all)?": _BOTH,
    rf"{_SESSION}\.(get|get_one|refresh)|.*\.(\w+_or_404|paginate|reflect)": READ,
    r".*\.(commit|flush|begin|begin_nested)": (COMMITS,),
    r"[\w.]*\.(insert|update|delete)|.*(Table|SQLAlchemy)\(\)\.(insert|update|delete)": WRITE,
    r".*\.(create_all|drop_all)|.*\.([qQ]uery)\b.*(?<!\.info)\.(update|delete)": WRITE,
    r".*\.sqlmodel_update|.*\.flag_modified": (CHANGES,),
    rf".*\.[qQ]uery\b.*\.({QUERY_ENDS}|filter|filter_by|order_by)|.*\.query": READ,
}

QUERYSET_READS: Final = (
    "a?(get|first|last|count|exists|aggregate|latest|earliest|in_bulk|iterator|contains)|all|filter"
    "|exclude|values|values_list|order_by|annotate|distinct|select_related|prefetch_related|only"
    "|defer|select_for_update|dates|datetimes|extra"
)
QUERYSET_WRITES: Final = "a?(create|update|delete|bulk_create|bulk_update|add|remove|clear|set)"
_ROWS = r".*(\.objects|_manager|Manager|QuerySet|get_queryset|filter_queryset)\b.*"
_DJANGO: Table = {
    r".*\.(cursor\(\)|CursorWrapper\(\))\.execute\w*|.*\.raw": (SQL,),
    r".*\.(callproc|call_command|Signal\(\)\.a?send\w*)": (DYNAMIC,),
    r"django\.core\.mail\b.*\.(send\w*|mail_admins|mail_managers)|.*\.email_user": _EMAIL,
    r".*PasswordResetForm\(\)\.save": READ + _EMAIL,
    r"django\.tasks\..*\.a?enqueue": _QUEUE,
    r".*([sS]torage\b.*|File\(\))\.(save|delete)": _FS_WRITE,
    r".*[sS]torage\b.*\.(open|exists|listdir|size)|.*\.static\.serve|.*\.views\.serve": _FS_READ,
    r"django\.core\.cache\..*|.*\.(cleaned_data|session|kwargs|GET|POST|META)\.\w+": (),
    r".*\.a?(get|update)_or_create": _BOTH,
    rf"{_ROWS}\.({QUERYSET_WRITES}|a?create_(super)?user)": WRITE,
    rf"{_ROWS}\.({QUERYSET_READS}|get_by_natural_key|get_for_models?)": READ,
    r"django\.(db|shortcuts|contrib\.\w+\.(models|base_user))\b.*\.a?(save|delete)": WRITE,
    r".*(Model\w*Form\w*|(User\w+|Password\w*)Form|formset_factory\(\))\(\)\.save(_m2m)?": WRITE,
    r"django\.contrib\.auth\.(a?login|a?logout|a?update_session_auth_hash)": _BOTH,
    r".*\.(a?get_(object|list)_or_404|a?refresh_from_db|a?authenticate|a?get_user|full_clean"
    r"|has_perms?|get_object|get_queryset|(login|permission)_required|user_passes_test"
    r"|staff_member_required|(Login|Permission)RequiredMixin)": READ,
    r".*(Model\w*Form|AuthenticationForm)\(\)\.is_valid": READ,
    r".*(Create|Update|Delete|PasswordChange|PasswordResetConfirm|Login)View\(\)\.(post|put|delete"
    r"|form_valid)": _BOTH,
    r".*(ModelFormMixin|DeletionMixin|LogoutView)\(\)\.(post|delete|form_valid)": _BOTH,
    r"django\.contrib\.admin\b.*\(\)\.post": _BOTH,
    r"django\.contrib\.admin\b.*\(\)\.(get|head)": READ,
    r".*PasswordResetView\(\)\.(post|form_valid)": READ + _EMAIL,
    r".*((List|Detail|Update|Delete|Archive\w*)View|ObjectMixin)\(\)\.(get|head)": READ,
}
_REST_FRAMEWORK: Table = {
    r".*Serializer\(\)\.(create|update)|.*(ModelSerializer|get_serializer)\(\)\.save": WRITE,
    r".*ObtainAuthToken\(\)\.post|.*\.get_or_create": _BOTH,
    rf"{_ROWS}\.({QUERYSET_WRITES})|.*\.get_object(_or_404)?\(\)\.(save|delete)": WRITE,
    r".*\.perform_(create|update|destroy)": WRITE,
    r".*(?<!ReadOnly)(ModelViewSet|ModelMixin)\(\)\.(create|update|partial_update|destroy)"
    r"|.*(Create|Update|Destroy)APIView\(\)\."
    r"(post|put|patch|delete|create|\w*update|destroy)": _BOTH,
    r".*(ModelViewSet|ModelMixin|(List|Retrieve)\w*APIView)\(\)\.(list|retrieve|get|head)"
    rf"|.*\.(get_object(_or_404)?|(get|filter|paginate)_queryset)|{_ROWS}\.({QUERYSET_READS})"
    r"|.*\.permissions\.(?!AllowAny)\w+|.*ModelSerializer\(\)\.is_valid": READ,
}
_DOCUMENTS: Table = {
    r".*\.(find_one_and\w+|get_or_create|update_or_create)": _BOTH,
    r".*\.((insert|update|delete|replace|bulk|create|drop|save)(_\w+)?)": WRITE,
    r".*\.((find|count|get|fetch)(_\w+)?|aggregate|distinct|select|filter|all|first|exists)": READ,
    r".*\.(execute_(sql|query\w*)|raw)": (SQL,),
}
_SERVES_FILES: Table = {
    r".*\.(FileResponse|StaticFiles|send_file|send_from_directory|send_static_file)": _FS_READ,
    r"litestar\..*\.File": _FS_READ,
    r".*FileStorage\(\)\.save": _FS_WRITE,
}
_PUBLISHES = (
    r".*\.(delay|apply_async|send_task|enqueue\w*|send|send_and_wait|send_with_options|kiq|produce"
    r"|(basic_)?publish|defer(_async)?|async_task)"
)

_SHARED: dict[str, Table] = {
    " ".join(DATABASES): _DRIVER,
    "sqlalchemy sqlmodel flask_sqlalchemy": _ALCHEMY,
    "pymongo motor beanie mongoengine peewee tortoise": _DOCUMENTS,
    "requests httpx aiohttp urllib3 niquests": _HTTP,
    "fastapi starlette litestar flask quart werkzeug": _SERVES_FILES,
    "openai anthropic stripe twilio slack_sdk elasticsearch minio pywebpush": _SERVICE,
    "paramiko ldap ldap3 grpc websockets dns ftplib imaplib poplib xmlrpc": _SERVICE,
    "celery rq django_rq arq dramatiq huey taskiq procrastinate django_q": {_PUBLISHES: _QUEUE},
    "kombu pika aio_pika kafka aiokafka confluent_kafka nats": {_PUBLISHES: _QUEUE},
    "smtplib aiosmtplib flask_mail flask_mailman fastapi_mail emails resend sendgrid yagmail": {
        r".*\.send\w*": _EMAIL
    },
    "boto3 aioboto3 botocore": {
        r".*\.send_(raw_|templated_|bulk_\w*)?email": _EMAIL,
        r".*\.(send_messages?(_batch)?|publish(_batch)?)": _QUEUE,
        r".*\.(client|resource|generate_presigned_\w+|get_paginator)": (),
        **_SERVICE,
    },
    "redis aioredis valkey flask_redis": {
        r".*\.(publish|xadd|[lr]push)": _QUEUE + _NET,
        **_SERVICE,
    },
    "os aiofiles": _OS,
    "io codecs gzip bz2 lzma tarfile": {r"\w+\.open": (OPENS,)},
}
_CALLS: dict[str, Table] = {
    **{package: table for packages, table in _SHARED.items() for package in packages.split()},
    "django": _DJANGO,
    "rest_framework": _REST_FRAMEWORK,
    "builtins": {r"builtins\.open": (OPENS,), r"builtins\.(eval|exec)": (DYNAMIC,)},
    "pathlib": _PATH,
    "anyio": {**_PATH, r".*\.(run|open)_process": _PROCESS, r".*\.connect_tcp": _NET},
    "asyncio": {r".*\.(create_)?subprocess_(exec|shell)": _PROCESS, r".*\.open_connection": _NET},
    "subprocess": {r"\w+\.(run|call|check_call|check_output|get(status)?output|Popen)": _PROCESS},
    "multiprocessing": {r".*\.(Process|Pool)": _PROCESS},
    "concurrent": {r".*\.ProcessPoolExecutor": _PROCESS},
    "shutil": {
        r"shutil\.(copy(2|file|tree)?|move|\w+_archive)": _FS_READ + _FS_WRITE,
        r"shutil\.(rmtree|chown)": _FS_WRITE,
    },
    "tempfile": {r"tempfile\.(mk[sd]temp|(Named)?Temporary(File|Directory))": _FS_WRITE},
    "zipfile": {r".*\.extract(all)?": _FS_WRITE, r".*\.write": _FS_READ},
    "glob": {r"glob\.i?glob": _FS_READ},
    "shelve": {r"shelve\.open": _FS_READ + _FS_WRITE},
    "socket": {r".*\.(create_connection|connect(_ex)?|sendto|getaddrinfo|gethostby\w+)": _NET},
    "urllib": {r".*\.(urlopen|open)": _NET, r".*\.urlretrieve": _NET + _FS_WRITE},
    "http": {r".*Connection\(\)\.(request|connect)": _NET},
    "pandas": {
        r".*\.read_sql(_query)?": (SQL,),
        r".*\.read_sql_table": READ,
        r".*\.to_sql": WRITE,
        r"pandas\.read_\w+": _FS_READ,
    },
}

_HAVE_NO_EFFECT = """
    pydantic pydantic_core pydantic_settings pydantic_extra_types msgspec attr attrs marshmallow
    typing_extensions annotated_types orjson ujson yaml simplejson msgpack toml tomli bson
    jwt jose bcrypt argon2 passlib pwdlib cryptography Crypto Cryptodome nacl itsdangerous pyotp
    dateutil pytz pendulum arrow whenever croniter babel flask_babel flask_babelplus humanize
    slugify unidecode markupsafe markdown mistune bleach nh3 bs4 lxml jinja2 numpy rich click
    loguru structlog logfire sentry_sdk opentelemetry prometheus_client packaging cachetools
    tenacity more_itertools shortuuid ulid sqlglot sqlparse jsonschema email_validator validators
    wtforms flask_wtf flask_login flask_restful flask_restx flask_jwt_extended flask_cors ninja
    corsheaders csp asgiref django_filters drf_spectacular yarl
"""
_PURE = sys.stdlib_module_names.union(_HAVE_NO_EFFECT.split())

# What these give may be anything, the project's own objects included.
OPAQUE: Final = re.compile(
    r"(flask|quart)\.(globals\.)?(g|current_app)\.\w+\b.+|flask_login\.current_user\..*"
    r"|.*\.(state|user|instance|object|extensions|(get_)?object(_or_404)?\(\))\..*"
    rf"|(sqlalchemy|sqlmodel|flask_sqlalchemy)\..*\.({QUERY_ENDS}|scalars|scalar_one\w*|exec|merge"
    r"|query)\b.*\..*|django\.(db\.models\.Model|contrib\.auth|apps|utils\.module_loading)\b.*\(\).*"
    r"|(builtins|typing|copy|contextvars|contextlib|asyncio|anyio|functools|itertools|importlib"
    r"|collections|dataclasses|threading|concurrent|pickle|cachetools|asgiref)\..*\(\).*"
)


@lru_cache(maxsize=16384)
def does(name: str) -> Does | None:
    """None if nothing is known of the library."""
    package = name.partition(".")[0]
    patterns = _CALLS.get(package)
    if patterns is None:
        return () if package in _PURE else None
    return next((found for pattern, found in patterns.items() if re.fullmatch(pattern, name)), ())
