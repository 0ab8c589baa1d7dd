"""Made-up captures, written as `ctxtui run` writes them."""

import json
import sys

from ctxtui.source.captures import captures_folder

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OPENAI = "https://api.openai.com/v1/chat/completions"
RULES = "You keep the harbour's tide tables, and answer with times alone."


def asking(*texts, system=RULES, **settings):
    """A request whose texts are the user's and the assistant's in turn."""
    messages = [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(texts)]
    return {"model": "gpt-4o", "messages": [{"role": "system", "content": system}, *messages], **settings}


def answering(text, prompt=0, output=0):
    usage = {"usage": {"prompt_tokens": prompt, "completion_tokens": output}} if prompt else {}
    return {"choices": [{"message": {"role": "assistant", "content": text}}], **usage}


def events(*values):
    return "".join(f"data: {json.dumps(value)}\n\n" for value in values)


class MadeUpCapture:
    """A file that is packed if its name ends in .zst, and is then left without the frame's end."""

    def __init__(self, path, folder="/home/ada/harbour", version=1):
        self.path, self._calls, self._time = path, 0, 1.8e9
        self._packer = zstd.ZstdCompressor() if path.suffix == ".zst" else None
        self._sent_at = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")
        self._write({"ctxtui_capture": version, "time": self._time, "program": "tides", "folder": str(folder)})

    @classmethod
    def in_project(cls, folder, name="run"):
        return cls(captures_folder() / f"{name}.jsonl.zst", folder)

    def send(self, request, url=OPENAI, **headers):
        self._calls += 1
        self._time += 1
        self._sent_at[self._calls] = self._time
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self._write({"call": self._calls, "time": self._time, "url": url, "headers": headers, "request": request})
        return self._calls

    def receive(self, call, response, status=200, first_token=None, **fault):
        self._time += 1
        times = {"first_token": first_token, "duration": self._time - self._sent_at[call]}
        self._write({"call": call, "status": status, **times, **fault, "response": response})

    def call(self, request, response, url=OPENAI, headers=(), **outcome):
        self.receive(self.send(request, url, **dict(headers)), response, **outcome)

    def _write(self, record):
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        with self.path.open("ab") as file:
            file.write(self._packer.compress(line, self._packer.FLUSH_BLOCK) if self._packer else line)
