"""The file that `ctxtui run` writes: its records, how they are packed, and where it is kept.

A capture is JSON lines: one `Header`, then a `Sent` as each request leaves and a `Received` as its reply ends. Calls
overlap, so the two are paired by `call`. A `Sent` with no `Received` is still running, or was when the recorder died.

A file named `*.zst` holds the same lines as one zstd frame, flushed after each line. Its window spans many requests, so
a request costs about what it adds to an earlier one, and the file unpacks to thousands of times its size. The frame
has no end while it is written or after a kill, and then the last line may be cut short too.

Users keep these files. A new field needs no new version, since readers skip those that they do not know.
"""

from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

VERSION = 1
SIGNATURE = b'{"ctxtui_capture":'
"""How the first line starts."""
SUFFIX = ".jsonl.zst"

Fault = Literal["cancelled", "broken", "unreachable"]
"""The client hung up; the upstream hung up in the middle of its reply; or it gave no reply."""


class Header(TypedDict):
    ctxtui_capture: int
    """The format's version."""
    time: float
    """Seconds since 1970."""
    program: str
    """The command's name, without its arguments, which can hold keys. Empty if there was no command."""
    folder: str
    """The working folder."""


class Sent(TypedDict):
    call: int
    """From 1, in the order sent. Requests that only count tokens have a number too."""
    time: float
    url: str
    """The upstream's address for this call, with no user, password or query."""
    headers: dict[str, str]
    """Only those that say whose call it is, or what kind. Names are in lower case."""
    request: dict[str, Any]
    """The body as it was sent, unpacked."""


class Received(TypedDict):
    call: int
    status: int | None
    """None if the upstream sent none."""
    first_token: float | None
    """Seconds from the request to the first text, thought or tool call of a stream. None if it was not streamed."""
    duration: float
    """Seconds from the request to the reply's last byte, or to the fault."""
    fault: NotRequired[Fault]
    """Absent if the reply came whole."""
    response: Any
    """The body, unpacked: a JSON object or list, or else text, as a stream is. None if it could not be unpacked."""


def captures_folder() -> Path:
    """Where captures go unless the user names a file. It may not exist yet."""
    from platformdirs import user_data_path

    return user_data_path("ctxtui", appauthor=False) / "captures"
