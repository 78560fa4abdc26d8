"""Reading the bodies of requests, within bounds on their time and on the bytes held at once."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive

MAX_REQUEST_BYTES = 4_000_000
# For all bodies together, from their first byte until they are answered.
MAX_HELD_BYTES = 64_000_000
# Bodies larger than the longest typed text may fill only half of that, so typing goes on.
_LARGE_BYTES = 128_000
# A tweet takes less memory than its connection does, and is always let in.
_TINY_BYTES = 4_000
# For a whole body, or for each part of an upload.
PATIENCE_SECONDS = 20.0
# A visitor on a faster line would have the server parse their file, and leave typists waiting.
_UPLOAD_BYTES_PER_SECOND = 20_000_000
BUSY = "The server is busy. Try again in a moment."
_TOO_SLOW = "The request took too long to arrive."


class BodyBudget:
    """Counts the bytes of the bodies that are in memory. It is for one event loop."""

    def __init__(self) -> None:
        self._held = 0

    @contextmanager
    def reserved_for(self, request: Request) -> Iterator[None]:
        """Set room aside for a body before any of it is read, or raise an `HTTPException`."""
        chunked = "transfer-encoding" in request.headers
        size = MAX_REQUEST_BYTES if chunked else int(request.headers.get("content-length", 0))
        if size > MAX_REQUEST_BYTES:
            raise _too_large()
        room = MAX_HELD_BYTES // 2 if size > _LARGE_BYTES else MAX_HELD_BYTES
        if size > _TINY_BYTES and self._held + size > room:
            raise HTTPException(429, BUSY)
        self._held += size
        try:
            yield
        finally:
            self._held -= size


async def read_body(request: Request) -> bytes:
    """Return a request's body, or raise an `HTTPException` if it is too large or too slow."""
    body = bytearray()
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise _too_large()
    except TimeoutError:
        raise HTTPException(408, _TOO_SLOW) from None
    return bytes(body)


def replaying(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that gives a body which has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def streaming_upload(receive: Receive, *, paced: bool) -> Receive:
    """Return a `receive` that gives up on an upload which stalls. Uploads go straight to disk."""

    async def next_part() -> Message:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, _TOO_SLOW) from None
        if paced:
            await asyncio.sleep(len(message.get("body", b"")) / _UPLOAD_BYTES_PER_SECOND)
        return message

    return next_part


def _too_large() -> HTTPException:
    return HTTPException(413, f"The limit for a request is {MAX_REQUEST_BYTES:,} bytes.")
