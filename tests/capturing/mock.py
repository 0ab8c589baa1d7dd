"""A made-up upstream on loopback that speaks each API, and helpers to call the proxy and read its capture."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ctxtui.capturing.writer import zstd

KEY = "made-up-key-0123456789"
WORDS = ["Pears ", "ripen ", "indoors."]
REPLY = "".join(WORDS)
CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "When do pears ripen?"}]}
PATIENCE = 20


def sse(*events):
    return [
        (f"event: {event['type']}\n" if "type" in event else "").encode() + f"data: {json.dumps(event)}\n\n".encode()
        for event in events
    ]


def chat():
    base = {"id": "c1", "created": 1, "model": "gpt-4o"}
    usage = {"prompt_tokens": 13, "completion_tokens": 4, "total_tokens": 17}
    choice = {"index": 0, "message": {"role": "assistant", "content": REPLY}, "finish_reason": "stop"}
    deltas = [{"role": "assistant", "content": ""}, *({"content": word} for word in WORDS)]
    events = [base | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    stream = [*sse(*events, base | {"choices": [], "usage": usage}), b"data: [DONE]\n\n"]
    return base | {"object": "chat.completion", "choices": [choice], "usage": usage}, stream


def responses():
    item = {"type": "message", "id": "m1", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    start = {"id": "r1", "object": "response", "model": "gpt-4o", "output": [], "metadata": {"text": "no token"}}
    whole = start | {"output": [item], "usage": {"input_tokens": 13, "output_tokens": 4}}
    deltas = [{"type": "response.output_text.delta", "delta": word} for word in WORDS]
    end = {"type": "response.completed", "response": whole}
    return whole, sse({"type": "response.created", "response": start}, *deltas, end)


def messages():
    start = {"id": "m1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    start["usage"] = {"input_tokens": 13, "output_tokens": 4}
    opening = sse(
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    )
    deltas = [{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": w}} for w in WORDS]
    stream = [b"".join(opening), *sse(*deltas, {"type": "content_block_stop", "index": 0}, {"type": "message_stop"})]
    return start | {"content": [{"type": "text", "text": REPLY}]}, stream


def gemini():
    def piece(text):
        usage = {"promptTokenCount": 13, "candidatesTokenCount": 4}
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}], "usageMetadata": usage}

    return piece(REPLY), sse(*map(piece, ["", *WORDS]))


def ollama():
    def piece(text, done=False):
        return {"model": "llama3.2", "message": {"role": "assistant", "content": text}, "done": done}

    usage = {"prompt_eval_count": 13, "eval_count": 4}
    pieces = [*map(piece, ["", *WORDS]), piece("", True) | usage]
    return piece(REPLY, True) | usage, [json.dumps(each).encode() + b"\n" for each in pieces]


APIS = {"/completions": chat, "/responses": responses, "/messages": messages, "Content": gemini, "/api/chat": ollama}


class Seen(NamedTuple):
    method: str
    target: str
    headers: list
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while (
            "Transfer-Encoding" in self.headers
            and len(chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)) > 2
        ):
            self.body += chunk[:-2]
        self.server.seen.append(Seen(self.command, self.path, self.headers.items(), self.body))
        (self.server.script.pop(0) if self.server.script else Handler.answer)(self)

    do_GET = do_HEAD = do_DELETE = do_CONNECT = do_POST

    def reply(self):
        """This API's reply whole, and as a stream whose first piece has no token."""
        path = self.path.partition("?")[0]
        return next((make for ending, make in APIS.items() if path.endswith(ending)), chat)()

    def answer(self):
        whole, pieces = self.reply()
        if "stream" in self.path or b'"stream":true' in self.body.replace(b" ", b""):
            self.stream(pieces)
        else:
            self.whole(json.dumps(whole).encode())

    def start(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def whole(self, body, status=200, headers=()):
        self.start(status, [("Content-Type", "application/json"), ("Content-Length", len(body)), *headers])
        self.wfile.write(body)

    def stream(self, pieces, headers=(), ends=True):
        self.start(200, [("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked"), *headers])
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n" if ends else b"")
        self.close_connection = not ends

    def wait_for_hang_up(self):
        self.connection.settimeout(PATIENCE)
        if self.connection.recv(1) == b"":
            self.server.hung_up.set()
        self.close_connection = True

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    """`script` has functions of the handler, which answer the next requests in place of the usual reply."""

    request_queue_size = 256

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            self.socket = certificate.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.seen, self.script, self.hung_up = [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""


def send(url, body=CHAT, headers=(), method="POST"):
    """Send a request with only the given headers, and return its connection."""
    parts = urlsplit(url)
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=PATIENCE)
    target = url.partition(parts.netloc)[2]
    connection.putrequest(method, target, skip_host="Host" in dict(headers), skip_accept_encoding=True)
    for name, value in [*headers, *([("Content-Length", len(data))] if data else [])]:
        connection.putheader(name, value)
    connection.endheaders(data)
    return connection


def post(url, body=CHAT, headers=(), method="POST"):
    connection = send(url, body, headers, method)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def unpacked(path):
    data = Path(path).read_bytes()
    return zstd.ZstdDecompressor().decompress(data) if Path(path).suffix == ".zst" else data


def recorded(path):
    """Each call of a capture, with the fields of its two lines."""
    calls = {}
    for line in unpacked(path).split(b"\n")[1:-1]:
        record = json.loads(line)
        calls.setdefault(record["call"], {}).update(record)
    return list(calls.values())
