"""Ask about a picture, through the OpenAI-compatible chat API of llama.cpp, Ollama and vLLM.

Unlike urllib, `http.client` follows no redirect and uses no proxy, so only that host is reached.
"""

import base64
import json
import math
import socket
import threading
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any

from .address import PREFERENCES, JudgeError, Server, permitted_url
from .words import Step, log_odds, plain

TOP_TOKENS = 20  # the most that Ollama allows, and vLLM by default
ANSWER_TOKENS = 6  # to get past quotes, and past what both words begin with
LONGEST_REPLY, LONGEST_QUOTE = 1 << 22, 200  # bytes, and characters
ODD_JSON = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # it has just been closed
        connection.shutdown(socket.SHUT_RDWR)


def token_of(entry: dict[str, Any]) -> bytes:
    listed = entry.get("bytes")
    return bytes(iter(listed)) if listed else entry["token"].encode()


def step_of(entry: dict[str, Any]) -> Step:
    # JSON has no -inf, so the logarithm of 0 may come as null.
    known = (top for top in entry["top_logprobs"] if top["logprob"] is not None)
    likeliest = [(token_of(top), min(float(top["logprob"]), 0.0)) for top in known]
    if len(likeliest) < 2 or any(math.isnan(log) for _, log in likeliest):
        raise ValueError("There is nothing to compare")
    return Step(token_of(entry), likeliest)


class Client:
    def __init__(self, server: Server) -> None:
        self.server, self.url = server, permitted_url(server)
        self.name = f"The judge at {self.url.netloc}"
        self.model = server.model.strip() or self._only_model()

    def reward(self, picture: bytes, lead: str, word: str, opposite: str) -> float:
        """The log-odds of the word against its opposite, for a PNG file. `lead` opens the question.

        Models favour a word for its place in the question, so it is asked both ways round.
        """
        pair = plain(word), plain(opposite)
        questions = [f"{lead} {a} or {b}? Answer with one word." for a, b in (pair, pair[::-1])]
        return sum(log_odds(self._ask(picture, text), word, opposite) for text in questions) / 2

    def _ask(self, picture: bytes, question: str) -> list[Step]:
        url = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
        # With the picture first, a server's cache spares it a second look.
        content = [
            {"type": "image_url", "image_url": {"url": url}},
            {"type": "text", "text": question},
        ]
        request = {
            "model": self.model,
            "messages": [{"role": "user", "content": content}],
            "max_tokens": ANSWER_TOKENS,
            "temperature": 0,
            "logprobs": True,
            "top_logprobs": TOP_TOKENS,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        reply = self._call("/chat/completions", json.dumps(request).encode())
        with suppress(*ODD_JSON):
            if steps := [*map(step_of, json.loads(reply)["choices"][0]["logprobs"]["content"])]:
                return steps
        raise JudgeError(f"{self.name} gives no log-probabilities: update its server")

    def _only_model(self) -> str:
        reply = self._call("/models")
        try:
            names = [str(model["id"]) for model in json.loads(reply)["data"] or ()]
        except ODD_JSON:
            raise JudgeError(
                f"{self.name} gives no list of models: check the Judge Address {PREFERENCES}"
            ) from None
        if len(names) != 1:
            raise JudgeError(
                f"{self.name} has {len(names)} models: name one that sees pictures as the Judge "
                f"Model, {PREFERENCES}. It has {self._quoted(', '.join(names)) or 'none'}"
            )
        return names[0]

    def _call(self, route: str, body: bytes | None = None) -> bytes:
        deadline = time.monotonic() + self.server.patience
        try:
            status, reply = self._exchange(route, body, deadline)
        except (OSError, HTTPException, UnicodeError) as error:
            if time.monotonic() < deadline and not isinstance(error, TimeoutError):
                cause = self._quoted(getattr(error, "strerror", None) or type(error).__name__)
                raise JudgeError(
                    f"{self.name} does not answer ({cause}): start it, or check the Judge Address "
                    f"{PREFERENCES}"
                ) from None
            status, reply = HTTPStatus.REQUEST_TIMEOUT, b""
        if status == HTTPStatus.REQUEST_TIMEOUT or time.monotonic() >= deadline:
            raise JudgeError(
                f"{self.name} took more than {self.server.patience:g} s: use a smaller model, or "
                f"raise the Judge Timeout {PREFERENCES}"
            )
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise JudgeError(f"{self.name} refuses us: check the Judge Key {PREFERENCES}")
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            raise JudgeError(f"{self.name} points to another address, where no picture is sent")
        if status != HTTPStatus.OK:
            raise JudgeError(f"{self.name} answers with error {status}: {self._complaint(reply)}")
        return reply

    def _exchange(self, route: str, body: bytes | None, deadline: float) -> tuple[int, bytes]:
        url, key = self.url, self.server.key
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        port = url.port or kind.default_port
        with closing(kind(url.hostname or "", port, timeout=self.server.patience)) as connection:
            connection.connect()
            # A socket's own timeout starts again with each byte that trickles in.
            alarm = threading.Timer(deadline - time.monotonic(), hang_up, [connection.sock])
            alarm.start()
            try:
                connection.request("POST" if body else "GET", url.path + route, body, headers)
                with connection.getresponse() as response:
                    return response.status, response.read(LONGEST_REPLY)
            finally:
                alarm.cancel()

    def _complaint(self, reply: bytes) -> str:
        text = reply.decode("utf-8", "replace")
        with suppress(*ODD_JSON):
            error = json.loads(text)
            error = error.get("error", error)
            text = str(error["message"] if isinstance(error, dict) else error)
        return self._quoted(text)

    def _quoted(self, text: str) -> str:
        """A server's own words, which may repeat the key."""
        hidden = text.replace(self.server.key, "***") if self.server.key else text
        return "".join(filter(str.isprintable, " ".join(hidden.split())[:LONGEST_QUOTE]))
