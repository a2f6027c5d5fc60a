r"""What a secret looks like. Every rule has an example in tests/test_secrets.py.

A rule's regex is tried only where one of its triggers starts, and group `secret` is masked.
To keep masking linear, an attempt that can fail or be rejected may read only a bounded stretch,
or a run that no other attempt reads: an open-ended repeat belongs where success is certain.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

# A value is judged on this many characters; the masker extends an accepted one to its end.
JUDGED_LENGTH = 512


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    triggers: tuple[str, ...]  # lower-case ASCII, found in any case
    regex: re.Pattern[str]
    accepts: Callable[[re.Match[str]], bool]
    is_capped: bool  # whether the regex stops reading a value at JUDGED_LENGTH


_PLACEHOLDER = re.compile(
    r"""
      \$[{(] | \$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d)(?![\w$!@#%^&*]) | \$env:
    | [<{\[(](?:\W|\D*$|.*[>}\])]$) | \#\{ | %[({] | %[a-z]\b | %\w+%$ | \\ | [\W_]+$
    | REDACTED | [A-Z_]+>$
    | (?i: (?:[a-z_-]*[-_.])?x{3,}$ | (?:[a-z]+[-_])?your[-_ ][a-z_ -]*$
         | (?:true|false|null|nil|none|undefined|yes|no|on|off|redacted|masked|required|optional
             |str|string|text|bytes|int|integer|number|bool|boolean|any|unknown|object|inherit
             |read|write|include|omit|same-origin)$ )
    """,
    re.VERBOSE,
)
_ELISION_OR_TEMPLATE = re.compile(r"\.\.\.|…|\*\*\*|\$\{|\{\w*\}")
_LOCATION = re.compile(r"(?:~|\.\.?)/|/[a-z.][a-z0-9._-]*(?:/|$)|[a-z][a-z0-9+]*://|urn:")
_CONSTANT_NAME = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_EXPRESSION = re.compile(
    r"[&*!@:+-]*[A-Za-z_$][\w$]{0,60}(?:(?:[?!]?\.|::|->)[A-Za-z_][\w$]{0,40})*"
    r"(?:(?P<call>(?:!|\?\.)?[(\[<{].*)|[!?:.]?)"
)
_NUMBERED_IDENTIFIER = re.compile(
    r"[A-Za-z][a-z]*+(?:\d*+(?:[A-Z]|_)[a-z]{2,}+)++\d{0,3}|(?:sha|u?int|[uv])\d{1,3}"
)
_CAMEL_CASE = re.compile(r"[a-z]*+(?:[A-Z]{1,4}[a-z]{2,}+|[AINOT][a-z]|_[a-z]*+)++[A-Z]{0,4}")
_SECRET_WORD = re.compile(r"pass|pwd|secret|token|key|cred|auth", re.IGNORECASE)
_LETTER_DIGIT_CHANGE = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_NAME_START = re.compile(r"[\w-]*")
_PASSWORD_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|(?:db|mysql|smtp|admin|user)_?(?:pass|pwd))$"
)
_CREDENTIAL_NAME = re.compile(
    r"(?:secret|(?:api|access|secret|private|auth|encryption|signing|master|account|license)_?key"
    r"|(?:api|access|auth|refresh|bearer|bot|session|secret|private|github|npm)_?token)$"
)


def _is_literal(value: str) -> bool:
    return not (
        _PLACEHOLDER.match(value) or _LOCATION.match(value) or _ELISION_OR_TEMPLATE.search(value)
    )


def _looks_random(value: str) -> bool:
    if len(value) < 12 or " " in value or _CAMEL_CASE.fullmatch(value):
        return False
    changes = len(_LETTER_DIGIT_CHANGE.findall(value))
    return changes >= 3 or len(_CASE_CHANGE.findall(value)) >= max(4, len(value) / 5)


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _is_code(value: str, is_password: bool = False) -> bool:
    """Whether an unquoted value reads as a variable, a type or a call."""
    expression = _EXPRESSION.fullmatch(value)
    if not expression:
        return False
    if expression["call"]:
        return True
    if _looks_random(value):
        return False
    if "." in value or not _has_digit(value):
        return True
    # People pick passwords shaped like `myDog42`.
    return not is_password and bool(_NUMBERED_IDENTIFIER.fullmatch(value))


def _holds_literal(match: re.Match[str]) -> bool:
    return _is_literal(match["secret"])


def _holds_credential(match: re.Match[str]) -> bool:
    value = match["secret"]
    if not _is_literal(value) or _CONSTANT_NAME.fullmatch(value):
        return False
    if match[0].lower().endswith(f"basic {value.lower()}") and _CASE_CHANGE.search(value):
        return True
    return _has_digit(value) or _looks_random(value) or value.endswith("=") or len(value) >= 24


def _holds_password(match: re.Match[str]) -> bool:
    """Judge a flag's argument, which in prose is just the next word: "the --password flag"."""
    value = match["secret"]
    if not _is_literal(value) or _CONSTANT_NAME.fullmatch(value) or value.startswith("-"):
        return False
    if match["quote"] or not value.rstrip(".:").replace("-", "").isalpha():
        return True
    return _looks_random(value) or (
        match[0].startswith("--pass") and value.lower().rstrip(".:") not in _WORDS_AFTER_FLAGS
    )


_WORDS_AFTER_FLAGS = frozenset(
    re.findall(
        r"\w+",
        "a an and are argument as but by can flag flags for from has if in instead is it may must "
        "of option or parameter password so takes that the to value was when which will with",
    )
)


def _assigns_secret(match: re.Match[str]) -> bool:
    """Weigh name and value together: the vaguer the name, the more random the value must be."""
    value, text, start = match["secret"], match.string, match.start()
    if not _is_literal(value) or _CONSTANT_NAME.fullmatch(value):
        return False
    before = text[max(0, start - 80) : start]
    prefix = _NAME_START.findall(before[::-1])[0][::-1]
    name = prefix + match["word"]
    plain_name = name.lower().replace("-", "_")
    is_password = bool(_PASSWORD_NAME.search(plain_name))
    is_variable = name.isupper() and not name.startswith("-")
    is_tight = match["operator"] == "="
    if name == "PASS" and not is_tight:  # a test runner's verdict
        return False

    if not (is_password or _CREDENTIAL_NAME.search(plain_name)):
        if plain_name.endswith("key"):
            # Most keys are a map's or a cache's, and those are often hashes.
            return is_variable and "_" in name and "PUB" not in name and _looks_random(value)
        if not (is_variable and plain_name.endswith(("_token", "_pass")) and is_tight):
            if not match["quote"] and _is_code(value):
                return False
            if plain_name.endswith("token") and value.isalnum() and not value.isdigit():
                return _looks_random(value) or (len(value) >= 6 and _has_digit(value))
            return _looks_random(value)

    if match["quote"]:
        if " " in value:
            is_message = value[0].isupper() or value != value.strip() or _SECRET_WORD.search(value)
            return is_password and not is_message
        return is_password or len(value) >= 6
    if value.isdigit():
        return len(value) >= 4
    if not _is_code(value, is_password):
        return len(value) >= 4
    if any(mark in value for mark in "([<{"):
        return is_tight and is_variable and _looks_random(value)
    if is_tight and (is_variable or name.startswith("--")):
        return "." not in value or not _SECRET_WORD.search(value)
    # A plain word is a secret only as a whole line of configuration.
    return (
        (is_password or is_variable)
        and (is_tight or match["operator"].startswith(": "))
        and value.isalpha()
        and value.islower()
        and (is_variable or not _SECRET_WORD.search(value))
        and not before.removesuffix(prefix).rpartition("\n")[2].strip(" \t-→0123456789")
        and text[match.end() : match.end() + 1] in ("", "\n", "\r")
    )


def _rule(
    name: str,
    triggers: str,
    regex: str,
    accepts: Callable[[re.Match[str]], bool] = lambda match: True,
) -> Rule:
    is_capped = f",{JUDGED_LENGTH}}}" in regex
    return Rule(name, tuple(triggers.split()), re.compile(regex, re.ASCII), accepts, is_capped)


def _is_not_words(match: re.Match[str]) -> bool:
    """Tell a token from a name such as `github_pat_is_read_from_the_keyring`."""
    value = match["secret"]
    return not re.fullmatch(r"[a-z]{1,16}\d{0,2}(?:[-_.][a-z]{1,16}\d{0,2}){2,12}", value)


def _token(name: str, triggers: str, shape: str) -> Rule:
    """A token known by its prefix. It may follow an escape such as `\\n` or `%3D`."""
    boundary = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
    return _rule(name, triggers, rf"{boundary}(?P<secret>{shape})", _is_not_words)


# Quoted (the quotes may be escaped, as in JSON inside JSON) or bare.
_VALUE = (
    r"""(?:[bru]?(?P<quote>\\?["'`]))?(?P<secret>(?(quote)"""
    rf"""(?:(?!(?P=quote))(?:\\.|[^\\\n])){{1,{JUDGED_LENGTH}}}+"""
    rf"""|[^\s"'`\\,;&)\]}}|]{{1,{JUDGED_LENGTH}}}+"""
    # Punctuation belongs to a bare value unless code or another field follows it.
    r"""(?:[,;&)\]}|][^\s"'`\\=]{1,40}+(?<![,;:)\]}>{&|])(?=\s|$))?))"""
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

RULES = (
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
    # The header part stops at the next "eyJ" that could start an attempt of its own.
    _token(
        "jwt",
        "eyj",
        r"eyJ(?:[A-Za-z0-9]|[-_](?!eyJ)){8,}+\.(?:[\w-]{8,}|(?=\.[\w-]{8}))(?:\.[\w-]+){0,3}",
    ),
    _rule("private-key", "-----begin", _PRIVATE_KEY),
    _rule(
        "url-password",
        "://",
        r"""://[^\s:/"'`\[]{0,128}+:(?!\d+[?#,])(?P<secret>[^\s/"'`]{1,2048})@(?=[\w\[${-])""",
        _holds_literal,
    ),
    _rule(
        "authorization",
        "authorization",
        rf"(?i:authorization){_HEADER_COLON}"
        r"(?i:(?:basic|bearer|token|bot|apikey|api-key|key|negotiate|ntlm) |(?!aws4))"
        + _CREDENTIAL,
        _holds_credential,
    ),
    _rule(
        "bearer",
        "bearer",
        rf"(?i:bearer) {_CREDENTIAL}",
        lambda match: _holds_literal(match) and _looks_random(match["secret"]),
    ),
    _rule(
        "key-header",
        "x-api-key x-auth-token x-goog-api-key private-token",
        rf"[A-Za-z-]{{9,14}}+{_HEADER_COLON}{_CREDENTIAL}",
        _holds_credential,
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
        _holds_literal,
    ),
    _rule(
        "short-password-flag",
        "mysql mariadb sshpass redis-cli",
        rf"(?:(?:mysql|mariadb)[a-z]{{0,5}}(?= ){_COMMAND_ARGUMENTS} -p"
        rf"|sshpass -p ?|redis-cli{_COMMAND_ARGUMENTS} -a ){_VALUE}",
        _holds_literal,
    ),
    _rule(
        "flag",
        "--pass --token --secret --api --access- --auth- --client- --db- --admin- --private-",
        r"--(?:[a-z]{1,8}-?)??(?:password|passwd|passphrase|token|secret|(?:api|access|secret"
        rf"|private)-?key) {_VALUE}",
        _holds_password,
    ),
    _rule(
        "sql-password",
        "password identified",
        r"(?:(?<=\s)PASSWORD|(?<=with )password|(?i:identified by)) '(?P<secret>[^'\n]{1,128})'",
        _holds_literal,
    ),
    _rule(
        "spaced-setting",
        "secret_access_key _authtoken password",
        r"(?:secret_access_key|_authToken|password) {1,8}(?P<secret>[\w+/=-]{16,128}+)(?!\S)",
        lambda match: _looks_random(match["secret"]),
    ),
    _rule(
        "assignment",
        "pass pwd secret token key credential auth",
        r"(?P<word>(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth))"
        r"(?i:[_-]?(?:\d{1,2}|base|value|prod|production|staging|dev|test|live))?"
        r"""(?:\\?["']\]?)?"""
        r"(?:: ?(?:&?str|[Ss]tring)(?= =)| string(?= =))?"
        r"(?P<operator>[ \t]{0,40}+(?::=|=>|=(?![=~])|:(?!:))[ \t]{0,40}+)" + _VALUE,
        _assigns_secret,
    ),
)
