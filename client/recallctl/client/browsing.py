"""What the web page is built on."""

from recallctl.client.base import Part
from recallctl.types.browsing import Activity, Completion, Outline, SignInLink


class Browsing(Part):
    def activity(self, *, since: str | None = None, tz: str | None = None) -> Activity:
        """Count turns by project and day."""
        return self._request(Activity, "GET", "/v1/activity", {"since": since, "tz": tz})

    def outline(self, id: str) -> Outline:
        """List the turns of a session, or of a turn's session, without reading them."""
        return self._request(Outline, "GET", "/v1/outline", {"id": id})

    def complete_word(self, start: str) -> Completion:
        return self._request(Completion, "GET", "/v1/completion", {"start": start})

    def sign_in_link(self) -> SignInLink:
        """Return a link that opens the web page, once."""
        return self._request(SignInLink, "POST", "/v1/ui/link", {})
