"""What a live worker does: answer each of its parent's messages, until the parent hangs up."""

import os
import secrets
from contextlib import suppress
from multiprocessing.connection import Listener
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..runtime.protocol import FINISHED, Events, Home
from ..shot import Shot
from .following import LiveShot
from .messages import Response, as_bytes, from_bytes


def answer(connection: Any) -> None:
    with connection, suppress(EOFError, ConnectionError):
        while True:
            request = from_bytes(connection.recv_bytes())
            if isinstance(request, Shot):
                live, response = LiveShot(request), Response([])
            else:
                response = live.advance(request)
            connection.send_bytes(as_bytes(response))


def follow(folder: Path, home: Home) -> Events:
    """Files would have to be polled, so messages go through a local socket, or a named pipe."""
    key = secrets.token_hex()
    with TemporaryDirectory() as short:  # the job's folder may be too long a name for a socket
        address = None if os.name == "nt" else os.path.join(short, "live")
        with Listener(address, authkey=key.encode()) as listener:
            yield {"address": listener.address, "key": key}
            connection = listener.accept()
    answer(connection)
    yield FINISHED
