r"""Secrets that are known by their form. Every rule has an example in tests/test_secrets.py.

A rule's regex is tried only where one of its triggers starts, and group `secret` is masked.
To keep masking linear, an attempt that can fail or be rejected may read only a bounded stretch,
or a run that no other attempt reads: an open-ended repeat belongs where success is certain.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from recalld.secrets.values import has_digit, is_literal, is_words, looks_random

# A value is judged on this many characters, and an accepted one is masked to its end.
JUDGED_LENGTH = 512
_BARE = r"""[^\s"'`\\\u2000-\uffff]"""
# Quoted (the quotes may be escaped, as in JSON inside JSON) or bare. See `value_span`.
VALUE = (
    r"""(?:[bruN]?(?P<quote>\\?["'`]))?(?P<secret>(?(quote)"""
    rf"(?:(?!(?P=quote))(?:\\.|[^\\\n])){{1,{JUDGED_LENGTH}}}+|{_BARE}{{1,{JUDGED_LENGTH}}}+))"
)
_REST_OF_VALUE = re.compile(f"{_BARE}*")
_NEXT_FIELD = re.compile(r"[,;&](?:[A-Z]?[a-z]{2,}|[A-Z]{3})\w{1,30}+[=:]|</|&&|\|\||\*\*$")


class Secret(NamedTuple):
    start: int
    end: int
    rule: str  # its kind, as users see it


def value_span(match: re.Match[str], separator: str = "") -> tuple[int, int]:
    """Return where a `VALUE` lies, without the next field or the punctuation around it.

    `separator` is the character before the value's name.
    """
    start, value = match.start("secret"), match["secret"]
    if match["quote"]:
        return start, match.end("secret")
    if separator in ("?", "&", ";"):
        value = value.partition(";" if separator == ";" else "&")[0]
    value = _NEXT_FIELD.split(value, maxsplit=1)[0]
    if len(value) == JUDGED_LENGTH:
        return start, start + len(value)
    value = value.rstrip(".,;:")
    for opening, closing in ("()", "[]", "{}", "<>", "()"):
        if value.count(closing) > value.count(opening):
            value = value.rstrip(closing).rstrip(".,;:")
    return start, start + len(value)


def to_its_end(text: str, secret: Secret) -> Secret:
    """Extend a secret of which only the start was judged."""
    if secret.end - secret.start != JUDGED_LENGTH:
        return secret
    rest = _REST_OF_VALUE.match(text, secret.end)
    return secret._replace(end=rest.end()) if rest else secret


@dataclass(frozen=True)
class Rule:
    name: str
    triggers: tuple[str, ...]  # in lower case, found in any
    pattern: str
    accepts: Callable[[str], bool]
    reach_back: int  # if set, the match ends with the trigger, and starts at most this far before

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """Most are never tried, and compiling all would add a tenth of a second to each start."""
        return re.compile(self.pattern, re.ASCII)

    def find(self, text: str, start: int, end: int) -> Secret | None:
        """Return the secret, if any, that belongs to the trigger from `start` to `end`."""
        if self.reach_back:
            match = self.regex.search(text, max(0, start - self.reach_back), end)
        else:
            match = self.regex.match(text, start)
        if not match:
            return None
        is_value = "quote" in self.regex.groupindex
        start, end = value_span(match) if is_value else match.span("secret")
        return (
            Secret(start, end, self.name) if end > start and self.accepts(text[start:end]) else None
        )


def rule(
    name: str,
    triggers: str,
    regex: str,
    accepts: Callable[[str], bool] = bool,
    reach_back: int = 0,
) -> Rule:
    """In `triggers`, a space separates, and `␣` stands for a space."""
    words = tuple(word.replace("␣", " ") for word in triggers.split())
    return Rule(name, words, regex, accepts, reach_back)


def _is_not_words(value: str) -> bool:
    """Tell a token from a name such as `github_pat_is_read_from_the_keyring`."""
    is_words = re.fullmatch(r"[a-z]{1,16}\d{0,2}(?:[-_.][a-z]{1,16}\d{0,2}){2,12}", value)
    return not is_words and not value.lower().endswith(("x" * 12, "example"))


def _is_credential(value: str) -> bool:
    if len(value) >= JUDGED_LENGTH:
        return True
    is_odd = has_digit(value) or looks_random(value) or value.endswith("=") or len(value) >= 24
    return is_odd and not (is_words(value) and not looks_random(value)) and is_literal(value)


def _token(name: str, triggers: str, shape: str) -> Rule:
    """A token known by its prefix. It may follow an escape such as `\\n`, `%3D` or `\\e[1m`.

    Dropping a colour code can join a token to the word before it, so the plainest need no gap.
    """
    boundary = (
        r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[][mK])"
        r"|(?=gh[pousr]_[A-Za-z0-9]{36}|github_pat_|glpat-|sk-ant-|sk-proj-|[sr]k_live_|xox.-))"
    )
    return rule(name, triggers, rf"{boundary}(?P<secret>{shape})", _is_not_words)


_HEADER_COLON = r"""\\?["']?\]?[ \t]{0,8}[:=,][ \t]{0,8}\\?["'`]?"""
_CREDENTIAL = rf"(?P<secret>[\w.~+/=:|!@#$%^&*-]{{6,{JUDGED_LENGTH}}}+)(?![(\[])"

# A key's lines may be joined by escapes, quoted, indented, numbered or part of a diff.
_KEY_GAP = r"""(?:[\s"',>|#*→:+-]|\\{1,4}[nr]|\d{1,7}(?![A-Za-z0-9+/=])){1,80}"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\n\\]{0,120}+"
_KEY_LINE = r"(?:[A-Za-z0-9+/=]|\\/){16,}+"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = (
    rf"(?P<secret>-----BEGIN {_KEY_LABEL}(?:"
    # A whole block, however its lines are dressed; stopping at any dashes keeps this linear.
    rf"(?=(?:(?!-----)[\s\S]){{0,400}}?[A-Za-z0-9+/]{{16}})"
    rf"(?:[^-]|-(?!----[BE])){{1,20000}}+-----END {_KEY_LABEL}"
    # A block cut short ends with its last line of base64.
    rf"|(?>{_KEY_GAP}{_KEY_HEADER}){{0,5}}(?>(?:{_KEY_GAP})?{_KEY_LINE})++"
    r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,15}(?=[\r\n\\]|$))?))"
)

# Read backwards from the last line of a key whose first is missing, as after `tail`.
KEY_TAIL_REVERSED = re.compile(
    r"(?:[\s\d\"'→+-]|n\\){1,20}(?:[A-Za-z0-9+/=]{1,39}(?:[\s\d\"'→+-]|n\\){1,20})??"
    r"(?:[A-Za-z0-9+/=]{40,}+(?:(?:[\s\d\"'→+-]|\\){1,20}+(?=[A-Za-z0-9+/=]{40}))?)++"
)
KEY_TAIL = rule("private-key", "-----end", rf"(?P<secret>-----END {_KEY_LABEL})")

RULES = (
    KEY_TAIL,
    _token("anthropic", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    _token(
        "openai",
        "sk-",
        r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,}[\w-]*)",
    ),
    _token(
        "github",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    ),
    _token(
        "gitlab",
        "glpat- gldt- glrt- glptt- glcbt- gloas-",
        r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.[\w-]+)*",
    ),
    _token("aws", "akia asia abia acca", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    rule(
        "aws",
        "akia asia",
        r"""A[KS]IA[A-Z0-9]{16}[\s,:"']{1,8}(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/])""",
        lambda value: not value.islower(),
    ),
    _token("google", "aiza ya29. gocspx-", r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    _token("slack", "xox xapp-", r"(?:xox[abcdeoprs]|xapp)-\d[\w-]{9,}"),
    rule(
        "webhook",
        "hooks.slack.com/ discord.com/api/ discordapp.com/api/",
        r"[a-z.]+/(?:services|workflows|triggers|api/webhooks)/(?P<secret>[\w/-]{20,})",
    ),
    _token(
        "stripe",
        "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",
    ),
    _token("npm", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    _token("pypi", "pypi-age", r"pypi-AgE[\w-]{30,}"),
    _token("hugging-face", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    _token("sendgrid", "sg.", r"SG\.[\w-]{20,30}\.[\w-]{30,}"),
    _token("age", "age-secret-key-", r"AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{40,}"),
    _token(
        "token",
        "dop_v1_ doo_v1_ shpat_ shpss_ gsk_ xai- pplx- lin_api_ ntn_ sbp_ glsa_ nfp_ "
        "dckr_pat_ sntrys_ sntryu_ hvs. tskey- atatt3 sb_secret_",
        r"(?:do[po]_v1_|shp(?:at|ss)_|gsk_|xai-|pplx-|lin_api_|ntn_|sbp_|glsa_|nfp_)"
        r"[A-Za-z0-9]{30}\w*"
        r"|(?:dckr_pat_|sntry[su]_|hvs\.|tskey-|ATATT3|sb_secret_)[\w=+/-]{24,}",
    ),
    _token(
        "token",
        "r8_ dp.pt. dp.st. pscale_ figd_ tvly- fm2_ ops_eyj pcsk_ lsv2_ pmak- rubygems_ nvapi- "
        "sq0atp- sq0csp- 1//0 glc_ sk-lf- dapi",
        r"(?:r8_|figd_|tvly-|fm2_|ops_eyJ|pcsk_|lsv2_|PMAK-|rubygems_|nvapi-|1//0|glc_|sk-lf-"
        r"|pscale_(?:pw|tkn|oauth)_)(?=[a-zA-Z_-]{0,40}\d)[\w=+/-]{30,}"
        r"|dp\.[ps]t\.[\w.-]{40,}|sq0(?:atp|csp)-[\w-]{22,}|dapi[0-9a-f]{32}\b",
    ),
    rule("telegram", ":aa", r"(?<=\d{8}):(?P<secret>AA[\w-]{33})(?![\w-])"),
    # The header part stops at the next "eyJ" that could start an attempt of its own.
    _token(
        "jwt",
        "eyj",
        r"eyJ(?:[A-Za-z0-9]|[-_](?!eyJ)){8,}+\.(?:[\w-]{8,}|(?=\.[\w-]{8}))(?:\.[\w-]+){0,3}",
    ),
    rule("private-key", "-----begin", _PRIVATE_KEY),
    rule(
        "private-key",
        "private-lines:",
        rf"Private-Lines: \d{{1,3}}+(?>{_KEY_GAP})(?P<secret>{_KEY_LINE}(?>{_KEY_GAP}{_KEY_LINE})*+"
        rf"(?:(?>{_KEY_GAP})[A-Za-z0-9+/=]{{4,15}}(?=[\r\n\\]|$))?)",
    ),
    # A PEM block in base64 once more, as Kubernetes keeps it: "PRIVATE KEY" at each alignment.
    rule(
        "private-key",
        "ls0tls1crudjti",
        r"(?P<secret>LS0tLS1CRUdJTi[A-Za-z0-9]{0,20}?(?:UFJJVkFURSBL|BSSVZBVEUg|QUklWQVRFIEt)"
        r"[A-Za-z0-9+/=]*)",
    ),
    rule(
        "url-password",
        "://",
        r"""://[^\s:/"'`\[]{0,128}+:(?!\d+[?#,])(?P<secret>[^\s/"'`]{1,2048}"""
        r"""|(?![\d$<{%]+/|[${<:/])[^\s"'`]{1,128}?(?<!/))@"""
        r"(?=[\w\[${-])(?!\d+(?:\.\d+){0,2}(?![\w.]))",  # a host, and no package's version
        is_literal,
    ),
    # Go's MySQL driver takes `user:password@tcp(host)/name`, with no scheme and no escapes.
    rule(
        "url-password",
        "@tcp( @tcp4( @tcp6( @unix( @cloudsql(",
        r"""(?<=[\w}]):(?!//)(?P<secret>[^\s"'`]{1,128})@\w+\(\Z""",
        is_literal,
        reach_back=129,
    ),
    rule(
        "url-password",
        "oracle:thin: sqlplus expdp impdp",
        r"""(?:oracle:thin:|[a-z]{5,7} (?:-\w )?)\w{1,64}/(?P<secret>[^\s"'`@]{1,128}+)""",
        is_literal,
    ),
    rule(
        "url-password",
        ":5432:",
        r":5432:[\w*-]{1,64}+:[\w*-]{1,64}+:(?P<secret>\S{1,128}+)",  # a line of .pgpass
        is_literal,
    ),
    rule(
        "url-token",
        "://",
        r"(?<=https)://(?P<secret>[\w-]{20,256}+)(?::|:x-oauth-basic)?@",
        looks_random,
    ),
    rule(
        "signed-url",
        "?sig= &sig= signature= ?key= &key=",
        r"(?:.sig|[Ss]ignature|.key(?!=[0-9a-f-]{33,}+\b))=(?P<secret>[\w%+/=~-]{24,512}+)",
        looks_random,
    ),
    rule(
        "registry-login",
        'auth"',
        r"""(?<=")auth": ?"(?P<secret>[A-Za-z0-9+/]{16,512}={0,2})(?=")""",
        lambda value: looks_random(value) or value.endswith("="),
    ),
    rule(
        "authorization",
        "authorization",
        rf"(?i:authorization){_HEADER_COLON}"
        rf"(?i:(?!aws4)(?:[a-z-]{{3,16}} (?![a-z]+=[^=\s]))?+){_CREDENTIAL}",
        _is_credential,
    ),
    rule(
        "authorization",
        "authorization",
        rf"(?i:authorization{_HEADER_COLON}basic) {_CREDENTIAL}",
        lambda value: is_literal(value) and not value[1:].islower(),
    ),
    rule(
        "authorization",
        "bearer",
        rf"(?i:bearer) {_CREDENTIAL}",
        lambda value: is_literal(value) and looks_random(value),
    ),
    rule(
        "cookie",
        "␣-b␣",
        r""" -b ["']?[\w.-]{1,64}+=(?P<secret>[^\s;"']{12,2048}+)""",
        looks_random,
    ),
    rule(
        "cookie",
        "cookie",
        r"""(?i:cookie)(?:\\?["']?: {0,4}| )\\?["']?(?<!(?i:cookie) )"""
        r"""(?P<secret>[\w.-]{1,64}=(?![$<{\[%=>])[^\s;"'`\\]+"""
        r"""(?:; ?[\w.-]{1,64}=[^\s;"'`\\]*)*)""",
    ),
)
