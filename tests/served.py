"""A sear that serves, and a client for it."""

import contextlib
import http.client
import json
import re
import signal
from urllib.parse import urlsplit

from harness import PATIENCE


class Served:
    def __init__(self, process):
        self.process = process
        self.text = ""
        while "Press Ctrl+C to stop" not in self.text:
            line = process.stderr.readline()
            assert line, self.text
            self.text += line
        self.link = re.search(r"https://profiler\.firefox\.com/\S+", self.text)[0]
        self.address = re.search(r"http://127\.0\.0\.1:\S+", self.text)[0]
        self.port = urlsplit(self.address).port
        self.base = urlsplit(self.address).path.rpartition("/")[0]

    def request(self, method, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, {key.replace("_", "-"): value for key, value in headers.items()})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, api, **fields):
        status, _, body = self.request("POST", f"{self.base}/{api}/v1", json.dumps(fields))
        assert status == 200
        return json.loads(body)


@contextlib.contextmanager
def serving(sear, *words, status=0, **options):
    with sear.start(*words, **options) as process:
        try:
            yield Served(process)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=PATIENCE)[1]
            assert process.returncode == status, errors
        finally:
            process.kill()
