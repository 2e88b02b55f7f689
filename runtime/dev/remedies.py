"""Common failures, each with its cause and its fix. The first that matches wins.

A pattern is searched in `Name: message`, and its groups fill `{0}` and `{1}`.
"""

import re

from ..records import Problem

UNHANDLED = "NIFRA_UNHANDLED"
HYDRATION = (
    r"Hydration (?:failed|completed but|[\w ]{0,24}[Mm]ismatch)|A tree hydrated but|while hydrating"
    r"|Minified React error #(?:418|421|422|423|425)\b|Text content (?:did|does) not match"
    r"|(?:Expected|Did not expect) server HTML|did not match\. Server:|during hydration"
    r"|will cause a hydration error|Attempting to hydrate|Failed to hydrate"
    r"|hydration_(?:mismatch|failed|\w+_changed)|DOM nodes for hydration key"
    r"|Expected a DOM node of type"
)

# fmt: off
_REMEDIES = (
    ("HYDRATION", HYDRATION,
     "The first render in the browser differs from the HTML that the server sent.",
     "Render both from the same data. Move the time, random values, the locale and `window` into "
     "an effect or a mounted hook, and check for invalid nesting such as <div> in <p>."),
    ("SCRIPT_LOAD", r"^ScriptLoadError|Failed to fetch dynamically imported module",
     "The script or one of its imports was not found, did not compile, or was blocked by the CSP.",
     "See its status with `nifra inspect`. Build the frontend, or correct the path."),
    ("NOT_JSON", r"Unexpected token '<'.*not valid JSON",
     "A fetch got an HTML page, most likely an error page, where it expected JSON.",
     "Find the request with `nifra inspect`, and check `response.ok` before `response.json()`."),
    ("UNDEFINED_VALUE", r"Cannot (?:read|set) properties of (?:undefined|null)|^TypeError.* is undefined$",
     "The code uses a value that is not there: data yet to arrive, or a field of another name.",
     "Compare the field with the response (`nifra run`), and handle the time before it loads."),
    ("FRONTEND_DOWN", r"^FrontendUnreachable",
     "Nothing answers at the address that `--frontend` names.",
     "Start the frontend's dev server, or correct the address."),
    ("SYNTAX", r"^(?:Syntax|Indentation|Tab|Compile)Error",
     "The file cannot be parsed.",
     "Correct the marked line, or an unclosed bracket or quote before it."),
    ("CIRCULAR_IMPORT", r"partially initialized module '([\w.]+)'",
     "`{0}` imports a module that imports it back.",
     "Move what both need into a third module, or import it inside the function that uses it."),
    ("MISSING_MODULE", r"No module named '([\w.]+)'",
     "The project's Python has no `{0}`: it is not installed, or the path is misspelt.",
     "Install and declare the package that provides it, or correct the import. "
     "`nifra doctor` shows which Python is used."),
    ("MISSING_NAME", r"cannot import name '(\w+)' from '([\w.]+)'",
     "`{1}` does not define `{0}`: it was renamed, or belongs to another version.",
     "`nifra types {0}` gives an import that works."),
    ("MISSING_PACKAGE", r"(?:requires \"|The `|^ImportError: )(python-multipart|email-validator)",
     "The framework needs `{0}` for this, and does not install it.",
     "Install and declare `{0}`."),
    ("TEMPLATE_MISSING", r"^Templates?(?:NotFound|DoesNotExist): '?([^\s']*)",
     "No template folder holds `{0}`.",
     "Create it, or correct the name or the folder. Django also needs its app in INSTALLED_APPS."),
    ("TEMPLATE_TAG", r"Invalid (?:block tag on line \d+|filter): '(\w+)'|No filter named '(\w+)'",
     "The template uses a tag or filter that is not loaded, or closes the wrong block.",
     "Check its spelling and its block. In Django, `{{% load %}}` its library."),
    ("TEMPLATE_SYNTAX", r"^Template(?:Syntax|Assertion)Error",
     "The template cannot be parsed.",
     "Correct the marked line, or close the block that was opened before it."),
    ("TEMPLATE_VALUE", r"^(?:UndefinedError|VariableDoesNotExist)",
     "The template uses a value that the view did not pass.",
     "Add it to the template's context, or correct its name."),
    ("NO_SUCH_ROUTE", r"^(?:NoReverseMatch|BuildError|NoMatchFound|NoRouteMatchFound)",
     "A URL is built for a route name that does not exist, or without its parameters.",
     "Compare with `nifra routes`. The name includes its blueprint or namespace."),
    ("SCHEMA_BEHIND", r"no such (?:table|column)|has no column named|doesn't exist\W*$"
     r"|(?:relation|column) \S+ (?:of relation \S+ )?does not exist|Unknown column",
     "The database lacks a table or column that the code uses.",
     "Create and apply the migration (`manage.py makemigrations` and `migrate`, or `alembic "
     "upgrade head`), and check that the app uses the database that you mean."),
    ("DUPLICATE_ROW", r"UNIQUE constraint failed|violates unique constraint|Duplicate entry",
     "A row with this unique value exists already.",
     "Catch IntegrityError, roll back, and answer 409."),
    ("CONSTRAINT", r"^(?:IntegrityError|NotNullViolation|ForeignKeyViolation)",
     "The row lacks a required value, or refers to one that does not exist.",
     "Validate the input before the write, or give the column a default."),
    ("DATABASE_LOCKED", r"database is locked",
     "Another connection holds a write transaction on the SQLite file.",
     "Commit or close each connection when its request ends, and keep transactions short."),
    ("SQLITE_THREAD", r"SQLite objects created in a thread",
     "One connection is shared by requests, which run in different threads.",
     "Open one for each request. With an engine's pool, pass `check_same_thread=False`."),
    ("POOL_EXHAUSTED", r"QueuePool limit",
     "Sessions are opened and not closed.",
     "Open each in a `with` block, or in a dependency that yields it."),
    ("LAZY_LOAD", r"^(?:MissingGreenlet|DetachedInstanceError)|greenlet_spawn has not been called",
     "An attribute is loaded lazily, after its session has closed or without an await.",
     "Load it in the query with `selectinload`, and set `expire_on_commit=False`."),
    ("ROLLBACK", r"^(?:PendingRollbackError|TransactionManagementError|InFailedSqlTransaction)",
     "An earlier statement of this transaction failed.",
     "Roll back where that error is caught. In Django, catch it outside `atomic()`."),
    ("ROW_MISSING", r"^(?:\w*DoesNotExist|NoResultFound)",
     "The query expects exactly one row, and there is none.",
     "Answer 404: `get_object_or_404` in Django, `one_or_none()` and a check in SQLAlchemy."),
    ("SEVERAL_ROWS", r"^Multiple(?:ObjectsReturned|ResultsFound)",
     "The query expects exactly one row, and there are several.",
     "Narrow the filter, or add a unique constraint."),
    ("UNKNOWN_FIELD", r"^FieldError",
     "The query names a field that the model does not have.",
     "Use one of the choices in the message."),
    ("UNREACHABLE", r"[Cc]onnection refused|connection attempts failed|unable to open database",
     "A service that the app needs is not running, or its address is wrong.",
     "Start it, or correct its URL in the .env file."),
    ("SYNC_IN_ASYNC", r"^SynchronousOnlyOperation",
     "An async view uses the ORM's blocking methods.",
     "Use `aget`, `acreate` and `async for`, or wrap the code in `sync_to_async`."),
    ("NOT_AWAITED", r"'coroutine' object|type coroutine|<coroutine object|unawaited coroutine"
     r"|it was a coroutine",
     "An async function was called without `await`.",
     "Add `await` to the call."),
    ("NOT_AWAITABLE", r"can't be used in 'await' expression|object can't be awaited",
     "`await` stands before a function that is not async.",
     "Remove the `await`."),
    ("NESTED_LOOP", r"called from a running event loop|event loop is already running",
     "An async handler starts a second event loop.",
     "`await` the coroutine instead."),
    ("RESPONSE_SHAPE", r"^ResponseValidationError",
     "What the handler returned does not fit its `response_model` or return annotation.",
     "Return the fields that the message names, or change the model."),
    ("RESPONSE_MODEL", r"Invalid args for response field",
     "A parameter or the return type is of a class that pydantic cannot validate.",
     "Wrap the parameter in `Depends(...)`, or give the route a `response_model`."),
    ("SETTINGS", r"validation errors? for (\w*(?:Settings|Config))\b",
     "`{0}` lacks a variable, or got one of the wrong type.",
     "Set it in the app's .env file, or pass `--env-file`."),
    ("VALIDATION", r"validation errors? for (\w+)",
     "The code builds a `{0}` from data that does not fit it.",
     "Correct the fields in the message. For request data, declare the model as a parameter."),
    ("NO_RESPONSE", r"did not return a valid response|didn't return an HttpResponse",
     "A path through the view returns nothing, or something that is no response.",
     "Return a response on every path."),
    ("NOT_SERIALIZABLE", r"type (\w+) is not JSON serializable",
     "JSON has no form for a `{0}`.",
     "Convert it to a dict, a list, a string or a number first."),
    ("NOT_A_DICT", r"non-dict objects to be serialized",
     "JsonResponse takes only a dict by default.",
     "Wrap the value in a dict, or pass `safe=False`."),
    ("OUTSIDE_CONTEXT", r"Working outside of (application|request) context",
     "Flask's {0} context is used at import, in a thread, or in a stream after the view returned.",
     "Use `with app.app_context():` or `stream_with_context`, or read the values in the view."),
    ("DUPLICATE_ENDPOINT", r"overwriting an existing endpoint function: (\w+)",
     "Two views are named `{0}`, often through a decorator that does not keep the name.",
     "Rename one, or add `@functools.wraps` to the decorator."),
    ("PATH_PARAMETER", r"^TypeError: ([\w.<>]+)\(\) got an unexpected keyword argument '(\w+)'",
     "`{0}` has no parameter `{1}`. For a view, the path's parameters must match its own.",
     "Give the parameter the same name in both places."),
    ("SECRET_KEY", r"no secret key was set|SECRET_KEY setting must not be empty",
     "Sessions are signed with a key, and none is set.",
     "Set SECRET_KEY from an environment variable."),
    ("HOST", r"^DisallowedHost",
     "Django does not accept this Host header.",
     "Add the host to ALLOWED_HOSTS in the development settings."),
    ("APPS_NOT_READY", r"^AppRegistryNotReady|settings are not configured",
     "Models or settings are used before Django is set up.",
     "Import them after `get_wsgi_application()` or `django.setup()`, never in an `__init__.py`."),
    ("APP_NOT_INSTALLED", r"isn't in an application in INSTALLED_APPS",
     "The model's app is not installed, or is imported under another path.",
     "Add it to INSTALLED_APPS, and import it by that same path."),
    ("MISSING_MIDDLEWARE", r"(\w+Middleware) must be installed",
     "The request has this only with `{0}`.",
     "Add `{0}` to the app."),
    ("MISSING_VARIABLE", r"^KeyError: '([A-Z][A-Z\d_]+)'$",
     "`{0}` is not set in the environment or the config.",
     "Set it in the app's .env file, or pass `--env-file`."),
    ("MISSING_INPUT", r"^(?:MultiValueDictKeyError|BadRequestKeyError)",
     "The request lacks a field that the view reads with `[...]`.",
     "Read it with `.get(...)`, and answer 400 where it is missing."),
    ("NONE_VALUE", r"'NoneType' object",
     "A value is None, most often from a lookup that found nothing.",
     "Check for None before the marked line, and answer 404 where a row is missing."),
    ("UNDEFINED_NAME", r"name '(\w+)' is not defined|^ReferenceError: (\S+) is not defined",
     "`{0}` is misspelt, or was not imported.",
     "Import or define it. `nifra check` finds these before they run."),
    ("NO_CAUSE_GIVEN", r"^ServerError",
     "The app answered 500, and neither raised nor logged an exception.",
     "Log the exception where it is caught, with `logger.exception`."),
    ("CRASH", r"^Exited",
     "The process ended by itself or was killed. Signal 9 may mean that memory ran out, and "
     "signal 11 a fault in a native library.",
     "See its last lines with `nifra logs`."),
)
# fmt: on


def remedy_for(problem: Problem) -> tuple[str, str | None, str | None]:
    """Its code, cause and fix; or those of what caused it."""
    for code, pattern, cause, fix in _REMEDIES:
        if found := re.search(pattern, f"{problem.name}: {problem.message}"):
            words = [*filter(None, found.groups()), "", ""]
            return f"NIFRA_{code}", cause.format(*words), fix.format(*words)
    return remedy_for(problem.cause) if problem.cause else (UNHANDLED, None, None)
