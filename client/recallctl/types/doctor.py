"""Replies of `doctor`."""

from typing import Literal

from recallctl.types.base import Reply


class Finding(Reply):
    """A `problem` loses or exposes history, or stops recall; a `warning` may come to."""

    check: str
    level: Literal["ok", "warning", "problem"]
    message: str
    fix: str | None = None


class Diagnosis(Reply):
    """`healthy` is true when no finding is a problem."""

    healthy: bool
    findings: list[Finding]
