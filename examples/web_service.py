"""A small web service that watches one structure, on the standard library alone.

    python examples/web_service.py bridge.state north,south,temperature --loads temperature

POST /readings  {"times": ["2024-03-01T14:00Z", ...], "values": [[1.2, null, 8.5], ...]}
                answers {"news": [...]}: the changes whose status is new
GET  /result    answers the verdict so far, with every change

It has no authentication or TLS, so it listens on this machine only. Put a proxy before it.
"""

import argparse
import copy
import json
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import spanwatch as sw

MOST_BYTES = 8 * 2**20


class Watch:
    """A monitor that threads share, and that is on disk before any answer leaves."""

    def __init__(self, path, names, loads):
        self._path, self._lock = path, threading.Lock()
        self._monitor = sw.Monitor(names, loads=loads)
        if path.exists():
            wanted, self._monitor = self._monitor, sw.Monitor.load(path)
            if (wanted.names, wanted.loads) != (self._monitor.names, self._monitor.loads):
                raise sw.InputError(
                    f"{path} watches {self._monitor.names}, with the loads {self._monitor.loads}"
                )

    def update(self, values, times):
        with self._lock:
            # If saving fails, the sender's next try must bring the same news.
            monitor = copy.deepcopy(self._monitor)
            news = monitor.update(values, times=times)
            try:
                monitor.save(self._path)
            except sw.InputError as error:  # Another writer's fault, not the sender's.
                raise OSError(error) from error
            self._monitor = monitor
        return {"news": [change.to_dict() for change in news]}

    def result(self):
        with self._lock:
            return self._monitor.result().to_dict()


class Handler(BaseHTTPRequestHandler):
    timeout = 30  # Seconds that a silent client may hold a thread.

    def __init__(self, watch, *arguments):
        self.watch = watch
        super().__init__(*arguments)

    def do_GET(self):
        if self.path != "/result":
            return self.refuse(HTTPStatus.NOT_FOUND, "use GET /result or POST /readings")
        return self.answer(HTTPStatus.OK, self.watch.result())

    def do_POST(self):
        length = self.headers.get("Content-Length", "")
        if self.path != "/readings":
            return self.refuse(HTTPStatus.NOT_FOUND, "use GET /result or POST /readings")
        # A page in the operator's browser can post a form to this machine, but not JSON.
        if self.headers.get_content_type() != "application/json":
            return self.refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send application/json")
        if not length.isdecimal():
            return self.refuse(HTTPStatus.LENGTH_REQUIRED, "send a Content-Length")
        if float(length) > MOST_BYTES:
            return self.refuse(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"send up to {MOST_BYTES} bytes"
            )
        return self.take_readings(self.rfile.read(int(length)))

    def take_readings(self, content):
        try:
            body = json.loads(content)
            values, times = body["values"], body["times"]
        except (ValueError, TypeError, KeyError, RecursionError):
            return self.refuse(HTTPStatus.BAD_REQUEST, "send JSON with 'times' and 'values'")
        try:
            reply = self.watch.update(values, times)
        except ValueError as error:  # InputError is one.
            return self.refuse(HTTPStatus.BAD_REQUEST, str(error))
        except OSError as error:
            self.log_error("%s", error)
            return self.refuse(HTTPStatus.SERVICE_UNAVAILABLE, "not saved; send it again later")
        return self.answer(HTTPStatus.OK, reply)

    def refuse(self, status, reason):
        self.answer(status, {"error": reason})

    def answer(self, status, body):
        content = json.dumps(body, allow_nan=False).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("state", type=Path, help="the file that keeps the monitor between runs")
    parser.add_argument("names", help="the columns of 'values', between commas")
    parser.add_argument("--loads", default=(), help="those of them that only explain the others")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    options = parser.parse_args()
    try:
        watch = Watch(options.state, options.names.split(","), options.loads)
    except sw.InputError as error:
        parser.error(str(error))
    sw.warm_up()
    with ThreadingHTTPServer((options.host, options.port), partial(Handler, watch)) as server:
        print(f"Listening on http://{options.host}:{server.server_port}", flush=True)
        with suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
