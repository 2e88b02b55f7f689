"""Sources, sinks and sanitisers.

A library call is named by how its callee was reached: `sqlite3.connect().cursor().execute`. A call
that is in no table is a sanitiser: its result has no marks.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from ..python import nodes as n
from ..python.text import last_name
from .values import DANGERS, DIGEST, HOST, PATH, REQUEST, SECRET, SQL, UNRESOLVED, UNTRUSTED

EventKind = Literal[
    "sql", "redirect", "returned_url", "http", "file", "log", "compare", "blocking", "watched"
]
PlaceholderStyle = Literal["qmark", "format", "numeric", "named"]

REQUEST_OBJECTS = frozenset(
    {
        "flask.request",
        "quart.request",
        "quart.websocket",
        "django.HttpRequest",
        "django.WSGIRequest",
    }
    | {"rest_framework.Request", "litestar.ASGIConnection"}
    | {
        f"{p}.{name}"
        for p in ("fastapi", "starlette", "litestar")
        for name in ("Request", "WebSocket", "HTTPConnection")
    }
)
REQUEST_FIELDS = {
    **dict.fromkeys(
        ("args", "authorization", "body", "cookies", "COOKIES", "data", "files", "FILES", "form",
         "GET", "get_data", "get_json", "headers", "json", "META", "path_params", "POST",
         "query_params", "query_string", "receive_json", "receive_text", "referrer", "values",
         "view_args", "iter_text", "iter_json"),
        UNTRUSTED,
    ),
    **dict.fromkeys(("path", "full_path", "get_full_path", "path_info"), SQL | PATH | REQUEST),
}  # fmt: skip
TRUSTED_KEYS = re.compile(r"REMOTE_\w+|SERVER_\w+|SCRIPT_NAME|wsgi\..*")
OWN_HOST_KEYS = frozenset({"host", "http_host", "x-forwarded-host", "x-forwarded-proto"})

SCALAR_TYPES = re.compile(
    r"builtins\.(int|float|bool)|uuid\.UUID|decimal\.Decimal|datetime\.\w+|ipaddress\.\w+|\w+\.Literal"
    r"|bson\.ObjectId|pendulum\.\w+|pydantic\w*\.(con(int|float|decimal|date)|UUID\d|\w*Date[Tt]ime"
    r"|\w+Date|\w+(Int|Float|Bool)|IPv\w+|Secret\w+)"
)
SCALAR_FIELDS = re.compile(
    r"\w*(Choice|Integer|Float|Decimal|Boolean|Date|Time|UUID|Slug|Regex|Related|Select|Radio|IPAddress)\w*Field"
)

# Methods and attributes of any value, with the marks that their result keeps.
_ALL = UNTRUSTED | SECRET | DIGEST
KEEPS_MARKS = {
    **dict.fromkeys(
        ("strip", "lstrip", "rstrip", "lower", "upper", "casefold", "title", "encode", "decode",
         "removeprefix", "removesuffix", "replace", "copy", "split", "rsplit", "partition"),
        _ALL,
    ),
    **dict.fromkeys(
        ("isdigit", "isalnum", "isalpha", "isnumeric", "isdecimal", "isidentifier", "startswith",
         "endswith", "count", "index", "find", "exists", "is_file", "is_dir", "is_valid", "save",
         "size", "port", "isoformat", "strftime", "hex", "stat", "is_relative_to"),
        0,
    ),
    "resolve": UNTRUSTED & ~UNRESOLVED,
    **dict.fromkeys(("name", "stem", "suffix"), UNTRUSTED & ~PATH),  # of a path
    **dict.fromkeys(("path", "query", "fragment", "scheme"), UNTRUSTED & ~HOST),  # of a URL
}  # fmt: skip
DUMPS_FIELDS = frozenset({"dict", "model_dump", "_asdict"})
VALIDATORS = frozenset({"builtins.int", "builtins.float", "uuid.UUID", "ipaddress.ip_address"})

# Calls whose result has the marks of their arguments, less those that they remove.
CARRIERS = {
    **dict.fromkeys(
        ("builtins.str", "builtins.repr", "builtins.bytes", "builtins.format", "json.loads",
         "json.dumps", "orjson.loads", "base64.b64decode", "base64.urlsafe_b64decode",
         "urllib.unquote", "urllib.unquote_plus", "urllib.parse_qs", "urllib.urlunparse",
         "urllib.Request", "textwrap.dedent", "django.iri_to_uri", "django.force_str", "httpx.URL",
         "psycopg.SQL", "psycopg2.SQL", "builtins.next", "builtins.filter", "django.resolve_url",
         "string.Template"),
        _ALL,
    ),
    **dict.fromkeys(
        ("os.join", "os.expanduser", "os.fspath", "os.dirname", "posixpath.join", "pathlib.Path",
         "pathlib.PurePath", "anyio.Path", "urllib.urlparse", "urllib.urlsplit"),
        UNTRUSTED,
    ),
    **dict.fromkeys(
        ("os.abspath", "os.realpath", "os.normpath", "posixpath.normpath"), UNTRUSTED & ~UNRESOLVED
    ),
    "os.basename": SQL | REQUEST,
    "html.escape": DANGERS & ~SQL,
}  # fmt: skip
SAME_ITEMS = frozenset(
    {
        f"builtins.{name}"
        for name in ("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter")
    }
)
SQL_CLAUSES = frozenset(
    {"sqlalchemy.text", "sqlmodel.text", "sqlalchemy.literal_column", "flask_sqlalchemy.text"}
)
# Library calls whose result is text, and so is a secret if it is given a secret's name.
GIVES_TEXT = frozenset(
    {"encode()", "decode()", "dumps()", "sign()", "get_random_string()", "make_token()"}
)
READS_SETTING = frozenset({"os.getenv", "decouple.config"})
NEVER_RETURNS = re.compile(r"(flask\w*|quart|werkzeug|apiflask)\.abort|sys\.exit")
MASKS = re.compile(r"mask|redact|hash|truncat|obfusc|saniti|scrub|censor|encrypt|fingerprint", re.I)

# Calls that run a function in another thread, with the position of that function.
HANDOFFS = {
    "to_thread": 0, "run_in_threadpool": 0, "run_sync": 0, "run_in_executor": 1, "add_task": 0,
    "submit": 0, "BackgroundTask": 0,
}  # fmt: skip
THREAD_CLASSES = frozenset({"threading.Thread", "multiprocessing.Process"})
THREAD_WRAPPERS = frozenset({"sync_to_async", "database_sync_to_async", "asyncify", "run_sync"})


class Sink(NamedTuple):
    kind: EventKind
    danger: int
    position: int | None  # none for the receiver
    keywords: tuple[str, ...] = ()
    width: int = 1  # how many arguments, from that position on


_VERBS = "get|post|put|patch|delete|head|options"
_HTTP = (
    r"(requests(\.api)?|requests\.(sessions\.)?[Ss]ession\(\)|httpx|httpx\.(Async)?Client\(\)"
    r"|aiohttp\.(client\.)?ClientSession\(\)|urllib3|urllib3\.PoolManager\(\))"
)
DATABASES: dict[str, PlaceholderStyle | None] = {
    "sqlite3": "qmark", "aiosqlite": "qmark", "duckdb": "qmark", "pyodbc": "qmark",
    "psycopg": "format", "psycopg2": "format", "psycopg_pool": "format", "pymysql": "format",
    "MySQLdb": "format", "mysql": "format", "aiomysql": "format", "aiopg": "format",
    "django": "format", "asyncpg": "numeric", "sqlalchemy": "named", "sqlmodel": "named",
    "flask_sqlalchemy": "named", "databases": "named", "peewee": None, "tortoise": None,
    "pandas": None,
}  # fmt: skip
EXECUTES = frozenset(
    {"execute", "executemany", "executescript", "exec_driver_sql", "execute_sql", "raw"}
)
_SQL_METHODS = (
    f"{'|'.join(EXECUTES)}|exec|scalars?|stream|fetch(row|val|_all|_one|_val)?|read_sql(_query)?"
    "|execute_query(_dict)?|execute_fetchall|RawSQL|sql"
)
RUNS_STATEMENT = frozenset({"all", "first", "one", "one_or_none", "count", "scalar", "paginate"})
SQL_SINK = Sink("sql", SQL, 0, ("sql", "query", "statement", "raw_query", "operation"))
SQL_WORDS = re.compile(
    r"\b(select|insert|update|delete|where|order by|from|drop|create|alter)\b", re.I
)
DATABASE_NAMES = re.compile(r"(^|_)(cur|cursor|conn|connection|db|database|session|engine|pool|c)$")

_SINKS = {
    rf"({'|'.join(DATABASES)})\b.*\.({_SQL_METHODS})": SQL_SINK,
    r"django\..*\.extra": Sink("sql", SQL, 99, ("where", "select", "order_by", "tables")),
    r"(starlette|fastapi)\..*RedirectResponse|(flask|quart|werkzeug|django)\.(\w+\.)?redirect"
    r"|django\..*HttpResponse(Permanent)?Redirect|litestar\..*Redirect": Sink(
        "redirect", HOST, 0, ("url", "location", "to", "redirect_to", "path")
    ),
    rf"{_HTTP}\.({_VERBS})|urllib\.request\.url(open|retrieve)"
    r"|http\.client\.HTTPS?Connection": Sink("http", HOST, 0, ("url", "host")),
    rf"({_HTTP}|aiohttp)\.(request|stream)": Sink("http", HOST, 1, ("url",)),
    r"(builtins|io|codecs|os|gzip|aiofiles)\.open|anyio\.open_file|(flask|quart)\.(helpers\.)?send_file"
    r"|(starlette|fastapi)\..*FileResponse|litestar\..*\.File": Sink(
        "file", PATH, 0, ("file", "path", "path_or_file")
    ),
    r"(flask|quart)\.(helpers\.)?send_from_directory": Sink("file", PATH, 0, ("directory",)),
    r"shutil\.copy(2|file)?": Sink("file", PATH, 0, ("src", "dst"), width=2),
    r"(pathlib|anyio)\..*\.(open|(read|write)_(text|bytes))": Sink("file", PATH, None),
}
_BLOCKING = re.compile(
    r"time\.sleep|os\.system|urllib\.request\.url(open|retrieve)|socket\.create_connection"
    r"|subprocess\.(run|call|check_call|check_output|get(status)?output|Popen\(\)\.(wait|communicate))"
    rf"|(requests(\.api|\.(sessions\.)?[Ss]ession\(\))?|httpx(\.Client\(\))?)\.({_VERBS}|request|send|stream)"
    r"|smtplib\.SMTP(_SSL)?(\(\)\.(send\w+|login|starttls))?|django\.core\.mail\.send_mail"
    r"|(sqlalchemy|sqlmodel)\b(?!.*[aA]sync).*(Session\(\)|(sessionmaker|scoped_session)\(\)\(\)|Connection\(\)|(connect|begin)\(\))"
    r"\.(execute|exec|exec_driver_sql|scalars?|get|commit|flush|refresh|merge"
    r"|query\(\).*\.(all|first|one|one_or_none|count|scalar|delete|update|get))"
    r"|(sqlite3|psycopg2?|pymysql|MySQLdb)\.(connect|Connection|Cursor)\(\)(\.cursor\(\))?\.execute\w*"
    r"|(psycopg2?|pymysql|MySQLdb)\.connect"
    r"|redis\.(client\.)?((Strict)?Redis(\.from_url)?|from_url)\(\)\.(?!pipeline|pubsub|lock|close|register_script)\w+"
    r"|boto3\.((session\.)?Session\(\)\.)?client\(\)\.(?!generate_presigned|get_paginator|get_waiter)\w+"
    r"|boto3\..*resource\(\)\..*\.((get|put|update|delete)_item|query|scan|(up|down)load_file\w*|put)"
    r"|pymongo\.MongoClient\(\).*\.(find_one\w*|(insert|update|delete|replace)_(one|many)|count_documents|aggregate)"
    r"|(openai\.OpenAI|anthropic\.Anthropic)\(\)[\w.]*\.create|stripe\.[\w.]+\.(create|retrieve|list|modify)"
)
_LOGGERS = re.compile(
    r"(logging|loguru|structlog|celery\.utils\.log)\b.*|(flask|quart)\..*\.logger\.\w+|.*\.get_?[lL]ogger\(\).*"
)
LOG_METHODS = frozenset(
    {
        "debug",
        "info",
        "warning",
        "warn",
        "error",
        "exception",
        "critical",
        "fatal",
        "log",
        "trace",
        "success",
    }
)
LOGGER_NAMES = re.compile(r"(^|_)(log|logger|logging)$", re.I)
_HASHES = re.compile(r"(hmac|hashlib)\.\w+(\(\)\.(hex)?digest)?|base64\.\w+encode")
_FOLLOWED = re.compile(
    r"(requests|httpx|aiohttp|urllib3?|redis|boto3|pymongo|openai|anthropic|smtplib|subprocess|ssl"
    r"|pathlib|anyio|hmac|hashlib|logging|loguru|structlog|itsdangerous|argon2|passlib|re|jwt)\."
    r"|(flask|quart|starlette|fastapi|litestar|django|rest_framework)\.(?!db\.models\.(?!Model))"
    r"|(sqlalchemy|sqlmodel)\..*([sS]ession|[eE]ngine|Connection)|flask_sqlalchemy\."
    rf"|(?!sqlalchemy|sqlmodel)({'|'.join(DATABASES)})\."
    r"|.*\.get_?[lL]ogger$"
)
_LONGEST_NAME = 150


class Meaning(NamedTuple):
    sink: Sink | None
    blocks: bool
    logs: bool
    hashes: bool
    is_followed: bool  # whether what it returns may later be a sink's receiver


@lru_cache(maxsize=1)
def _compiled_sinks() -> list[tuple[re.Pattern[str], Sink]]:
    return [(re.compile(pattern), sink) for pattern, sink in _SINKS.items()]


@lru_cache(maxsize=16384)
def meaning_of(name: str) -> Meaning:
    last = name.rpartition(".")[2]
    return Meaning(
        next((sink for pattern, sink in _compiled_sinks() if pattern.fullmatch(name)), None),
        _BLOCKING.fullmatch(name) is not None,
        name in ("builtins.print", "pprint.pprint")
        or (last in LOG_METHODS and bool(_LOGGERS.fullmatch(name))),
        _HASHES.fullmatch(name) is not None,
        len(name) < _LONGEST_NAME and _FOLLOWED.match(name) is not None,
    )


# Calls and assignments that rules look at for their literal arguments.
WATCHED_WORDS = frozenset(
    {"verify=", "ssl=", "verify_ssl=", "cert_reqs=", "verify_mode=", "verify_certs=", "options="}
    | {"ssl_cert_reqs=", "_create_unverified_context", "_create_default_https_context="}
    | {"set_cookie", "set_signed_cookie", "Cookie", "allow_credentials=", "supports_credentials="}
    | {"CORS", "cross_origin", "@cross_origin", "CORSConfig", "cors"}
)


def is_watched(node: n.Call) -> bool:
    return last_name(node) in WATCHED_WORDS or any(
        name is None or f"{name}=" in WATCHED_WORDS for name, _ in node.keywords
    )
