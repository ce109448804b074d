"""A server on loopback that speaks the chat protocol, and misbehaves on request."""

import json
import math
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from toys import additive

KEY = "sk-secret-1234567890"


def reply(chances, model="mock", **message):
    top = [{"token": token, "logprob": math.log(chance) if chance else -9999.0} for token, chance in chances.items()]
    choice = {
        "message": {"content": top[0]["token"], **message},
        "logprobs": {"content": [top[0] | {"top_logprobs": top}]},
    }
    return {"model": model, "choices": [choice]}


def in_words(content, finish_reason="stop", **message):
    """A reply without log-probabilities."""
    return {"model": "mock", "choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}


def complaint(message, status=400, code=None):
    return status, {"error": {"message": message, "code": code}}


def sentiment(message):
    no, yes = additive([message])[0]
    return reply({"good": 0.6 * yes, " Good": 0.3 * yes, "bad": 0.9 * no, "The": 0.05})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.bodies.append(body)
            server.keys.add(self.headers["authorization"])
            fault = server.faults.pop(0) if server.faults else None
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        time.sleep(fault if isinstance(fault, float) else server.delay)
        response = fault if isinstance(fault, tuple) else server.respond(body)
        status, sent = response if isinstance(response, tuple) else (200, response)
        with server.lock:
            server.open -= 1
        sent = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
        # The client may have given up.
        with suppress(OSError):
            self.send_response(status)
            headers = {"content-type": "application/json", "content-length": len(sent), "retry-after-ms": 1}
            for name, value in (headers | server.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(sent)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Each of `faults` meets one request: a status with a body, or seconds to wait."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.faults, self.headers, self.delay = sentiment, [], {}, 0
        self.bodies, self.keys, self.open, self.most_open, self.lock = [], set(), 0, 0, threading.Lock()

    def respond(self, body):
        """A reply, or a status with one. A test replaces this to see the settings, or `answer` for the message."""
        return self.answer(body["messages"][0]["content"])

    @property
    def messages(self):
        return [body["messages"][0]["content"] for body in self.bodies]


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
