"""Reads and decompresses a response body."""

import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress

import requests
import urllib3

from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.memory import enforce_size_limit

type SizeHook = Callable[[int], None]  # Receives a body's size so far, and may wait or raise.

_READ_SIZE = 65536
_INFLATE_INPUT_SIZE = 2048  # Deflate expands 1,032 times at most, so one step gives about 2 MB.
# The body of a redirect is read only at these lengths, to keep the connection reusable.
_SHORT_BODY_LENGTHS = range(1000)
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_FIRST_BYTE = b"\x1f"  # A step may end inside the magic number.
_GZIP_OR_ZLIB = 47  # The `wbits` with which zlib accepts either header.


def read_body(response: requests.Response, reserve: SizeHook) -> tuple[bytes, bool]:
    """Return the decompressed body of `response`, and whether it is truncated."""
    declared_size = response.raw.length_remaining
    if response.is_redirect and declared_size not in _SHORT_BODY_LENGTHS:
        return b"", False
    enforce_size_limit(declared_size or 0)
    buffer = io.BytesIO()
    is_partial = False
    try:
        while chunk := response.raw.read1(_READ_SIZE, decode_content=False):
            buffer.write(chunk)
            reserve(buffer.tell())
    except urllib3.exceptions.ProtocolError:
        is_partial = True
    reserve(0)  # Raises after a cancellation, which looks like the end of the body.
    body = buffer.getvalue()
    if is_partial and not body:
        raise OSError("the body was not received")
    encoding = response.headers.get("content-encoding", "").lower()
    if re.search(r"\b(br|zstd|compress)\b", encoding):
        message = "the site used a compression that was not offered"
        raise ToolError(ErrorCode.UNSUPPORTED_CONTENT, message)
    # Proxies add and remove Content-Encoding, so the first bytes decide.
    if body.startswith(_GZIP_MAGIC) or (encoding == "deflate" and body.startswith(b"x")):
        return _decompress_body(io.BytesIO(body), reserve)
    return body, is_partial


def _decompress_body(source: io.BytesIO, reserve: SizeHook) -> tuple[bytes, bool]:
    """Decompress in steps, so that a decompression bomb is refused before it fills the memory."""
    decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
    output = io.BytesIO()
    with suppress(zlib.error):
        while chunk := decompressor.unused_data or source.read(_INFLATE_INPUT_SIZE):
            if decompressor.eof:
                if not chunk.startswith(_GZIP_FIRST_BYTE):  # Padding, and not another gzip member.
                    break
                decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
            output.write(decompressor.decompress(chunk))
            reserve(output.tell())
    return output.getvalue(), not decompressor.eof
