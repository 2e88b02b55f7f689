"""A server's socket."""

import socket

from ..core.errors import NifraError


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise NifraError(
            f"The server cannot listen on {host}, port {port}: {error}",
            "Choose another --port; port 0 takes any free one.",
        ) from None
    # Otherwise a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
