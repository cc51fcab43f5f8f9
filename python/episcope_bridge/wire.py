"""The part of the postcard format that the page's messages use. Their types are in `crates/envs/src/bridged`.

A number is a varint, a list is its length and its items, and an array of floats is its length and its bytes.
"""

import struct
import zlib
from collections.abc import Callable, Collection
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import BridgeError

T = TypeVar("T")

# The first byte of a reply.
OK, FAILED, DEFLATED = b"\0", b"\1", b"\2"


def number(value: int) -> bytes:
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def real(value: float) -> bytes:
    return struct.pack("<d", value)


def blob(value: bytes) -> bytes:
    return number(len(value)) + value


def text(value: str) -> bytes:
    return blob(value.encode(errors="replace"))


def array(values: NDArray[np.generic]) -> bytes:
    return number(values.size) + values.tobytes()


def items(values: Collection[T], encode: Callable[[T], bytes]) -> bytes:
    return number(len(values)) + b"".join(map(encode, values))


def pairs(values: dict[str, str]) -> bytes:
    return items(values.items(), lambda pair: text(pair[0]) + text(pair[1]))


def failure(message: str) -> bytes:
    return FAILED + text(message)


def deflated(reply: bytes) -> bytes:
    return DEFLATED + zlib.compress(reply, 1)


class Reader:
    def __init__(self, message: bytes) -> None:
        self._message = message
        self._position = 0

    def take(self, count: int) -> bytes:
        start, self._position = self._position, self._position + count
        if self._position > len(self._message):
            raise BridgeError("the bridge got a message that is cut short")
        return self._message[start : self._position]

    def number(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.take(1)[0]
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise BridgeError("the bridge got a number of more than 64 bits")

    def numbers(self) -> list[int]:
        return [self.number() for _ in range(self.number())]

    def blob(self) -> bytes:
        return self.take(self.number())

    def text(self) -> str:
        return self.blob().decode(errors="replace")

    def floats(self) -> NDArray[np.float32]:
        return np.frombuffer(self.take(4 * self.number()), "<f4")
