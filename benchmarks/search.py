"""Search latency while engines fail, against stock ddgs on the same fake web."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import shared_data
from fake_web import (
    API_URLS,
    BING,
    CHINESE_BING,
    DUCKDUCKGO,
    NO_RATE_LIMIT,
    STARTPAGE,
    YAHOO,
    FakeWebServer,
    Route,
    make_api_response,
    make_result_page,
)
from stdio_client import StdioClient, run_command

SEARCH_COUNT = 10
ENGINE_LATENCY = 0.3
API_LATENCY = 1
WIKIPEDIA = "https://en.wikipedia.org/*"
RESULT_PAGES = {DUCKDUCKGO: "duckduckgo", YAHOO: "yahoo", STARTPAGE: "startpage", BING: "bing"}
MAINLAND_HOSTS = ("api.anysearch.com", "cn.bing.com", "www.so.com")
HANG = Route(fault="hang")
BLOCK = Route(status=403, delay=ENGINE_LATENCY)
SCENARIOS = {
    "healthy": {},
    "healthy, and Wikipedia has no article": {
        WIKIPEDIA: Route(["", [], [], []], delay=ENGINE_LATENCY)
    },
    "DuckDuckGo hangs": {DUCKDUCKGO: HANG},
    "DuckDuckGo blocks": {DUCKDUCKGO: BLOCK},
    "DuckDuckGo hangs, Yahoo blocks": {DUCKDUCKGO: HANG, YAHOO: BLOCK},
    "DuckDuckGo hangs, Yahoo and Startpage block": {
        DUCKDUCKGO: HANG,
        YAHOO: BLOCK,
        STARTPAGE: BLOCK,
    },
}
# The set-up code, which does the imports, and the timed statement of each tool.
TOOLS = {
    "ours": (
        "from online_search import search_web; import online_search_core.search.web",
        "assert search_web(query).results",
    ),
    "ddgs": ("from ddgs.ddgs import DDGS; client = DDGS()", "client.text(query, max_results=8)"),
}
TIMER_TEMPLATE = """
import time
{setup}
for index in range({count}):
    query = f"python guide {{index}}"
    start_time = time.perf_counter()
    try:
        {statement}
    except Exception:
        print("failed")
    print(time.perf_counter() - start_time)
"""


class AllHosts:
    def __contains__(self, _):
        return True


def serve_wikipedia(request):
    """Stock ddgs requests a matching title and then its introduction."""
    titles = ["", ["Python"], [""], ["https://en.wikipedia.org/wiki/Python"]]
    introduction = {"query": {"pages": {"1": {"extract": "A python guide."}}}}
    body = titles if request.params["action"] == "opensearch" else introduction
    return Route(body, delay=ENGINE_LATENCY)


def make_api_routes(latency):
    return {url: Route(make_api_response(name), delay=latency) for name, url in API_URLS.items()}


def measure_tool(faulty_routes, setup, statement):
    """Return the latency of each search in a new process, and the number that failed."""
    with FakeWebServer() as web:
        for url, engine in RESULT_PAGES.items():
            web[url] = Route(make_result_page(engine), delay=ENGINE_LATENCY)
        web[WIKIPEDIA] = serve_wikipedia
        web["https://grokipedia.com/*"] = Route({"results": []}, delay=ENGINE_LATENCY)
        web.routes |= make_api_routes(ENGINE_LATENCY) | faulty_routes
        code = TIMER_TEMPLATE.format(setup=setup, count=SEARCH_COUNT, statement=statement)
        options = {"command": [sys.executable, "-c", code], "cwd": shared_data.ROOT}
        env = web.build_environment(SEARCH_CACHE_TTL="0")
        lines = run_command(env, timeout=900, check=True, **options).stdout.split()
        assert not web.unexpected, web.unexpected
    return [float(line) for line in lines if line != "failed"], lines.count("failed")


def compare_with_ddgs(scenario):
    """Return the table rows of one scenario."""
    rows = []
    statistics = []
    for tool, (setup, statement) in TOOLS.items():
        latencies, failure_count = measure_tool(SCENARIOS[scenario], setup, statement)
        statistics.append((median(latencies), quantiles(latencies, n=20, method="inclusive")[-1]))
        cells = " | ".join(f"{seconds:.2f} s" for seconds in (latencies[0], *statistics[-1]))
        rows.append(f"| {scenario} | {tool} | {cells} | {failure_count} |")
    ratios = " | ".join(f"{theirs / ours:.1f}" for ours, theirs in zip(*statistics, strict=True))
    return "\n".join([*rows, f"| {scenario} | ratio (target 2) | | {ratios} | |"])


def start_server(web):
    """Start a server with the default chain and the default rate limit."""
    env = web.build_environment()
    return StdioClient({name: value for name, value in env.items() if name not in NO_RATE_LIMIT})


def time_search(client, index):
    start_time = time.perf_counter()
    text, is_error = client.call("search_web", query=f"python guide 指南 {index}")
    assert not is_error, text
    return time.perf_counter() - start_time


def measure_blocked_scrapers():
    with FakeWebServer() as web, start_server(web) as client, ThreadPoolExecutor(10) as pool:
        web.routes = make_api_routes(API_LATENCY) | {"https://*": BLOCK}
        sequential = [time_search(client, index) for index in range(30)]
        concurrent = list(pool.map(lambda index: time_search(client, index), range(30, 40)))
        request_count = sum(len(web.get_requests(url)) for url in API_URLS.values())
    return (
        f"Every scraped engine blocks: the slowest of 30 sequential searches takes "
        f"{max(sequential):.2f} s, and of 10 concurrent ones {max(concurrent):.2f} s; "
        f"{request_count} API requests in all"
    )


def measure_mainland_network():
    """The searches span more than a minute, so the unreachable engines are retried."""
    with FakeWebServer() as web, start_server(web) as client:
        web.hanging_hosts = lambda host: host not in MAINLAND_HOSTS
        web.routes |= make_api_routes(API_LATENCY)
        web[CHINESE_BING] = Route(make_result_page("bing"), delay=ENGINE_LATENCY)
        web["https://www.so.com/*"] = Route(make_result_page("so360"), delay=ENGINE_LATENCY)
        first, *later = (time_search(client, index) - API_LATENCY for index in range(66))
    return (
        f"Mainland hosts only: the first search takes {first:.2f} s more than its engine; "
        f"{len(later)} more add a median of {median(later):.2f} s, at most {max(later):.2f} s"
    )


def measure_recovery():
    with FakeWebServer() as web, start_server(web) as client:
        web.dead_hosts = AllHosts()
        errors = [client.call("search_web", query=f"python {index}")[1] for index in range(12)]
        web.dead_hosts = set()
        web[DUCKDUCKGO] = Route(make_result_page("duckduckgo"), delay=ENGINE_LATENCY)
        latency = time_search(client, 0)
        return (
            f"After {sum(errors)} searches fail in an outage, the next takes {latency:.2f} s "
            f"and {len(web.requests)} request"
        )


def main():
    """The scenarios mostly wait, so they overlap. They start 2 s apart, not to share a start-up."""
    with ThreadPoolExecutor(len(SCENARIOS) + 3) as pool:

        def submit_staggered(function, *arguments):
            job = pool.submit(function, *arguments)
            time.sleep(2)
            return job

        measurements = (measure_mainland_network, measure_blocked_scrapers, measure_recovery)
        summaries = [submit_staggered(measure) for measure in measurements]
        tables = [submit_staggered(compare_with_ddgs, scenario) for scenario in SCENARIOS]
        print(f"| Engines | Tool | First | Median | 95th percentile | Failed, of {SEARCH_COUNT} |")
        for job in tables + summaries:
            print(job.result(), flush=True)
