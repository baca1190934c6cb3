"""Documents and helpers that the tests of passages and paging share."""

import re

from fake_web import Route

URL = "https://site.example/doc"
MARKDOWN_HEADERS = {"Content-Type": "text/markdown"}
FILLER = "".join(f"Paragraph {n} says nothing of much interest to anyone.\n\n" for n in range(60))
PROSE = "".join(f"<p>Paragraph {n} tells of how close the panels are laid.</p>" for n in range(60))
REFERENCE = f"""<h1>Widgets</h1><p>Call <code>Panel.close()</code> and close it well.</p>{PROSE}
<h2 id=classes>Classes</h2><dl>
<dt id=w.Panel>class w.Panel(size)<dd><p>A panel.</p><dl>
  <dt id=w.Panel.close>close(force=False)<dd><p>Shuts it.</p><pre>p.close()</pre><p>Since 2.</p>
  <dt>open()<dd><p>Opens it.</p></dl>
<dt>class w.Door<dd><p>A door.</p><dl><dt>close()<dd><p>Slams it.</p></dl>
<dt>-n<dt>--[no-]verify<dd><p>Skips hooks.</p><dt>-N<dd><p>Counts.</p><dt>--<dd><p>Ends.</p></dl>
<h2><code>spawn(file)</code></h2><ul><li><code>timeout</code> Waits. <b>Default:</b> 1.</ul>
<h2><code>exec(file)</code></h2><ul><li><code>timeout</code> Waits. <b>Default:</b> 2.</ul>
<h2>Long part</h2>{PROSE * 2}"""
CLOSE_DEFINITION = (
    "    close(force=False)\n    :   Shuts it.\n\n        ```\n        p.close()\n        ```\n\n"
    "        Since 2."
)


def build_sections(count=30):
    body = "".join(f"<p>Sentence {n} of section {{0}} fills out the page.</p>" for n in range(30))
    return "".join(f'<h2 id="s{n}">Section {n}</h2>{body.format(n)}' for n in range(count))


def serve_text(web, text, name="doc"):
    web[url := f"https://site.example/{name}"] = Route(text, headers={"Content-Type": "text/plain"})
    return url


def get_first_passage(page):
    return re.split(r"\[start_index=\d+.*\]\n+", page.content)[1]
