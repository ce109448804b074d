import http.client
import json
import re
import threading
from urllib.parse import urlsplit

import pytest
from markupsafe import Markup
from toys import additive

import whyword
from whyword.explorer.bench import Question
from whyword.explorer.server import PageServer, listen
from whyword.explorer.workbench import Workbench


class Explorer:
    """A running server, and a client of it."""

    def __init__(self, models, port=0, **sources):
        loaded = [model if isinstance(model, whyword.Model) else whyword.load(model) for model in models]
        self.workbench = Workbench(loaded, **{"masked_model": None} | sources)
        self.server = PageServer(self.workbench, listen(port))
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

    def answer(self, kind, text, model=0, target=None):
        """What the server keeps as the answer, or the message of its failure."""
        self.ask("ask", question={"kind": kind, "text": text, "model": model, "target": target})
        question = Question(kind, text, model, target)
        return self.workbench.bench.failures.get(question) or self.workbench.bench.answers[question]

    def shown(self, part, text, target=None):
        """The words in one part of the page, once the text has been asked about."""
        return Markup(self.ask("screen", screen={"text": text, "target": target})["parts"][part]).striptags()

    def rows(self, **wanted):
        return self.ask("rows", wanted=wanted)

    def cells(self, **wanted):
        """The label and the answers of each listed row."""
        rows = self.rows(**wanted)["parts"]["row-list"].split("<button")[1:]
        return [[Markup(cell).striptags() for cell in re.split('<span class="cell"[^>]*>', row)[1:]] for row in rows]

    def wait_for_rows(self):
        """The number of rows that were predicted, and the notes."""
        while self.ask("status")["parts"]["filling"]:
            threading.Event().wait(0.02)
        return self.ask("status")["predicted"], self.workbench.rows.notes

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
