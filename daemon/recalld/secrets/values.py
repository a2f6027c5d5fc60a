"""Judges whether what a rule matched is a secret, or only code, prose or a placeholder."""

import re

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
_ONE_WORD = re.compile(r"[\w+/!@#$%^&*~.-]+=*")
_ALGORITHM = re.compile(
    r"(?i:argon|base|sha|pbkdf|u?int|float|[a-z]*char|utf|aes|ed|password)\d+i?d?"
)
_SECRET_WORD = re.compile(r"pass|pwd|secret|token|key|cred|auth", re.IGNORECASE)
_LETTER_DIGIT_CHANGE = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_NAME_START = re.compile(r"[\w-]*")
_PASSWORD_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|(?:db|mysql|smtp|admin|user)_?(?:pass|pwd?))$"
)
_CREDENTIAL_NAME = re.compile(
    r"(?:secret|(?:api|access|secret|private|auth|encryption|signing|master|account|license)_?key"
    r"|(?:api|access|auth|refresh|bearer|bot|session|secret|private|github|npm)_?token"
    r"|(?:github|gh|gitlab|devops)_pat)$"
)
_SPACED_NAME = re.compile(r"(?i:api|access|secret|private|auth|refresh) (?i:key|token)\Z")
_NAMES_NO_SECRET = re.compile(r"_(?:\w*ID|HASH|SHA|DIGEST|ARN|NAME|PATH|FILE|URL|VERSION|COMMIT)")


def _is_literal(value: str) -> bool:
    return not (
        _PLACEHOLDER.match(value) or _LOCATION.match(value) or _ELISION_OR_TEMPLATE.search(value)
    )


def looks_random(value: str) -> bool:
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
    if looks_random(value):
        return False
    if "." in value or not _has_digit(value):
        return True
    # People pick passwords shaped like `myDog42`.
    return not is_password and bool(_NUMBERED_IDENTIFIER.fullmatch(value))


def holds_literal(match: re.Match[str]) -> bool:
    return _is_literal(match["secret"])


def holds_credential(match: re.Match[str]) -> bool:
    value = match["secret"]
    if not _is_literal(value) or _CONSTANT_NAME.fullmatch(value):
        return False
    if match[0].lower().endswith(f"basic {value.lower()}") and _CASE_CHANGE.search(value):
        return True
    return _has_digit(value) or looks_random(value) or value.endswith("=") or len(value) >= 24


def holds_password(match: re.Match[str]) -> bool:
    """Judge a flag's argument, which in prose is just the next word: "the --password flag"."""
    value = match["secret"]
    if not _is_literal(value) or _CONSTANT_NAME.fullmatch(value) or value.startswith("-"):
        return False
    if match["quote"] or not value.rstrip(".:").replace("-", "").isalpha():
        return True
    return looks_random(value) or (
        match[0].startswith("--pass") and value.lower().rstrip(".:") not in _WORDS_AFTER_FLAGS
    )


_WORDS_AFTER_FLAGS = frozenset(
    re.findall(
        r"\w+",
        "a an and are argument as but by can flag flags for from has if in instead is it may must "
        "of option or parameter password so takes that the to value was when which will with",
    )
)


def _stands_out(value: str, is_password: bool) -> bool:
    """Judge what merely follows a secret's name, as any word of a sentence or a list may."""
    if not _ONE_WORD.fullmatch(value) or _is_code(value.rstrip("."), is_password):
        return False
    if is_password and len(value) >= 6 and value[0].isalpha() and not set(value) & set("-_/."):
        return not _ALGORITHM.fullmatch(value)
    return len(value) >= 20 and looks_random(value)


def assigns_secret(match: re.Match[str]) -> bool:
    """Weigh name and value together: the vaguer the name, the more random the value must be."""
    value, text, start = match["secret"], match.string, match.start()
    if not _is_literal(value) or _CONSTANT_NAME.fullmatch(value):
        return False
    before = text[max(0, start - 80) : start]
    prefix = _NAME_START.findall(before[::-1])[0][::-1]
    name = prefix + match["word"]
    plain_name = name.lower().replace("-", "_")
    if not prefix and _SPACED_NAME.search(before[-8:] + name) and _stands_out(value, False):
        return True
    is_password = bool(_PASSWORD_NAME.search(plain_name))
    is_variable = name.isupper() and not name.startswith("-")
    is_tight = match["operator"] == "="
    if name == "PASS" and not is_tight:  # a test runner's verdict
        return False

    is_credential = is_password or bool(_CREDENTIAL_NAME.search(plain_name))
    if match["suffix"]:
        is_secret = (is_credential or name == "TOKEN") and not _NAMES_NO_SECRET.match(
            match["suffix"]
        )
        return is_secret and looks_random(value) and (bool(match["quote"]) or not _is_code(value))
    if match["loose"]:
        return (is_credential or (is_variable and name.endswith("_TOKEN"))) and _stands_out(
            value, is_password and (is_variable or bool(match["loose"].strip()))
        )

    if not is_credential:
        if plain_name.endswith("key"):
            # Most keys are a map's or a cache's, and those are often hashes.
            return is_variable and "_" in name and "PUB" not in name and looks_random(value)
        if not (is_variable and plain_name.endswith(("_token", "_pass")) and is_tight):
            if not match["quote"] and _is_code(value):
                return False
            if plain_name.endswith("token") and value.isalnum() and not value.isdigit():
                return looks_random(value) or (len(value) >= 6 and _has_digit(value))
            return looks_random(value)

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
        return is_tight and is_variable and looks_random(value)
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


def is_not_words(match: re.Match[str]) -> bool:
    """Tell a token from a name such as `github_pat_is_read_from_the_keyring`."""
    value = match["secret"]
    return not re.fullmatch(r"[a-z]{1,16}\d{0,2}(?:[-_.][a-z]{1,16}\d{0,2}){2,12}", value)
