"""Each pattern of the lexicon has an example, which shows what it is for."""

import re
from importlib import import_module
from pkgutil import iter_modules

import pytest

from recalld.language import lexicon

# A list of patterns has a list of examples, in the same order.
EXAMPLES = {
    "asking.LOOKS_BACK": "Tell me what we decided about the queue.",
    "asking.ASKS": "remind me of the queue",
    "asking.PROMISES": "Let me look that up.",
    "asking.PLAIN_QUESTION": "why does the import fail",
    "asking.GOES_AHEAD": "Let's do it.",
    "asking.WE_DID": "Which queue did we pick?",
    "asking.ASKS_WHY": "Why is it signed?",
    "asking.ASKS_ABOUT_THE_PAST": "How did we sign it last time?",
    "changes.GIVES_UP": [
        "ditch redis",
        "move the queue off redis",
        "redis is gone",
        "redisはやめます",
        "redisをsqsに置き換えます",
        "redisではなくsqs",
        "redisからsqsに移行します",
    ],
    "changes.DENIES": ["avoid global state", "署名しないで"],
    "changes.PLACE": "redis for the cache",
    "changes.CIRCUMSTANCE": "never deploy on fridays",
    "changes.OFFERS_ANOTHER": "spaces rather than tabs",
    "changes.CHANGES_COURSE": "use postgres instead",
    "changes.STANDING": "from now on, squash",
    "changes.AMENDS": "an amendment to the retry policy",
    "changes.AMOUNT": "wait 30 seconds",
    "changes.FIRM": "stop using redis",
    "changes.WONDERS": "we might drop redis",
    "changes.CHANGES_NOTHING": "as decided, redis rather than kafka",
    "changes.REFUSES_A_CHANGE": "don't drop redis",
    "changes.UNDOES_THE_LAST": "Please revert that",
    "changes.BACKED_OUT": "I tried it, but it hangs. I reverted my change.",
    "changes.OPENS_A_CORRECTION": "hmm, no, the other file",
    "changes.CORRECTS": "that's not what i meant",
    "changes.REASON": "use sqs because redis lost jobs",
    "changes.AFTERTHOUGHT": "don't squash - it breaks bisect",
    "changes.RULE_WORDS": "Always sign tags",
    "changes.CHOSEN_FOR": "the queue runs on redis",
    "changes.GIVEN_UP_FOR": "drop redis for caching",
    "changes.NO_USE": "for simplicity",
    "changes.PICKS": "indent with tabs",
    "changes.REPLACED": "I've replaced Redis with SQS.",
    "changes.COMPLAINS": "Redis is not starting anymore.",
    "clarity.HEDGED": "It is probably the cache.",
    "clarity.FOR_NOW": "Skip the docs for now.",
    "clarity.LEANS": "Go with option B.",
    "clarity.DANGLES": "That needs a lock.",
    "clarity.NAMES_SOMETHING": "It reads settings.toml",
    "deciding.DECLARES": "We agreed on Redis.",
    "deciding.USER_CHOOSES": "I'd rather sign the tags.",
    "deciding.AGENT_CHOOSES": "I opted for a ring buffer.",
    "deciding.AGREES": "OK, go ahead",
    "deciding.RECOMMENDS": "I'd suggest Redis.",
    "deciding.UNSURE": "Perhaps Redis.",
    "deciding.NO_CHOICE": "Skip this step",
    "deciding.ASKS_FOR_A_CHOICE": "Which queue do you prefer?",
    "deciding.POINTS_BACK": "Let's use that",
    "deciding.ASKS_HOW_TO_PROCEED": "Should I commit?",
    "deciding.OPTION_NOTE": "Store credit (Recommended)",
    "deciding.REASON": "Batch them to avoid the rate limit.",
    "deciding.BEATS": "LRU rather than TTL",
    "deciding.SETTLES": "I deliberately kept the lock.",
    "deciding.EXPLAINS": "Use fastify, express is unmaintained",
    "deciding.ABOUT_THE_SESSION": "Do the parser first.",
    "deciding.EITHER_OR": "Should refunds go to the card or to credit?",
    "deciding.UNNAMED": "I put the helper in a module of its own.",
    "deciding.OF_THE_DAY": "Should this phase cover refunds?",
    "deciding.LEAD_IN": "One note: I kept the lock.",
    "deciding.EMPTY_ANSWER": "Both of them",
    "faults.CAUSES": [
        "The root cause was a frozen clock.",
        "Root cause: a frozen clock.",
        "I found the bug: a frozen clock.",
        "It turns out that the clock is frozen.",
        "Gotcha: the clock is frozen.",
        "The import fails because the clock is frozen.",
        "原因は、時計が止まっていたことでした。",
    ],
    "faults.MAY_DIAGNOSE": "the culprit",
    "faults.CAUSE_HEADING": "Root cause:",
    "faults.REMEDY": "Fixed by pinning the version.",
    "faults.REMEDY_HEADING": "The fix:",
    "faults.PLACE_ONLY": "in the ledger client",
    "faults.A_SLIP": "a typo in the host name",
    "faults.ABOUT_A_TEST": "the fixture is stale",
    "faults.NAMES_A_TEST": "test_import is stale",
    "faults.SETTING": "it passes --frozen",
    "faults.OWN_CODE": "`loadPrices()` runs too early",
    "faults.SYMPTOM": "the page shows a zero",
    "faults.EXPLAINS": "it listens on IPv4, so the lookup fails",
    "faults.NO_REMEDY": "straightforward to apply",
    "faults.PAST": "the lock was missing",
    "faults.LASTING": "it silently truncates names",
    "faults.SUCCEEDED": "Enabling WAL mode fixed it.",
    "faults.VERDICT": "All 42 tests",
    "faults.CARELESS": "I forgot the import.",
    "faults.ROUTINE_ERROR": "error: failed to push some refs",
    "quirks.TWIST": "even when a worker restarts",
    "quirks.VERB": "Nginx rejects chunked uploads.",
    "quirks.SUBJECT": "because Docker",
    "quirks.IN_JAPANESE": "SQLiteは行ロックに対応していません",
    "quirks.GOES_ON": "Docker ignores it, so I wrapped it.",
    "quirks.NOT_GENERAL": "Vite currently hangs.",
    "quirks.COMMON_KNOWLEDGE": "`git add` skips ignored files.",
    "quirks.POINTS_AT": " the request",
    "quirks.CONDITION": "Without a lockfile, npm floats.",
    "quirks.SUPPOSES": "Nginx may drop it.",
    "quirks.SETS_THE_SCENE": "By default, Nginx buffers uploads.",
    "rules.FILLER": "ok, and never log card numbers",
    "rules.POLITE": "Can you always sign tags?",
    "rules.HERE_WE_DO": "In this repo we squash.",
    "rules.TO_KEEP": "Remember that staging is read-only.",
    "rules.STANDING": "We never mock the database.",
    "rules.LIKING": "I prefer tables.",
    "rules.CORRECTS": "Use pnpm, not npm.",
    "rules.OBJECTS": "No, use single quotes.",
    "rules.GIVES_A_REASON": "Don't squash - it breaks bisect.",
    "rules.REMINDS": "Don't forget the changelog.",
    "rules.NO_POINTER": "We use yarn here, not npm.",
    "rules.POINTS_AT": "Always do it like that.",
}


def as_list(value):
    return value if isinstance(value, list) else [value]


PATTERNS = {
    f"{module.name}.{name}": as_list(value)
    for module in iter_modules(lexicon.__path__)
    for name, value in vars(import_module(f"{lexicon.__name__}.{module.name}")).items()
    if any(isinstance(each, re.Pattern) for each in as_list(value))
}


@pytest.mark.parametrize("name", sorted(PATTERNS.keys() | EXAMPLES.keys()))
def test_a_pattern_finds_its_example(name):
    for pattern, example in zip(PATTERNS[name], as_list(EXAMPLES[name]), strict=True):
        assert pattern.search(example), example
