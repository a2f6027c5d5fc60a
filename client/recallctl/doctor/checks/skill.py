"""Whether the skill is installed and current."""

from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict
from recallctl.doctor.registration import check_document


def check(facts: Facts) -> Iterator[Verdict]:
    return check_document(facts, "skill")
