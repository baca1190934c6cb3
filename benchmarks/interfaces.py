"""Times each tool through Python, MCP and the command line, on the fake web.

If ONLINE_SEARCH_BASELINE names another checkout, its times follow in brackets.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median

import shared_data
from fake_web import DUCKDUCKGO, FakeWebServer, Route, make_article, make_pdf, make_result_page
from stdio_client import COMMAND, StdioClient, run_command

CHECKOUTS = [shared_data.ROOT, *filter(None, [os.environ.get("ONLINE_SEARCH_BASELINE")])]
# An installed package has its bytecode, whatever this shell says about writing it.
SETTINGS = {"SEARCH_CACHE_TTL": "0", "FETCH_CACHE_TTL": "0", "PYTHONDONTWRITEBYTECODE": ""}
INSTALLED_COMMAND = [sys.executable, "-c", "import online_search; online_search.main()"]
REPEAT_COUNT = 5
QUERY = "best way to start"
BARE_SERVER_SCRIPT = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
server.tool(name="echo")(lambda: "")
server.run()
"""
TIMING_SCRIPT = """
import time, online_search
for _ in range({count}):
    start_time = time.perf_counter()
    online_search.{tool}(**{arguments})
    print(time.perf_counter() - start_time)
"""
COMMANDS = {"search_web": "search", "search_github": "github", "fetch_url_content": "fetch"}
SITE = {"query": "topic seven", "engine": "site"}
CASES = [
    ("search_web", "8 results", {"query": QUERY}),
    ("search_web", "3 large pages read", {"query": QUERY, "fetch_top": 3}),
    ("search_web", "site of 50 pages", SITE | {"include_domains": "docs.example/50"}),
    ("search_web", "site of 5,000 pages", SITE | {"include_domains": "docs.example/5000"}),
    ("search_github", "1 row", {"query": QUERY, "max_results": 1}),
    ("search_github", "20 rows", {"query": QUERY, "max_results": 20}),
    ("fetch_url_content", "small page", {"url": "small.example"}),
    ("fetch_url_content", "large page", {"url": "large.example"}),
    ("fetch_url_content", "large page, query", {"url": "large.example", "query": QUERY}),
    ("fetch_url_content", "2 MB of JSON, query", {"url": "data.example", "query": "item_777"}),
    ("fetch_url_content", "PDF of 2 pages", {"url": "pdf.example/2"}),
    ("fetch_url_content", "PDF of 200 pages, query", {"url": "pdf.example/200", "query": QUERY}),
    ("research", "4 small pages", {"query": QUERY}),
    ("research", "4 large pages", {"query": QUERY}),
    ("status", "none", {}),
]


def measure_seconds(work, *args, **kwargs):
    start_time = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - start_time


def call_tool(client, tool, **arguments):
    text, is_error = client.call(tool, **arguments)
    assert not is_error, text
    return text


def measure_command(env, checkout, *arguments):
    options = {"command": INSTALLED_COMMAND, "cwd": checkout, "check": True}
    return measure_seconds(run_command, env, *arguments, **options)


def measure_interfaces(env, checkout, client, tool, arguments):
    """Return the median seconds through Python, MCP and the command line."""
    script = TIMING_SCRIPT.format(count=REPEAT_COUNT, tool=tool, arguments=arguments)
    process = run_command(env, command=[sys.executable, "-c", script], cwd=checkout, check=True)
    flags = [
        f"--{key.replace('_', '-')}={value}" if index else value
        for index, (key, value) in enumerate(arguments.items())
    ]
    command = COMMANDS.get(tool, tool)
    return (
        median(map(float, process.stdout.split())),
        median(measure_seconds(call_tool, client, tool, **arguments) for _ in range(REPEAT_COUNT)),
        median(measure_command(env, checkout, command, *flags) for _ in range(REPEAT_COUNT)),
    )


def format_times(seconds):
    current, *baseline = (f"{1000 * value:.0f}" for value in seconds)
    return f"{current} ms" + "".join(f" ({value})" for value in baseline)


def serve_manual(request):
    page_count, _, name = request.url.removeprefix("https://docs.example/").partition("/")
    if name == "llms.txt":
        words = "one two three four five six seven eight nine".split()
        lines = (f"- [Topic {words[n % 9]} {n}](p{n}.html)" for n in range(int(page_count)))
        return Route("# Manual\n\n" + "\n".join(lines), headers={"Content-Type": "text/plain"})
    is_page = not name or name.endswith(".html")
    return make_article("Topic", paragraphs=100) if is_page else Route(status=404)


def benchmark_tools():
    """The median and the largest held-out page, with no network delay and no cache."""
    pages = sorted((page["html"] for page in shared_data.iter_pages(held_out=True)), key=len)
    bodies = {"small": pages[len(pages) // 2], "large": pages[-1]}
    print(f"\nPages of {len(bodies['small']) // 1000} KB and {len(bodies['large']) // 1000} KB\n")
    print("| Tool | Input | Python | MCP | Command line |")
    with FakeWebServer() as web:
        web[DUCKDUCKGO] = make_result_page("duckduckgo", words=QUERY)
        repositories = shared_data.read_saved("replies/github/search-repositories.json")
        web["https://api.github.com/*"] = json.loads(repositories)
        web["https://docs.example/*"] = serve_manual
        web["https://data.example/"] = json.dumps(
            [{"name": f"item_{n}", "tags": ["a", "b"], "size": n} for n in range(35_000)]
        )
        for count in (2, 200):
            web[f"https://pdf.example/{count}"] = make_pdf(*["A way to start."] * count)
        web.routes |= {f"https://{size}.example/": body for size, body in bodies.items()}
        web.routes |= {f"https://duckduckgo{n}.example/robots.txt": "" for n in range(10)}
        env = web.build_environment(**SETTINGS)
        clients = {path: StdioClient(env, INSTALLED_COMMAND, Path(path)) for path in CHECKOUTS}
        for tool, label, arguments in CASES:
            web["https://duckduckgo*"] = bodies["large" if "large" in label else "small"]
            checkouts = CHECKOUTS[:1] if "engine" in arguments else CHECKOUTS
            times = [
                measure_interfaces(env, path, clients[path], tool, arguments) for path in checkouts
            ]
            cells = " | ".join(map(format_times, zip(*times, strict=True)))
            print(f"| {tool} | {label} | {cells} |", flush=True)
        for client in clients.values():
            client.close()


def benchmark_startup():
    def measure_first_listing(command):
        start_time = time.perf_counter()
        with StdioClient(env, command) as client:
            client.request("tools/list").result(30)
            return time.perf_counter() - start_time

    with FakeWebServer() as web:
        env = web.build_environment(**SETTINGS)
    for arguments in (["--version"], ["config", "claude"]):
        rounds = [[measure_command(env, path, *arguments) for path in CHECKOUTS] for _ in range(9)]
        print(f"{arguments[0]}: {format_times(map(median, zip(*rounds, strict=True)))}")
    commands = (COMMAND, [sys.executable, "-c", BARE_SERVER_SCRIPT])
    rounds = [list(map(measure_first_listing, commands)) for _ in range(5)]
    ours, bare = map(median, zip(*rounds, strict=True))
    print(f"First tools/list: {ours:.2f} s; bare SDK server {bare:.2f} s")


def benchmark_cache_hits():
    calls = {"fetch_url_content": {"url": "site.example"}, "search_web": {"query": "python guide"}}
    with FakeWebServer() as web, StdioClient(web.build_environment()) as client:
        web["https://site.example/"] = make_article(paragraphs=600)
        web[DUCKDUCKGO] = make_result_page("duckduckgo")
        for tool, arguments in calls.items():
            times = [measure_seconds(call_tool, client, tool, **arguments) for _ in range(201)]
            print(f"Cached {tool} over stdio: {1000 * median(times[1:]):.1f} ms")


def benchmark_slow_pages():
    with FakeWebServer() as web, StdioClient(web.build_environment(**SETTINGS)) as client:
        web[DUCKDUCKGO] = Route(make_result_page("duckduckgo"), delay=0.3)
        web["https://duckduckgo*"] = Route(make_article(paragraphs=100), delay=1)
        web.routes |= {f"https://duckduckgo{n}.example/robots.txt": "" for n in range(10)}
        arguments = {"query": "python guide", "fetch_top": 3}
        times = [measure_seconds(call_tool, client, "search_web", **arguments) for _ in range(3)]
        print(f"A 0.3 s search with fetch_top=3, each page taking 1 s: {median(times):.2f} s")
        web["https://duckduckgo0.example/page"] = Route(fault="hang")
        web["https://duckduckgo1.example/page"] = Route(status=403)
        web["https://duckduckgo3.example/robots.txt"] = "User-agent: *\nDisallow: /"
        answer_page = make_article("A", "Python guide: 42.", 2000)
        web["https://duckduckgo4.example/page"] = Route(answer_page, delay=1)
        start_time = time.perf_counter()
        assert "Python guide: 42." in call_tool(client, "research", query="python guide")
        print(f"research, past three bad pages: {time.perf_counter() - start_time:.2f} s")


def benchmark_rendering():
    url = "http://app.example/"
    with FakeWebServer() as web:
        web[url] = '<div id="app"></div><script>app.textContent="Notes"</script>'
        with StdioClient(web.build_environment(FETCH_BROWSER="auto", **SETTINGS)) as client:
            first, *warm = (
                measure_seconds(call_tool, client, "fetch_url_content", url=url) for _ in range(6)
            )
    print(f"First render {first:.2f} s; warm {median(warm):.2f} s")


def main():
    benchmark_startup()
    benchmark_cache_hits()
    benchmark_slow_pages()
    if shutil.which("chromium"):
        benchmark_rendering()
    else:
        print("Rendering skipped: no chromium")
    if shared_data.DATA_DIRECTORY.is_dir():
        benchmark_tools()
    else:
        print(f"Tools skipped: {shared_data.MISSING_DATA_MESSAGE}")
