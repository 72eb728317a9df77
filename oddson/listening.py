"""Runs uvicorn, with connections spread evenly over its processes."""

import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from errno import EADDRINUSE
from typing import Any, cast

import uvicorn
from django.core.management import CommandError
from uvicorn.supervisors import Multiprocess

_OPTIONS: dict[str, Any] = {
    "app": "oddson.asgi:application",
    "lifespan": "on",
    "http": "oddson.protocol:Protocol",
    "ws": "none",
    "access_log": False,
    "proxy_headers": False,
    "server_header": False,
    "log_config": None,
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 10,
    # On a busy machine, five seconds would kill a process that is only starting.
    "timeout_worker_healthcheck": 30,
}


def check_address(host: str, port: int) -> None:
    if not 0 < port < 65536:
        raise CommandError("--port must be from 1 to 65535.")
    try:
        _bind(host, port, socket.SO_REUSEADDR).close()
    except OSError as error:
        if error.errno == EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from error
        raise CommandError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


def listen(host: str, port: int, workers: int) -> None:
    if workers == 1 or sys.platform != "linux":
        uvicorn.run(host=host, port=port, workers=workers, **_OPTIONS)
        return
    config = uvicorn.Config(workers=workers, **_OPTIONS)
    with suppress(KeyboardInterrupt):
        Multiprocess(config, sockets=[cast(socket.socket, _SocketEach(host, port))]).run()


@dataclass
class _SocketEach:
    """Arrives in each process as a socket of its own, among which Linux deals out connections.

    On one shared socket, the process that wakes first takes most of a proxy's pool and keeps it.
    """

    host: str
    port: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _bind, (self.host, self.port, socket.SO_REUSEADDR, socket.SO_REUSEPORT)


def _bind(host: str, port: int, *options: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    for option in options:
        listener.setsockopt(socket.SOL_SOCKET, option, 1)
    listener.bind((host, port))
    return listener
