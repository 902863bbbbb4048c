"""A bare HTTP client for load tests.

The load comes from the cores that the server runs on, and a full client would take a good part of
them. This one writes requests that were built beforehand.
"""

import asyncio
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from facekp.pictures import PICTURE_SUFFIXES

PORTRAIT = Path(__file__).parents[1] / "tests/photos/grace_hopper.jpg"


class Answer(NamedTuple):
    status: int
    head: bytes
    body: bytes


def prepared(path: str, method: str = "POST", **content: Any) -> bytes:
    """A whole request. ``content`` is httpx's ``content=``, ``json=`` or ``files=``."""
    request = httpx.Request(method, f"http://localhost{path}", **content)
    headers = b"".join(b"%s: %s\r\n" % header for header in request.headers.raw)
    return f"{method} {path} HTTP/1.1\r\n".encode() + headers + b"\r\n" + request.read()


class Caller:
    """One connection, kept open between requests."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send(self, request: bytes) -> asyncio.StreamReader:
        self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        writer.write(request)
        await writer.drain()
        return reader

    async def ask(self, request: bytes) -> Answer:
        reader = await self.send(request)
        head = await reader.readuntil(b"\r\n\r\n")
        (length,) = re.findall(rb"content-length: (\d+)", head)
        body = await reader.readexactly(int(length))
        if b"connection: close" in head:
            self.close()
        return Answer(int(head.split()[1]), head, body)

    def close(self) -> None:
        if self._streams is not None:
            self._streams[1].close()
            self._streams = None


def web_photos() -> list[bytes]:
    """The WIDER FACE test photos, 1,024 px wide."""
    folder = Path(os.environ.get("FACEKP_DATA", "data")) / "wider/test"
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in PICTURE_SUFFIXES)
    if not paths:
        raise SystemExit(f"No photos in {folder}. Set FACEKP_DATA to the folder of data sets.")
    return [path.read_bytes() for path in paths]
