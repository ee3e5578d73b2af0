"""A small server that speaks the judge's API, on a free port of this machine."""

import base64
import json
import math
import re
import socket
import struct
import threading
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)  # SIGPIPE would kill Blender


def pixels_of(png):
    """(height, width, 3) of a PNG file with one IDAT chunk and no filters."""
    width, height = struct.unpack(">2I", png[16:24])
    rows = np.frombuffer(zlib.decompress(png[41:-16]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 3).astype(int)


def completion(*steps):
    """Each step is {token: chance}, and its first token is the one that was chosen."""
    content = []
    for step in steps:
        top = [{"token": token, "logprob": math.log(chance)} for token, chance in step.items()]
        content.append({**top[0], "top_logprobs": top})
    return {"choices": [{"logprobs": {"content": content}}]}


def judging(log_odds_of, word):
    """Answers by the picture, and favours whichever word it is offered first."""

    def answer(request):
        picture, text = request["messages"][0]["content"]
        png = base64.b64decode(picture["image_url"]["url"].removeprefix("data:image/png;base64,"))
        first, second = re.search(r"(\w+) or (\w+)\?", text["text"]).groups()
        odds = math.exp(2.0 + log_odds_of(pixels_of(png)) * (1 if first == word else -1))
        return 200, completion({first: odds / (1 + odds), second: 1 / (1 + odds)})

    return answer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], request))
        with suppress(OSError):  # the client has hung up
            if self.server.answer:
                self.reply(*self.server.answer(request))
                return
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            while not self.server.has_ended.wait(0.02):
                self.connection.send(b" ", NO_SIGNAL)

    def reply(self, status, body, headers=()):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(answer, models=("eyes",)):
    """`answer` takes a request, and gives a status and a body. With None, a reply never ends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.models, server.asked = answer, models, []
        server.address, server.has_ended = (
            f"http://127.0.0.1:{server.server_port}",
            threading.Event(),
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.has_ended.set()
            server.shutdown()
