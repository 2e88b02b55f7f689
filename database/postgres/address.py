"""Where a Postgres URL leads. No name is resolved, and nothing is connected to."""

import ipaddress
import re
from collections.abc import Sequence

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ..refusals import Code, Refused

_DRIVER_IN_SCHEME = re.compile(r"^(postgres(?:ql)?)\+\w+(?=://)")  # as SQLAlchemy writes it


def local_address(url: str, allowed_hosts: Sequence[str]) -> dict[str, str]:
    """libpq's own reading of the URL, in which `?host=` replaces the host before the path."""
    try:
        found = conninfo_to_dict(_DRIVER_IN_SCHEME.sub(r"\1", url))
    except (psycopg.Error, UnicodeError):  # the error would quote the password
        raise Refused(
            Code.CONFIG,
            "The variable that `url-env` names does not hold a URL that libpq accepts.",
            "Write it as postgresql://user:password@localhost:5432/name, percent-encoded.",
        ) from None
    address = {key: str(value) for key, value in found.items()}
    if "service" in address:
        raise Refused(
            Code.REMOTE_HOST,
            "The URL names a service, whose host cannot be checked.",
            "Put the host itself in the URL.",
        )
    hosts = address.get("host", "").split(",")
    allowed = {host.lower().strip("[]") for host in allowed_hosts}
    for host in (*hosts, *address.get("hostaddr", "").split(",")):
        if not _is_local(host) and host.lower() not in allowed:
            # An unencoded @ in a password leaves the rest of it in the host.
            raise Refused(Code.REMOTE_HOST, f"`{host.rpartition('@')[2]}` is not a local host.")
    if not address.get("hostaddr") and any(map(_is_under_localhost, hosts)):
        # Some resolvers would ask DNS for such a name.
        address["hostaddr"] = ",".join("127.0.0.1" * _is_under_localhost(h) for h in hosts)
    return address


def _is_local(host: str) -> bool:
    if host.lower() in ("", "localhost") or host.startswith("/") or _is_under_localhost(host):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _is_under_localhost(host: str) -> bool:
    return bool(re.fullmatch(r"([\w-]+\.)+localhost", host, re.IGNORECASE))
