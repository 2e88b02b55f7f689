"""The project's methods that a library's base class calls, by the library's own method."""

import re
from typing import Final

_FORM = "get_form|get_form_class|get_form_kwargs|get_initial|get_prefix"
_PAGE = (
    "get_queryset|get_object|get_context_data|render_to_response|get_template_names|get_ordering"
    f"|get_paginate_by|paginate_queryset|get_redirect_url|{_FORM}"
)
_API = "get_queryset|filter_queryset|get_serializer|get_serializer_class|get_serializer_context"
_SUBMITS = f"{_PAGE}|form_valid|form_invalid|get_success_url"

AROUND_A_HANDLER: Final = re.compile(
    "__init__|setup|dispatch|dispatch_request|initial|initialize_request|finalize_response|test_func"
    "|has_permission|get_permission_(required|object)|handle_no_permission|get_permissions"
    "|check_permissions|check_throttles|perform_authentication|handle_exception"
)
IS_A_HOOK: Final = re.compile(f"{AROUND_A_HANDLER.pattern}|{_SUBMITS}|{_API}|clean")
OF_A_LINK: Final = re.compile(
    "process_(response|exception|template_response)|has_object_permission|handle"
)
"""Beside those by which the flow analysis enters a middleware or a guard."""

CALLS_BACK: Final = {
    name: re.compile(pattern)
    for name, pattern in {
        "get": f"{_PAGE}|{_API}|list|retrieve",
        "head": f"get|{_PAGE}",
        "post": f"{_SUBMITS}|{_API}|create|perform_create",
        "put": f"post|{_SUBMITS}|{_API}|update|perform_update",
        "patch": f"get_object|{_API}|(partial_|perform_)?update",
        "delete": "get_object|get_queryset|get_success_url|destroy|perform_destroy",
        "list": f"{_API}|paginate_queryset|get_paginated_response",
        "retrieve": f"{_API}|get_object",
        "create": f"{_API}|perform_create",
        "update": f"{_API}|get_object|perform_update",
        "partial_update": f"{_API}|get_object|update|perform_update",
        "destroy": f"{_API}|get_object|perform_destroy",
        "get_object": "get_queryset|filter_queryset|check_object_permissions",
        "get_form": _FORM,
        "form_valid": "get_success_url",
        "save": "create|update",
        **dict.fromkeys(
            ("is_valid", "full_clean", "validate", "validate_on_submit"), r"(clean|validate)(_\w+)?"
        ),
    }.items()
}

_VALIDATES = r"__init__|(clean|validate)(_\w+)?"
_SHOWS = r"to_representation|get_\w+"
HELPER_CLASSES: Final = {"form": "form_class", "serializer": "serializer_class"}
"""By the parameter in which a generic view hands one to a hook, the attribute with its class."""
HELPER_MAKERS: Final = {f"get_{name}": attribute for name, attribute in HELPER_CLASSES.items()}
OF_A_HELPER: Final = {
    **dict.fromkeys(("get", "list", "retrieve"), re.compile(f"__init__|{_SHOWS}")),
    **dict.fromkeys(("create", "perform_create"), re.compile(f"{_VALIDATES}|{_SHOWS}|save|create")),
    **dict.fromkeys(
        ("update", "partial_update", "perform_update", "put", "patch"),
        re.compile(f"{_VALIDATES}|{_SHOWS}|save|update"),
    ),
    "post": re.compile(f"{_VALIDATES}|save|create"),
}
"""What a generic view calls on its form or its serializer."""

LOADS_THE_USER: Final = frozenset({"user_loader", "request_loader", "user_lookup_loader"})
ASKS_FOR_THE_USER: Final = re.compile(
    r"flask_(login|jwt_extended)\.(.*_required(\(\))?|.*current_user)"
)
"""Flask's extensions call the functions that the project registers under the names above."""

SAVE, DELETE = re.compile("save"), re.compile("delete")
OF_THE_MODEL: Final = {
    **dict.fromkeys(("save", "create", "update", "partial_update", "post", "put", "patch"), SAVE),
    **dict.fromkeys(("perform_create", "perform_update", "form_valid"), SAVE),
    **dict.fromkeys(("get_or_create", "update_or_create"), SAVE),
    **dict.fromkeys(("destroy", "perform_destroy", "delete"), DELETE),
}
"""What a library's method calls on the model, where it writes."""

ENTERS: Final = re.compile("__a?(enter|exit)__")
