"""A fake web: one loopback server that is an HTTP proxy, a SOCKS5 proxy and every site."""

import ctypes
import io
import json
import os
import re
import socket
import ssl
import struct
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pypdf
import trustme
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

DUCKDUCKGO = "https://html.duckduckgo.com/html/"
BING = "https://www.bing.com/search"
CHINESE_BING = "https://cn.bing.com/search"
API_URLS = {
    "tavily-free": "https://api.tavily.com/search",
    "keenable": "https://api.keenable.ai/v1/search/public",
    "anysearch": "https://api.anysearch.com/v1/search",
}
YAHOO = "https://search.yahoo.com/search*"
STARTPAGE = "https://www.startpage.com/*"
IS_WINE = os.name == "nt" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
NO_RATE_LIMIT = {"SEARCH_RPM": "0", "SEARCH_MIN_DELAY_MS": "0", "SEARCH_MAX_DELAY_MS": "0"}
SETTING_NAME_PATTERN = re.compile(
    r"(?i)(SEARCH|FETCH|SEARXNG|BRAVE|TAVILY|GITHUB|REQUESTS|SSL_CERT)_.*|.*_PROXY"
)


@dataclass
class Route:
    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    fault: str = (
        ""  # hang, reset, stall (half way through the body), drip (the body) or drip-headers
    )


@dataclass
class Request:
    method: str
    url: str
    headers: dict
    body: bytes

    @property
    def params(self):
        return dict(parse_qsl(urlsplit(self.url).query or self.body.decode()))


def make_redirect(target, status=302, **headers):
    return Route(status=status, headers={"Location": target, **headers})


def make_article(title="Guide", text="The limit is ten requests a day.", paragraphs=6):
    filler = "".join(
        f"<p>Part {n} of {title} explains one more thing that a careful reader needs to know.</p>"
        for n in range(paragraphs)
    )
    return f"<title>{title}</title><main><h1>{title}</h1>{filler}<p>{text}</p></main>"


def make_pdf(*texts, password=None, drawing="", bookmarks={}):  # noqa: B006
    writer = pypdf.PdfWriter()
    font = {"/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in texts:
        page = writer.add_blank_page(200, 200)
        stream = DecodedStreamObject()
        stream.set_data(f"{drawing}BT /F1 9 Tf 9 99 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    for title, number in bookmarks.items():
        writer.add_outline_item(title=title, page_number=number - 1)
    if password:
        writer.encrypt(password)
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()


def make_result_page(engine, urls=10, words="python packaging guide"):
    """A result page in one engine's markup."""
    urls = [f"https://{engine}{n}.example/page" for n in range(urls)] if type(urls) is int else urls
    frame, row = {
        "duckduckgo": (
            "<div id=links>{}</div>",
            '<div class="result web-result"><div class="links_main result__body"><h2>'
            '<a class="result__a" href="{url}">{text}</a></h2>'
            '<a class="result__snippet" href="{url}">About {text}</a></div></div>',
        ),
        "bing": (
            "<ol id=b_results>{}</ol>",
            '<li class=b_algo><h2><a href="{url}">{text}</a></h2>'
            "<div class=b_caption><p>About {text}</p></div></li>",
        ),
        "yahoo": (
            "<div>{}</div>",
            '<div><div class=compTitle><a href="{url}"><h3>{text}</h3></a></div>'
            "<div><p>About {text}</p></div></div>",
        ),
        "startpage": (
            "<div>{}</div>",
            '<div class="result css-1"><a href="{url}"><h2>{text}</h2></a><p>About it</p></div>',
        ),
        "so360": ("<ul>{}</ul>", '<li class=res-list><h3><a href="{url}">{text}</a></h3></li>'),
        "baidu": (
            "<div id=content_left>{}</div>",
            '<div class="result c-container"><h3><a href="{url}">{text}</a></h3></div>',
        ),
        "google": (
            "<div id=rso>{}</div>",
            '<div class=tF2Cxc><a href="{url}"><h3>{text}</h3></a></div>',
        ),
    }[engine]
    rows = (row.format(url=escape(u), text=escape(f"{words} {n}")) for n, u in enumerate(urls))
    return f"<html><meta charset=utf-8><body>{frame.format(''.join(rows))}</body></html>"


def make_api_response(service, urls=10):
    """A keyless service's rows, in its own shape."""
    urls = [f"https://{service}{n}.example/" for n in range(urls)] if type(urls) is int else urls
    text = {"tavily-free": "content", "keenable": "description", "anysearch": "snippet"}[service]
    rows = {"results": [{"title": "A guide", "url": url, text: "About it"} for url in urls]}
    return {"code": 0, "data": rows} if service == "anysearch" else rows


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    origin = ""

    def log_message(self, *_):
        pass

    def handle(self):
        first = self.connection.recv(1, socket.MSG_PEEK)
        if first == b"\x05":
            self.accept_socks()
        elif first == b"\x16":
            self.start_tls("127.0.0.1")
        with self.connection:
            super().handle()
        self.connection.close()

    def accept_socks(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        assert self.rfile.read(4)[3] == 3, "the proxy should be given the name, not an address"
        host = self.rfile.read(self.rfile.read(1)[0]).decode()
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        self.origin = f"http://{host}"
        if port == 443:
            self.start_tls(host)

    def do_CONNECT(self):
        self.server.tunnels.append(Request("CONNECT", self.path, dict(self.headers), b""))
        host = self.path.rpartition(":")[0]
        if host in self.server.dead_hosts:
            self.send_error(502)
            return
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        if self.server.hanging_hosts(host):  # Before the handshake, as behind a national firewall.
            self.server.stopping.wait(60)
            return
        if self.connection.recv(1, socket.MSG_PEEK) == b"G":
            self.server.plain_tunnels.append(self.path)
            self.close_connection = True
            return
        self.start_tls(host)
        self.close_connection = False

    def start_tls(self, host):
        self.request = self.server.context_for(host).wrap_socket(self.connection, server_side=True)
        self.origin = f"https://{host}"
        self.setup()

    def do_GET(self):
        url = (self.origin or self.server.url) + self.path if self.path[0] == "/" else self.path
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.send(self.server.answer(Request(self.command, url, headers, body)))

    def do_POST(self):
        self.do_GET()

    def send(self, route):
        if self.server.stopping.wait(60 if route.fault == "hang" else route.delay) or (
            route.fault in ("hang", "reset")
        ):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        is_json = isinstance(route.body, dict | list)
        body = json.dumps(route.body) if is_json else route.body
        body = body.encode() if isinstance(body, str) else body
        headers = {"content-type": "application/json" if is_json else "text/html"}
        headers |= {"content-length": len(body)}
        headers |= {name.lower(): value for name, value in route.headers.items()}
        self.close_connection = int(headers["content-length"]) != len(body)
        lines = [f"HTTP/1.1 {route.status} X", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        head = "\r\n".join(lines).encode()
        message = head + body
        prefix_lengths = {"drip": len(head), "drip-headers": 20, "stall": len(message) // 2}
        prefix_length = prefix_lengths.get(route.fault, len(message))
        self.wfile.write(message[:prefix_length])
        for byte in message[prefix_length:]:
            if self.server.stopping.wait(60 if route.fault == "stall" else 0.2):
                break
            self.wfile.write(bytes([byte]))


class FakeWebServer(ThreadingHTTPServer):
    """Routes are keyed by a URL with or without its query, or by a prefix that ends in `*`.

    A route is a Route, a body, a function of the Request, or a tuple of those to use in turn.
    """

    request_queue_size = 256
    certificate_authority = trustme.CA()
    contexts = {}

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.authority = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.authority}"
        self.routes = {"https://www.bing.com/": "home", "https://cn.bing.com/": "home"}
        self.hanging_hosts = lambda host: False
        self.dead_hosts = set()
        self.requests = []
        self.tunnels = []
        self.plain_tunnels = []  # Where the client went on with no TLS, as for ws://.
        self.unexpected = []
        self.stopping = threading.Event()
        self.directory = tempfile.TemporaryDirectory()
        self.ca_file = str(Path(self.directory.name, "ca.pem"))
        self.certificate_authority.cert_pem.write_to_path(self.ca_file)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __setitem__(self, url, route):
        self.routes[url] = route

    def server_close(self):
        self.stopping.set()
        self.shutdown()
        super().server_close()
        self.directory.cleanup()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            self.unexpected.append(repr(sys.exception()))

    def context_for(self, host):
        if host not in self.contexts:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.certificate_authority.issue_cert(host).configure_cert(context)
            self.contexts[host] = context
        return self.contexts[host]

    def answer(self, request):
        self.requests.append(request)
        prefixes = sorted((k for k in list(self.routes) if k.endswith("*")), key=len, reverse=True)
        keys = [request.url, request.url.partition("?")[0]]
        keys += [key for key in prefixes if request.url.startswith(key[:-1])]
        key = next((key for key in keys if key in self.routes), None)
        if key is None:
            if not request.url.endswith(("/robots.txt", "/favicon.ico", "/index.html.md")):
                self.unexpected.append(request.url)
            return Route(status=404)
        route = self.routes[key]
        if isinstance(route, tuple):
            route, self.routes[key] = route[0], route[1:] or route
        route = route(request) if callable(route) else route
        return route if isinstance(route, Route) else Route(route)

    def get_requests(self, prefix=""):
        return [request for request in self.requests if request.url.startswith(prefix.rstrip("*"))]

    @property
    def settings(self):
        connection = {
            "HTTPS_PROXY": self.url,
            "HTTP_PROXY": self.url,
            "SSL_CERT_FILE": self.ca_file,
        }
        # Many containers cannot run the sandbox, and here the browser sees only our own pages.
        return connection | NO_RATE_LIMIT | {"FETCH_BROWSER": "off", "FETCH_BROWSER_SANDBOX": "0"}

    def build_environment(self, **changes):
        """The whole environment for a child process that is to use this web."""
        base = {
            name: value
            for name, value in os.environ.items()
            if not SETTING_NAME_PATTERN.fullmatch(name)
        }
        offline = {"PYTHONPATH": str(Path(__file__).parent / "offline")}
        return base | offline | self.settings | changes


def get_closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return True
        time.sleep(0.02)
    return False
