"""Functions that reach outside a read-only query, for each engine."""

import re

from .tokens import Dialect

_REACHES: dict[Dialect, dict[str, str]] = {
    "sqlite": {
        "files": r"load_extension|readfile|writefile|edit|fsdir|lsmode|zipfile|sqlite_log",
        "the engine's internals": r"fts3_tokenizer|fts5|rtreecheck|sqlite_offset",
        "a full-text index, to rewrite it": r"optimize",
        "SQL given as text": r"eval|sha3_query",
    },
    "postgres": {
        "the server's files": (
            r"pg_(read_(binary_)?file(_old)?|stat_file|ls_\w+|file_\w+|logdir_ls|current_logfile)"
            r"|lo_(import|export)"
        ),
        "large objects": (
            r"lo(read|write)|lo_(open|close|creat|create|from_bytea|get|put|unlink"
            r"|(lseek|tell|truncate)(64)?)"
        ),
        "other sessions": (
            r"pg_((cancel|terminate)_backend|stat_get_\w+|log_backend_memory_contexts"
            r"|export_snapshot|lock_status|blocking_pids)"
        ),
        "the server itself": (
            r"pg_(reload_conf|rotate_logfile\w*|switch_wal|promote|stat_reset\w*|wal_replay_\w+"
            r"|(start|stop)_backup|backup_(start|stop)|create_restore_point|logical_\w+"
            r"|\w*replication_\w+|import_system_collations)"
            r"|brin_(de)?summarize_\w+|gin_clean_pending_list"
        ),
        "settings": r"set_config|setseed|pg_show_all_\w+|pg_hba_file_rules",
        "locks": r"pg_(try_)?advisory_\w+",
        "sequences": r"nextval|setval|currval|lastval",
        "transaction ids": r"txid_current|pg_current_xact_id",
        "notifications": r"pg_notify",
        "another database": r"dblink(_\w+)?",
        "tables or SQL named in text": (
            r"(query|table|cursor|schema|database)_to_xml\w*|ts_stat|crosstab\d?|connectby"
            r"|xpath_table|get_raw_page|bt_page_items"
        ),
    },
}


def reach_of(function: str, dialect: Dialect) -> str | None:
    """What the function reaches, if it is one of those that are always refused."""
    reaches = _REACHES.get(dialect, {}).items()
    return next((what for what, names in reaches if re.fullmatch(names, function.lower())), None)
