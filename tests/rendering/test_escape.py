import html

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gxgbench.rendering.escape import escape_markdown, format_markdown_code

MARKDOWN_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@example("<b>a|b</b> [x](y) **z** _w_ `c` ~~s~~ &amp; \\")
@example("1. item")
@example("- item")
@example("---")
@example("# title")
@given(st.text("ab1 .-+=_*`|<>[]()!#&~\\:$\n", min_size=1).filter(str.strip))
def test_escaped_markdown_renders_as_original_text(text):
    expected = html.escape(" ".join(text.split()), quote=False)
    escaped_text = escape_markdown(text)
    assert MARKDOWN_PARSER.render(escaped_text) == f"<p>{expected}</p>\n"
    assert f"<th>{expected}</th>" in MARKDOWN_PARSER.render(f"| {escaped_text} |\n| --- |")


def test_code_block_contains_embedded_fence():
    text = "first\n```\n# second"
    assert MARKDOWN_PARSER.render(format_markdown_code(text)) == f"<pre><code>{text}\n</code></pre>\n"
