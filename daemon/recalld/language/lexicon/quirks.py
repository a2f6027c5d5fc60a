"""How the agent tells what a tool, a library or a platform does."""

import re

_QUIRK = (
    r"(?:does(?:n't| not)|do(?:n't| not)|can(?:'t|not)|won't)"
    r" (?!have to|need|change|exist|matter|like|care|try|call|seem|(?:\w+ly )?know)\w+"
    r"|has (?:no|a (?:known|bug|limit))|(?:only|always|never|silently|automatically) \w+s"
    r"|requires|expects|treats|ignores|rejects|refuses|strips|caches|interprets|truncates|caps"
    r"|inherits|disallows|forbids|falls back|defaults to|follows|panics|throws|hangs|drops|skips"
    r"|swallows|overwrites|tolerates?|is (?:limited|capped|deprecated|case-\w+|not \w+ed)"
)
_HABIT = (
    "uses|reads|registers|runs|returns|sends|sets|stores|loads|resolves|deletes|writes|flags"
    "|calls|emits|passes|fires|creates|supports|accepts|checks|keeps|parses"
)
# What a tool does is a surprise when it is set against something, or holds only at times.
TWIST = re.compile(
    r"\b(?:but (?:it )?(?:does(?:n't| not)|won't|not)|even (?:if|when)|when|unless)\b"
)
VERB = re.compile(rf" (?:\w+ly |also )?(?:(?P<quirk>{_QUIRK})|{_HABIT})\b")
SUBJECT = re.compile(
    r"(?:^|[:;(—] ?|\. | - |\b(?:[Bb]ecause|[Ss]ince|but|that|turns out,?) |(?P<comma>, ))"
    r"(?P<all>(?:[Tt]he |native )?(?P<name>Claude Code|`[a-z][\w-]*(?=[ `])|[A-Za-z][\w.-]*)"
    r"(?:(?: [\w=-]+){0,3}`)?"
    r"(?:'s(?: [\w`./()-]+){1,3}| v?[\d.]+|(?: [A-Z]\w+){0,2}(?: (?:tools|itself|core|tokens"
    r"|hooks|commands|client|runners?|workflows|modules|plugins))?))$"
)
IN_JAPANESE = re.compile(
    r"`?(?P<name>[A-Za-z][\w.-]*?)`? ?(?:では|は).{2,80}"
    r"(?:(?:対応|サポート)してい(?:ない|ません)|無視|仕様|デフォルトで|でき(?:ない|ません))"
)
# What the agent did about it is no part of the fact.
GOES_ON = re.compile(
    r"(?:,? (?:so|but|and|which|meaning)| [-—–]|;) "
    r"(?=[^;]{0,300}\b(?:I|[Ww]e|[Ll]et|my|our|your?|was|were|would|the fix)\b).*"
)
NOT_GENERAL = re.compile(
    r"(?i)\b(?:(?:for|on|in|support|recogni[sz]e|fix|enforce) (?:this|that)|this"
    r"|I|we|us|my|our|your?|yet|now|anymore|either|currently|already|severity|would|at all"
    r"|was|were|will|still)\b|\b[0-9a-f]{7,}\b|[✅❌→]"
)
COMMON_KNOWLEDGE = re.compile(r"`git (?:add|branch|checkout|commit|diff|log|reset|restore|status)")
# "Rejects the request" leaves the reader to guess which, unless a name follows.
POINTS_AT = re.compile(r"(?: \S+)? (?:it|them|[a-z]+[A-Z]\w+)\b| the (?!(?:\S+ ){0,2}\(?`)")
CONDITION = re.compile(r"(?:When|If|Unless|Without|On|With|During|In) ")
SUPPOSES = re.compile(r"(?i)\bif (?:it|that|this|so)\b|\bcould\b|\bmay\b|hypothes|theory")
SETS_THE_SCENE = re.compile(r"(?i)(?:by default|unfortunately|however|note|right|actually)\b")
