"""A scripted model behind OpenAI's chat completions, which refuses the histories that OpenAI does.

A step of the script is a text, a `call`, a list of both, or a function of the `Exchange` that
returns one of those, or answers by itself and returns None.
"""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_IDS = count()


def call(name, raw=None, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments) if raw is None else raw}
    return {"id": f"call_{next(_IDS)}", "type": "function", "function": function}


def fault_of(body):
    waiting = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message answers no call"
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            return "a tool call has no result"
        calls = message.get("tool_calls", [])
        waiting = [one["id"] for one in calls]
        if len({*waiting}) < len(waiting):
            return "two calls share an id"
        if not calls and not message.get("content"):
            return "a message is empty"
        for one in (*calls, *body.get("tools", [])):
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", one["function"]["name"]):
                return "a tool's name is not valid"
    roles = [message["role"] for message in body["messages"] if message["role"] != "system"]
    if waiting or roles[0] != "user" or roles[-1] == "assistant":
        return "the messages do not start with the user, or do not await an answer"
    return None


class Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.messages = self.body["messages"]
        self.has_begun = False
        model.requests.append(self)
        with suppress(ConnectionError):
            if fault := fault_of(self.body):
                model.faults.append(fault)
                self.refuse(400, fault)
                return
            step = model.steps.pop(0) if model.steps else model.otherwise
            if (answer := step(self) if callable(step) else step) is not None:
                self.answer(answer if isinstance(answer, list) else [answer])

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body["tools"]]

    def refuse(self, status, message, code=None):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps({"error": {"message": message, "code": code}}).encode())

    def answer(self, parts):
        calls = [part for part in parts if isinstance(part, dict)]
        for text in (part for part in parts if isinstance(part, str)):
            self.delta(content=text)
        for index, one in enumerate(calls):
            self.delta(tool_calls=[{"index": index, **one}])
        self.finish_with("tool_calls" if calls else "stop")

    def delta(self, finish_reason=None, **delta):
        self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def finish_with(self, reason):
        self.delta(reason)
        if self.server.reports_usage:
            usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
            self._chunk(choices=[], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def hang(self):
        self.server.is_closing.wait()

    def _chunk(self, **fields):
        if not self.has_begun:
            self.has_begun = True
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
        name = f"reply{len(self.server.requests)}"
        chunk = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        self.wfile.write(f"data: {json.dumps(chunk | fields)}\n\n".encode())

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    def __init__(self, *steps, otherwise="Done."):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.steps, self.otherwise = [*steps], otherwise
        self.requests, self.faults = [], []
        self.reports_usage = True
        self.is_closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_closing.set()
        self.shutdown()
        self.server_close()
        assert not self.faults

    @property
    def results(self):
        """What the tools answered, as the last request had it."""
        return [m["content"] for m in self.requests[-1].messages if m["role"] == "tool"]

    @property
    def heard(self):
        return json.dumps([request.body for request in self.requests])
