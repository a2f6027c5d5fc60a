"""Markdown from a transcript as HTML that can do nothing: no raw HTML, no images, few links."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.ruler import StateBase
from markdown_it.token import Token
from markupsafe import Markup

from recalld.web.budget import Budget
from recalld.web.code import highlighted

# Longer texts are pasted logs, and parsing them would hold up the daemon.
MAX_PARSED_CHARS = 60_000
MAX_TABLE_CELLS = 20_000  # short rows are filled up, so a little text can make very many
_WEB_LINK = re.compile(r"https?://", re.I)
_HEADING_SHIFT = 2  # the page's own headings come first


def is_web_link(address: str) -> bool:
    return bool(_WEB_LINK.match(address))


def prose(text: str) -> Markup:
    lines = text.splitlines()
    cells = len(lines) * max((line.count("|") for line in lines), default=0)
    if len(text) <= MAX_PARSED_CHARS and cells <= MAX_TABLE_CELLS:
        with suppress(TimeoutError):
            return Markup(_markdown.render(text, {"budget": Budget()}))
    return Markup('<pre class="wrapped">{}</pre>').format(text)


def with_code(text: str) -> Markup:
    """For a line that must be read as written: only backticks mean anything."""
    parts = enumerate(re.split(r"`([^`\n]+)`", text))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in parts)


class _InertRenderer(RendererHTML):
    """Each method renders the token that it is named after."""

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["budget"].check()
        code = highlighted(tokens[idx].content, "".join(tokens[idx].info.split()[:1]))
        return f"<pre><code>{code}</code></pre>"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        image = tokens[idx]
        note = Markup('<span class="inert" title="{}">image: {}</span>')
        return str(note.format(image.attrs["src"], image.content or "not loaded"))

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = str(tokens[idx].attrs["href"])
        link = '<a class="inert" title="{0}">'
        if is_web_link(address):
            link = '<a href="{0}" title="{0}" rel="noopener noreferrer" target="_blank">'
        return str(Markup(link).format(address))

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        level = min(6, int(tokens[idx].tag[1]) + _HEADING_SHIFT)
        return f"<h{level}>" if tokens[idx].nesting > 0 else f"</h{level}>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """The content security policy forbids the `style` that would align a cell."""
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    heading_close, th_open = heading_open, td_open


def _check_budget(state: StateBase, silent: bool) -> bool:
    """A rule that is tried before all others, and matches nothing."""
    state.env["budget"].check()
    return False


_markdown = MarkdownIt("js-default", {"html": False, "breaks": True}, renderer_cls=_InertRenderer)
_markdown.inline.ruler.before("text", "budget", _check_budget)
# A definition would hide its line, and could be copied into thousands of links.
_markdown.disable("reference")
