import http.client
import json
import threading
from urllib.parse import urlsplit

import pytest
from toys import additive

import whyword
from whyword.explorer.server import PageServer, listen
from whyword.explorer.workbench import Sources, Workbench


class Explorer:
    """A running server, and a client of it."""

    def __init__(self, models, port=0, **sources):
        loaded = [model if isinstance(model, whyword.Model) else whyword.load(model) for model in models]
        self.server = PageServer(Workbench(Sources(models=loaded, **{"masked_model": None} | sources)), listen(port))
        self.address = self.server.address
        _, self.host, self.path, *_ = urlsplit(self.address)
        self.port = urlsplit(self.address).port
        self.thread = threading.Thread(target=self.server.serve_until_stopped)
        self.thread.start()

    def send(self, path, body=None, **headers):
        """The connection, whose answer has not been read."""
        connection = http.client.HTTPConnection(self.host, timeout=60)
        connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
        return connection

    def begin(self, route, **body):
        return self.send(f"{self.path}api/{route}", body or {"": ""})

    def ask(self, route, **body):
        return json.load(self.begin(route, **body).getresponse())

    def wait_for_rows(self):
        while (filling := self.ask("status")["filling"])["isRunning"]:
            threading.Event().wait(0.02)
        return filling

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


@pytest.fixture
def explore():
    started = []

    def start(*models, **options):
        started.append(Explorer(models or [whyword.load(additive, classes=["bad", "good"])], **options))
        return started[-1]

    yield start
    for explorer in started:
        explorer.stop()
