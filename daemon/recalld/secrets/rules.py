r"""What a secret looks like. Every rule has an example in tests/test_secrets.py.

A rule's regex is tried only where one of its triggers starts, and group `secret` is masked.
To keep masking linear, an attempt that can fail or be rejected may read only a bounded stretch,
or a run that no other attempt reads: an open-ended repeat belongs where success is certain.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from recalld.secrets.values import (
    assigns_secret,
    holds_credential,
    holds_literal,
    holds_password,
    is_not_words,
    looks_random,
)

# A value is judged on this many characters; the masker extends an accepted one to its end.
JUDGED_LENGTH = 512


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    triggers: tuple[str, ...]  # lower-case ASCII, found in any case
    regex: re.Pattern[str]
    accepts: Callable[[re.Match[str]], bool]
    is_capped: bool  # whether the regex stops reading a value at JUDGED_LENGTH
    reach_back: int  # if set, the match ends with the trigger, and starts at most this far before


def _rule(
    name: str,
    triggers: str,
    regex: str,
    accepts: Callable[[re.Match[str]], bool] = lambda match: True,
    reach_back: int = 0,
) -> Rule:
    compiled, is_capped = re.compile(regex, re.ASCII), f",{JUDGED_LENGTH}}}" in regex
    return Rule(name, tuple(triggers.split()), compiled, accepts, is_capped, reach_back)


def _token(name: str, triggers: str, shape: str) -> Rule:
    """A token known by its prefix. It may follow an escape such as `\\n`, `%3D` or `\\e[1m`.

    Dropping a colour code can join a token to the word before it, so the plainest need no gap.
    """
    boundary = (
        r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[][mK])"
        r"|(?=gh[pousr]_[A-Za-z0-9]{36}|github_pat_|glpat-|sk-ant-|sk-proj-|[sr]k_live_|xox.-))"
    )
    return _rule(name, triggers, rf"{boundary}(?P<secret>{shape})", is_not_words)


# Quoted (the quotes may be escaped, as in JSON inside JSON) or bare.
_VALUE = (
    r"""(?:[bru]?(?P<quote>\\?["'`]))?(?P<secret>(?(quote)"""
    rf"""(?:(?!(?P=quote))(?:\\.|[^\\\n])){{1,{JUDGED_LENGTH}}}+"""
    rf"""|[^\s"'`\\,;&)\]}}|]{{1,{JUDGED_LENGTH}}}+"""
    # Punctuation belongs to a bare value unless code or another field follows it.
    r"""(?:[,;&)\]}|][^\s"'`\\=]{1,40}+(?<![,;:)\]}>{&|])(?=\s|$))?))"""
)
_OPERATOR = (
    r"[ \t]{0,40}+(?::=|\?=|=>|=(?![=~])|:\*\*(?= )|:(?!:))[ \t]{0,40}+"
    # A name and its value as two fields, as in Kubernetes, ECS and .NET.
    r"""|,?\s{1,40}+["']?[Vv]alue["']?[:=] ?|,"[Vv]alue":"""
)
# Prose, tables, arguments and the next line. Few words have a digit, which keeps this cheap.
_LOOSE_OPERATOR = (
    r"""(?: is:? | (?:\|\|?|\?\?|or|--body) |(?<=["']), ?(?=["'])| ?[:=] ?\(?\n[ \t]{1,40}+| )"""
    r"""(?=["'`]?[A-Za-z+/!@#$%^&*_-]{0,40}+\d)"""
)
_HEADER_COLON = r"""\\?["']?\]?[ \t]{0,8}[:=,][ \t]{0,8}\\?["'`]?"""
_CREDENTIAL = rf"(?P<secret>[\w.~+/=:|!@#$%^&*-]{{6,{JUDGED_LENGTH}}}+)(?![(\[])"
_COMMAND_ARGUMENTS = r"(?:(?!curl |mysql )[^\n|;]|(?<=\\)\n){0,1000}?"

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
KEY_TAIL = _rule("private-key-tail", "-----end", rf"(?P<secret>-----END {_KEY_LABEL})")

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
    _token("aws-id", "akia asia abia acca", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _rule(
        "aws-secret-after-id",
        "akia asia",
        r"""A[KS]IA[A-Z0-9]{16}[\s,:"']{1,8}(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/])""",
        lambda match: not match["secret"].islower(),
    ),
    _token("google", "aiza ya29. gocspx-", r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    _token("slack", "xox xapp-", r"(?:xox[abcdeoprs]|xapp)-\d[\w-]{9,}"),
    _rule(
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
        "other-provider",
        "dop_v1_ doo_v1_ shpat_ shpss_ gsk_ xai- pplx- lin_api_ ntn_ sbp_ glsa_ nfp_ "
        "dckr_pat_ sntrys_ sntryu_ hvs. tskey- atatt3 sb_secret_",
        r"(?:do[po]_v1_|shp(?:at|ss)_|gsk_|xai-|pplx-|lin_api_|ntn_|sbp_|glsa_|nfp_)"
        r"[A-Za-z0-9]{30}\w*"
        r"|(?:dckr_pat_|sntry[su]_|hvs\.|tskey-|ATATT3|sb_secret_)[\w=+/-]{24,}",
    ),
    _token(
        "other-provider",
        "r8_ dp.pt. dp.st. pscale_ figd_ tvly- fm2_ ops_eyj pcsk_ lsv2_ pmak- rubygems_ nvapi- "
        "sq0atp- sq0csp- 1//0 glc_ sk-lf- dapi",
        r"(?:r8_|figd_|tvly-|fm2_|ops_eyJ|pcsk_|lsv2_|PMAK-|rubygems_|nvapi-|1//0|glc_|sk-lf-"
        r"|pscale_(?:pw|tkn|oauth)_)(?=[a-zA-Z_-]{0,40}\d)[\w=+/-]{30,}"
        r"|dp\.[ps]t\.[\w.-]{40,}|sq0(?:atp|csp)-[\w-]{22,}|dapi[0-9a-f]{32}\b",
    ),
    _rule("telegram", ":aa", r"(?<=\d{8}):(?P<secret>AA[\w-]{33})(?![\w-])"),
    # The header part stops at the next "eyJ" that could start an attempt of its own.
    _token(
        "jwt",
        "eyj",
        r"eyJ(?:[A-Za-z0-9]|[-_](?!eyJ)){8,}+\.(?:[\w-]{8,}|(?=\.[\w-]{8}))(?:\.[\w-]+){0,3}",
    ),
    _rule("private-key", "-----begin", _PRIVATE_KEY),
    _rule(
        "putty-key",
        "private-lines:",
        rf"Private-Lines: \d{{1,3}}+(?>{_KEY_GAP})(?P<secret>{_KEY_LINE}(?>{_KEY_GAP}{_KEY_LINE})*+"
        rf"(?:(?>{_KEY_GAP})[A-Za-z0-9+/=]{{4,15}}(?=[\r\n\\]|$))?)",
    ),
    # A PEM block in base64 once more, as Kubernetes keeps it: "PRIVATE KEY" at each alignment.
    _rule(
        "encoded-private-key",
        "ls0tls1crudjti",
        r"(?P<secret>LS0tLS1CRUdJTi[A-Za-z0-9]{0,20}?(?:UFJJVkFURSBL|BSSVZBVEUg|QUklWQVRFIEt)"
        r"[A-Za-z0-9+/=]*)",
    ),
    _rule(
        "url-password",
        "://",
        r"""://[^\s:/"'`\[]{0,128}+:(?!\d+[?#,])(?P<secret>[^\s/"'`]{1,2048}"""
        r"|(?!\d+/)[A-Za-z0-9][A-Za-z0-9+/=]{1,128}(?<!/))@(?=[\w\[${-])",
        holds_literal,
    ),
    # Go's MySQL driver takes `user:password@tcp(host)/name`, with no scheme and no escapes.
    _rule(
        "dsn-password",
        "@tcp( @tcp4( @tcp6( @unix( @cloudsql(",
        r"""(?<=[\w}]):(?!//)(?P<secret>[^\s"'`]{1,128})@\w+\(\Z""",
        holds_literal,
        reach_back=129,
    ),
    _rule(
        "url-token",
        "://",
        r"(?<=https)://(?P<secret>[\w-]{20,256}+)(?::|:x-oauth-basic)?@",
        lambda match: looks_random(match["secret"]),
    ),
    _rule(
        "signed-url",
        "?sig= &sig= signature= ?key= &key=",
        r"(?:.sig|[Ss]ignature|.key(?!=[0-9a-f-]++\b))=(?P<secret>[\w%+/=~-]{24,512}+)",
        lambda match: looks_random(match["secret"]),
    ),
    _rule(
        "registry-login",
        'auth"',
        r"""(?<=")auth": ?"(?P<secret>[A-Za-z0-9+/]{16,512}={0,2})(?=")""",
        lambda match: looks_random(match["secret"]) or match["secret"].endswith("="),
    ),
    _rule(
        "authorization",
        "authorization",
        rf"(?i:authorization){_HEADER_COLON}"
        r"(?i:(?:basic|bearer|token|bot|apikey|api-key|key|negotiate|ntlm) |(?!aws4))"
        + _CREDENTIAL,
        holds_credential,
    ),
    _rule(
        "bearer",
        "bearer",
        rf"(?i:bearer) {_CREDENTIAL}",
        lambda match: holds_literal(match) and looks_random(match["secret"]),
    ),
    _rule(
        "key-header",
        "x-api-key x-auth-token x-goog-api-key private-token",
        rf"[A-Za-z-]{{9,14}}+{_HEADER_COLON}{_CREDENTIAL}",
        holds_credential,
    ),
    _rule(
        "cookie",
        "cookie",
        r"""(?i:cookie)(?:\\?["']?: {0,4}| )\\?["']?(?<!(?i:cookie) )"""
        r"""(?P<secret>[\w.-]{1,64}=(?![$<{\[%=>])[^\s;"'`\\]+"""
        r"""(?:; ?[\w.-]{1,64}=[^\s;"'`\\]*)*)""",
    ),
    _rule(
        "curl-user",
        "curl",
        rf"""curl\b{_COMMAND_ARGUMENTS}\s(?:-[a-zA-Z]{{0,4}}u ?|--(?:proxy-)?user[ =])"""
        r"""(?P<quote>["'])?[^\s:"']{0,128}:"""
        rf"""(?P<secret>(?(quote)[^\n"']|[^\s"'`]){{1,{JUDGED_LENGTH}}})""",
        holds_literal,
    ),
    _rule(
        "short-password-flag",
        "mysql mariadb sshpass redis-cli login -passin -passout",
        rf"(?:(?:mysql|mariadb)[a-z]{{0,5}}(?= ){_COMMAND_ARGUMENTS} -p"
        r"|(?:(?<=docker )|(?<=podman ))login(?: [^\s|;&]{1,100}){0,5}? -p |-pass(?:in|out) pass:"
        rf"|sshpass -p ?|redis-cli{_COMMAND_ARGUMENTS} -a ){_VALUE}",
        holds_literal,
    ),
    _rule(
        "flag",
        "--pass --token --secret --api --access- --auth- --client- --db- --admin- --private-",
        r"--(?:[a-z]{1,8}-?)??(?:password|passwd|passphrase|token|secret|(?:api|access|secret"
        rf"|private)-?key) {_VALUE}",
        holds_password,
    ),
    _rule(
        "sql-password",
        "password identified",
        r"(?:(?<=\s)PASSWORD|(?<=with )password|(?i:identified by)) '(?P<secret>[^'\n]{1,128})'",
        holds_literal,
    ),
    _rule(
        "xml-element",
        "password> secret> apikey> token>",
        r"(?i:password|secret|apikey|(?P<vague>token))>(?P<secret>[^\s<]{4,512}+)</",
        lambda match: (
            holds_literal(match) and (not match["vague"] or looks_random(match["secret"]))
        ),
    ),
    _rule(
        "spaced-setting",
        "secret_access_key _authtoken password",
        r"(?:secret_access_key|_authToken|password) {1,8}(?P<secret>[\w+/=-]{16,128}+)(?!\S)",
        lambda match: looks_random(match["secret"]),
    ),
    _rule(
        "assignment",
        "pass pwd db_pw secret token key credential auth b_pat gh_pat s_pat",
        r"(?P<word>(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth"
        r"|db_pw|(?:b|gh|s)_pat))"
        r"(?:(?i:[_-]?(?:\d{1,2}|base|value|prod|production|staging|dev|test|live))"
        r"|(?P<suffix>_[A-Z]{2,16}+)(?=[=:]))?"
        r"""(?:\\?["']\]?|\*\*|`(?=:))?"""
        r"(?:: ?(?:&?str|[Ss]tring)(?= =)| string(?= =))?"
        rf"(?P<operator>{_OPERATOR}|(?P<loose>{_LOOSE_OPERATOR})){_VALUE}",
        assigns_secret,
    ),
)
