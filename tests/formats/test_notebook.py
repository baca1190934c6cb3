"""Jupyter notebooks."""

from online_search import fetch_url_content

URL = "https://site.example/page"


def test_a_notebook_is_its_cells_and_their_output(web):
    outputs = [
        {"text": ["3\n"]},
        {"data": {"image/png": "QUJD" * 999}},
        {"traceback": ["\x1b[0;31mValueError\x1b[0m: no"], "evalue": "no"},
        {"data": {"text/html": "<b>Rich</b>", "text/plain": "<HTML object>"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "Spring."]},
        {"cell_type": "code", "source": "plot()", "outputs": outputs},
    ]
    web[URL] = {"cells": cells, "metadata": {"language_info": {"name": "python"}}, "nbformat": 4}
    assert fetch_url_content(URL).content == (
        "# Tides\nSpring.\n\n```python\nplot()\n```\n\n```output\n3\n```\n\n"
        "[An output that is not text]\n\n```output\nValueError: no\n```\n\n**Rich**"
    )


def test_json_and_tex_outputs_replace_an_objects_repr(web):
    outputs = [
        {"data": {"application/json": {"泊位": 42}, "text/plain": ["<JSON object>"]}},
        {"data": {"text/latex": ["$e=mc^2$"], "text/plain": ["<Math object>"]}},
        {"data": {"application/vnd.plotly.v1+json": [1], "text/html": "<i>x", "text/plain": "7"}},
    ]
    cells = [{"cell_type": "code", "source": "show()", "outputs": outputs}]
    web[URL] = {"cells": cells, "metadata": {"kernelspec": {"language": "julia"}}, "nbformat": 4}
    assert fetch_url_content(URL).content == (
        '```julia\nshow()\n```\n\n```json\n{"泊位": 42}\n```\n\n$e=mc^2$\n\n```output\n7\n```'
    )


def test_json_that_only_mentions_nbformat_stays_json(web):
    web[URL] = {"name": "nbformat", "cells": 3}
    assert fetch_url_content(URL).content == '{"name": "nbformat", "cells": 3}'
