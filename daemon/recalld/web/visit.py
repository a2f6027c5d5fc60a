"""One request for a view: what was asked, the API to ask, and templates to answer with."""

from collections.abc import Callable, Mapping
from datetime import datetime

from fastapi import Response

from recallctl.types.base import Json
from recalld.errors import BadRequest
from recalld.index.text import printable
from recalld.web.shell import HEADERS
from recalld.web.templating import templates
from recalld.when import parse_zone


class Visit:
    def __init__(
        self, api: Callable[..., Json], asked: Mapping[str, str], zone_name: str | None
    ) -> None:
        self.asked = asked
        self.api = api  # takes the name of a route that is open to views, and its parameters
        try:
            self.zone, self.zone_name = parse_zone(zone_name), zone_name
        except BadRequest:  # browsers know zones that the system does not
            self.zone, self.zone_name = None, None

    def text(self, name: str) -> str:
        return self.asked.get(name, "")

    def required(self, name: str) -> str:
        if not self.text(name):
            raise BadRequest(f"the address lacks its {name}")
        return self.text(name)

    def number(self, name: str, default: int) -> int:
        text = self.text(name) or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 7):
            raise BadRequest(f"{name} must be a whole number under a million")
        return int(text)

    def render(self, template: str, /, code: int = 200, **values: object) -> Response:
        html = templates.get_template(template).render(
            asked=self.asked, when=self._when, zone=self.zone, **values
        )
        # Markdown turns entities into characters, among them those that reverse text.
        return Response(printable(html), code, HEADERS, "text/html")

    def _when(self, timestamp: str, form: str = "%-d %b %Y, %H:%M") -> str:
        return datetime.fromisoformat(timestamp).astimezone(self.zone).strftime(form)
