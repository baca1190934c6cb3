"""5,000 mixed calls from 32 callers over real stdio, against a web that misbehaves."""

import gzip
import itertools
import random
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from statistics import median, quantiles

import psutil

from fake_web import (
    BING,
    DUCKDUCKGO,
    FakeWebServer,
    Route,
    make_article,
    make_pdf,
    make_redirect,
    make_result_page,
    wait_until,
)
from stdio_client import StdioClient

CALL_COUNT = int(sys.argv[1]) if sys.argv[1:] else 5000
CALLER_COUNT = 31  # One more caller makes the small healthy reads.
TIMEOUT = 5
MAX_MEMORY_MB = 800  # Two of the largest pages are converted at once, each within 400 MB.
BOMB = gzip.compress(b"a" * 200_000_000)
COMPRESSED = {"Content-Encoding": "gzip"}
ATTRIBUTES = " ".join(f"a{index}=1" for index in range(45_000))
TABLE_ROW = "<tr><td>a<td>b</tr>"
FEED_ITEM = "<item><title>News</title><description>&lt;p>Some words.&lt;/p></description></item>"
# Each kind of page, with its weight in the mix.
PAGES = {
    "good": (Route(make_article(paragraphs=200)), 70),
    "large": (Route(make_article(paragraphs=20_000)), 1),
    "hang": (Route(fault="hang"), 3),
    "reset": (Route(fault="reset"), 5),
    "drip": (Route(make_article(), fault="drip"), 2),
    "headers": (Route(make_article(), fault="drip-headers"), 2),
    "stall": (Route(make_article(paragraphs=40_000), fault="stall"), 2),
    "loop": (make_redirect("/loop/again"), 5),
    "bomb": (Route(BOMB, headers=COMPRESSED), 3),
    "bomb-redirect": (Route(BOMB, 302, COMPRESSED | {"Location": "/good/0"}), 3),
    "missing": (Route(status=404), 5),
    "hidden": (Route(f"<div class={'a' * 20_000}>{'<p hidden>x</p>' * 12_000}</div>Text"), 0.5),
    "cell": (Route(f"<table><tr><th>A<th>B<tr><td>{'<b></b><br>' * 18_000}x<td>y</table>"), 0.5),
    "link": (Route(f"<a href=/{'a' * 1900}>{'<p>Some words.</p>' * 4000}</a>"), 0.5),
    "spaces": (Route(" " * 30_000 + "No", headers={"Content-Type": "text/markdown"}), 0.5),
    "landmarks": (Route("<nav>x</nav><footer>y</footer><p>z</p>" * 100_000), 0.1),
    "tiny": (Route("<p>x" * 1_200_000), 0.1),
    "attributes": (Route(f"<a href=/next {ATTRIBUTES}>Next</a>{make_article()}"), 0.3),
    "sections": (Route(f"<table>{TABLE_ROW * 8000}<tbody>{TABLE_ROW * 8000}</table>"), 0.3),
    "key": (Route({"packaging" * 6000: list(range(5000))}), 0.3),
    "feed": (Route(f"<rss><channel>{FEED_ITEM * 11_500}</channel></rss>"), 0.3),
    "pdf": (Route(make_pdf(*(f"Page {n} is about packaging. " * 60 for n in range(2000)))), 1),
    "app": (Route('<div id="app"></div><script>app.textContent="Notes"</script>'), 0.5),
}


def choose_path(rng):
    [kind] = rng.choices(list(PAGES), [weight for _, weight in PAGES.values()])
    return f"/{kind}/{rng.randrange(9)}"


def choose_url(rng):
    path = choose_path(rng)
    scheme = "http" if path.startswith("/app") else rng.choice(["http", "https"])
    return f"{scheme}://site{rng.randrange(40)}.example{path}"


def serve_engine(name, request):
    rng = random.Random(request.params["q"] + name)
    page = Route(make_result_page(name, [choose_url(rng) for _ in range(10)]))
    return rng.choice([page] * 18 + [Route(fault="hang"), Route(fault="reset")])


def serve_site(request):
    """The start page of each site links to pages of every kind, for site search to follow."""
    if kind := request.url.split("/")[3]:
        return PAGES.get(kind, PAGES["missing"])[0]
    rng = random.Random(request.url)
    links = (f"<li><a href={choose_path(rng)}>Packaging topic {n}</a>" for n in range(30))
    return f"<title>Manual</title><ul>{''.join(links)}</ul>"


def make_call(client, number):
    """Return the outcome of one random call, and its duration."""
    rng = random.Random(number)
    query = {"query": f"python packaging {rng.randrange(300)}"}
    mode = rng.choice(["full", "full", "summary", "outline", "page"])
    site = {"engine": "site", "include_domains": [f"site{rng.randrange(8)}.example"]}
    calls = [("fetch_url_content", {"url": choose_url(rng), "extract_mode": mode})] * 24
    calls += [("fetch_url_content", {"url": choose_url(rng), "query": "packaging limit"})] * 4
    calls += [("search_web", query)] * 8 + [("search_web", query | {"fetch_top": 2})] * 2
    calls += [("research", query), ("search_github", query), ("status", {})] * 2
    tool, arguments = rng.choice([*calls, ("search_web", query | site)])
    start_time = time.monotonic()
    response = client.start(tool, **arguments)
    if rng.random() < 0.05:
        time.sleep(rng.random() / 10)
        client.cancel(response)
        return "cancelled", 0
    result = response.result(10 * TIMEOUT)["result"]
    text = result["content"][0]["text"]
    outcome = text.partition(":")[0] if result.get("isError") else "ok"
    if "engine" in arguments:
        outcome += " (site search)"
    return "internal fault" if "internal fault" in text else outcome, time.monotonic() - start_time


class Monitor:
    """Samples the server beside the load, and kills a PDF worker every few seconds."""

    def __init__(self, client):
        self.client = client
        self.server = psutil.Process(client.process.pid)
        self.stopped = threading.Event()
        self.ping_times = []
        self.memory_sizes = []
        self.read_times = []
        self.read_errors = []
        self.kill_count = 0

    def sample_server(self):
        while not self.stopped.wait(0.1):
            start_time = time.monotonic()
            self.client.request("ping").result(30)
            self.ping_times.append(time.monotonic() - start_time)
            self.memory_sizes.append(self.server.memory_info().rss / 1e6)

    def read_small_pages(self):
        for number in itertools.takewhile(lambda _: not self.stopped.wait(0.1), itertools.count()):
            start_time = time.monotonic()
            text, is_error = self.client.call("fetch_url_content", url=f"healthy.example/{number}")
            self.read_times.append(time.monotonic() - start_time)
            self.read_errors += [text] * is_error

    def kill_pdf_workers(self):
        while not self.stopped.wait(0.2):
            with suppress(psutil.Error, StopIteration):
                children = self.server.children()
                next(child for child in children if "pdf_worker" in str(child.cmdline())).kill()
                self.kill_count += 1
                self.stopped.wait(5)

    def count_sockets(self):
        return len(self.server.net_connections("inet"))


def run_load(client, monitor):
    tasks = (monitor.sample_server, monitor.read_small_pages, monitor.kill_pdf_workers)
    with ThreadPoolExecutor(CALLER_COUNT + len(tasks)) as pool:
        jobs = list(map(pool.submit, tasks))
        try:
            outcomes = list(pool.map(partial(make_call, client), range(CALL_COUNT)))
        finally:
            monitor.stopped.set()
    for job in jobs:
        job.result()
    return outcomes


def check_idle_state(client, monitor):
    server = monitor.server
    # The browser and the pools close within a minute, and the SDK's threads at its next use.
    wait_until(lambda: not server.children() and not monitor.count_sockets(), 90)
    time.sleep(11)
    client.call("status")
    time.sleep(1)
    thread_count = server.num_threads()
    socket_count = monitor.count_sockets()
    child_count = len(server.children(recursive=True))
    has_fault = "internal fault" in client.log()
    exit_status = client.close()
    return {
        f"{thread_count} threads left, for stdio and the browser's queue": thread_count <= 8,
        f"{socket_count} sockets left": socket_count == 0,
        f"{child_count} child processes left": child_count == 0,
        f"exit status {exit_status}, no internal fault": exit_status == 0 and not has_fault,
    }


def check_load(outcomes, monitor):
    slowest = max(seconds for _, seconds in outcomes)
    sizes = monitor.memory_sizes
    quarter = len(sizes) // 4
    early = median(sizes[quarter : 2 * quarter])
    late = median(sizes[-quarter:])
    read_times = monitor.read_times
    read_p99 = quantiles(read_times, n=100, method="inclusive")[-1]
    reads = f"{len(read_times)} small healthy reads: median {median(read_times):.2f} s"
    trend = f"memory {early:.0f} MB in the second quarter, {late:.0f} MB in the last"
    return {
        f"slowest answer {slowest:.2f} s, deadline {TIMEOUT} s": slowest < TIMEOUT,
        f"slowest ping {max(monitor.ping_times):.2f} s": max(monitor.ping_times) < 1,
        f"{reads}, 99th percentile {read_p99:.2f} s": read_p99 < 2,
        f"{len(monitor.read_errors)} of them failed": not monitor.read_errors,
        f"{monitor.kill_count} PDF workers killed": monitor.kill_count > 0,
        f"peak memory {max(sizes):.0f} MB": max(sizes) < MAX_MEMORY_MB,
        trend: late < 1.2 * early,
    }


def main():
    settings = {"FETCH_TIMEOUT": str(TIMEOUT), "SEARCH_ENGINE": "duckduckgo,bing"}
    settings["FETCH_BROWSER"] = "auto" if shutil.which("chromium") else "off"
    with FakeWebServer() as web, StdioClient(web.build_environment(**settings)) as client:
        web[DUCKDUCKGO] = partial(serve_engine, "duckduckgo")
        web[BING] = partial(serve_engine, "bing")
        web["https://api.github.com/*"] = {"items": [], "incomplete_results": False}
        web["http://site*"] = web["https://site*"] = serve_site
        web["https://healthy.example/*"] = make_article(paragraphs=200)
        monitor = Monitor(client)
        outcomes = run_load(client, monitor)
        checks = check_load(outcomes, monitor) | check_idle_state(client, monitor)
    print(dict(Counter(outcome for outcome, _ in outcomes)))
    for description, has_passed in checks.items():
        print("ok    " if has_passed else "FAILED", description)
    return not all(checks.values())


if __name__ == "__main__":
    sys.exit(main())
