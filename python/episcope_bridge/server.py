"""Serves the site, the environments and any files to open from one loopback address."""

import errno
import hmac
import json
import os
import re
import secrets
import shutil
import socket
import sys
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from websockets.datastructures import Headers
from websockets.http11 import Request
from websockets.server import ServerProtocol
from websockets.typing import Subprotocol

from .errors import BridgeError
from .hosts import Hosts

ADDRESS = "127.0.0.1"
# A page on the same port finds the workspace that the browser has kept.
USUAL_PORTS = range(8750, 8770)
# The port is left open because an SSH forward may change it. Another name could be an attacker's, rebound.
LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
# The token follows it in the list of subprotocols, and so stays out of addresses and logs.
SUBPROTOCOL = Subprotocol("episcope-bridge")
MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}
# Alone it lists the files that the page is to open, and with a number it gives one.
OPENED = "/opened/"
MARK = b'<meta name="episcope-bridge"></head>'


def find_site() -> Path:
    """In the wheel, or else in the checkout that this file is part of."""
    package = Path(__file__).resolve().parent
    for folder in (package / "site", package.parent.parent / "dist"):
        if (folder / "index.html").is_file():
            return folder
    raise BridgeError("the site is missing; run `make site`, or install the wheel from `make wheel`")


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        hosts, path = self.headers.get_all("Host", []), self.path.partition("?")[0]
        if len(hosts) != 1 or not LOOPBACK_HOST.fullmatch(hosts[0]):
            self.send_error(HTTPStatus.FORBIDDEN, "The bridge answers only as localhost or 127.0.0.1")
        elif path == "/bridge":
            self._connect(hosts[0])
        elif path.startswith(OPENED):
            self._send_opened(hosts[0], path.removeprefix(OPENED))
        else:
            self._send_file("index.html" if path == "/" else path[1:])

    def _is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), self.server.token.encode())

    def _connect(self, host: str) -> None:
        self.close_connection = True
        offered = self.headers.get("Sec-WebSocket-Protocol", "").rpartition(",")[2].strip()
        if self.headers.get_all("Origin") != [f"http://{host}"]:
            return self.send_error(HTTPStatus.FORBIDDEN, "Only the bridge's own page may connect")
        if not self._is_token(offered):
            return self.send_error(HTTPStatus.FORBIDDEN, "The token is missing or wrong")
        request = Request(self.path, Headers(self.headers.items()))
        response = ServerProtocol(subprotocols=[SUBPROTOCOL]).accept(request)
        self.wfile.write(response.serialize())
        if response.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
            self.server.hosts.serve(self.connection)

    def _send_opened(self, host: str, number: str) -> None:
        # A browser names no origin in a page's request to its own server.
        if self.headers.get_all("Origin") not in (None, [f"http://{host}"]):
            return self.send_error(HTTPStatus.FORBIDDEN, "Only the bridge's own page may read this")
        if not self._is_token(self.headers.get("Authorization", "").removeprefix("Bearer ")):
            return self.send_error(HTTPStatus.FORBIDDEN, "The token is missing or wrong")
        if not number:
            names = json.dumps(self.server.opened_names).encode()
            self._send_head("application/json", len(names), "no-store")
            self.wfile.write(names)
            return None
        try:
            file = self.server.opened_paths[number].open("rb")
        except (KeyError, OSError):
            return self.send_error(HTTPStatus.NOT_FOUND)
        with file:
            # A log may grow meanwhile, and what exceeds the stated length must not be read as another reply.
            self.close_connection = True
            self._send_head("application/octet-stream", os.fstat(file.fileno()).st_size, "no-store")
            shutil.copyfileobj(file, self.wfile)

    def _send_file(self, name: str) -> None:
        if not (path := self.server.files.get(name)):
            return self.send_error(HTTPStatus.NOT_FOUND)
        body = path.read_bytes()
        body = body.replace(b"</head>", MARK) if name == "index.html" else body
        self._send_head(MEDIA_TYPES.get(path.suffix, "application/octet-stream"), len(body), "no-cache")
        self.wfile.write(body)

    def _send_head(self, media_type: str, length: int, caching: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(length))
        self.send_header("Cache-Control", caching)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-Frame-Options", "DENY")
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN
    # On Windows this would let two bridges take one port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, port: int, site: Path, hosts: Hosts, opened: Mapping[str, Path]) -> None:
        self.token = secrets.token_hex(24)
        self.hosts = hosts
        self.opened_names = list(opened)
        self.opened_paths = {str(number): path for number, path in enumerate(opened.values())}
        self.files = {path.relative_to(site).as_posix(): path for path in site.rglob("*") if path.is_file()}
        super().__init__((ADDRESS, port), Handler)

    @property
    def url(self) -> str:
        return f"http://{ADDRESS}:{self.server_address[1]}/#bridge={self.token}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


def listen(port: int | None, site: Path, hosts: Hosts, opened: Mapping[str, Path]) -> Server:
    for candidate in (*USUAL_PORTS, 0) if port is None else (port,):
        try:
            return Server(candidate, site, hosts, opened)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise BridgeError(f"port {candidate} cannot be used: {error.strerror}") from None
    raise BridgeError(f"port {port} is in use; choose another with --port")
