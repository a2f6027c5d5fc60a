"""The templates, and what they may call. Whatever they print is escaped unless it is `Markup`."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader

from recallctl.protocol.order import TYPED, words_of
from recallctl.protocol.text import (
    amount,
    dollars,
    plural,
    project_name,
    sequel_label,
    short_id,
    size,
)
from recallctl.types.files import HOWS
from recallctl.types.memory import ORIGINS
from recalld.archive.names import is_unowned
from recalld.web.code import highlighted
from recalld.web.excerpts import shortened, unbolded
from recalld.web.prose import is_web_link, prose, with_code
from recalld.web.sign_in import PAGE_ROOT

_MOST_MARKED = 12


def url(view: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, True, ":/")
    return f"{PAGE_ROOT}{view}?{query}" if query else PAGE_ROOT + view


def link_to(id: str, marked: Sequence[str] = ()) -> str:
    """Return the address of a turn, a document or a lesson."""
    if ":" in id:
        return url("session", id=id, mark=" ".join(marked[:_MOST_MARKED]))
    return url("document" if is_unowned(id) else "lessons", id=id)


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(url=url, link_to=link_to, origins=ORIGINS, typed=TYPED, hows=HOWS)
templates.tests["web_link"] = is_web_link
templates.filters.update(
    amount=amount,
    clipped=shortened,
    dollars=dollars,
    day=lambda day: date.fromisoformat(day).strftime("%-d %b %Y"),
    grouped="{:,}".format,
    highlighted=highlighted,
    plural=plural,
    project_name=project_name,
    prose=prose,
    sequel_label=sequel_label,
    short_id=short_id,
    size=size,
    unbolded=unbolded,
    with_code=with_code,
    words_of=words_of,
)


def project_labels(paths: list[str]) -> dict[str, str]:
    """Name each by its folder, and by as many folders above it as tell it from the others."""
    labels = {path: project_name(path) for path in paths}
    parts = {path: path.replace("\\", "/").strip("/").split("/") for path in paths}
    for depth in range(2, max(map(len, parts.values()), default=0) + 1):
        uses = Counter(labels.values())
        labels.update({p: "/".join(parts[p][-depth:]) for p in paths if uses[labels[p]] > 1})
    return labels
