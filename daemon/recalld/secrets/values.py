"""Judges a value by its looks alone: a placeholder, code, a word, a password, or random."""

import re

_PLACEHOLDER = re.compile(
    r"""
      \$[{(] | \$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d)(?![\w$!@#%^&*]) | \$env:
    | [<{\[(](?:\W|\D*$|.*[>}\])]$) | \#\{ | %[({] | %[a-z]\b | %\w+%$ | \\ | [\W_]+$
    | REDACTED | [A-Z_]+>$ | [A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$
    | (?i: (?:[a-z_-]*[-_.])?x{3,}$ | change[-_]?me$
         # Words that say what belongs here.
         | (?:[a-z]+[-_ ]){0,9}(?:your|example|dummy|fake|placeholder|here|redacted)
           (?:[-_ ][a-z]+)*$
         | (?:true|false|null|nil|none|undefined|yes|no|on|off|masked|required|optional|hidden
             |str|string|text|bytes|int|integer|number|bool|boolean|any|unknown|object|inherit
             |read|write|include|omit|same-origin|empty|unset|enabled|disabled|missing|invalid
             |pass|password|passwd|pwd?|secret|token|key|value)$ )
    """,
    re.VERBOSE,
)
_ELISION_OR_TEMPLATE = re.compile(r"\.\.\.|…|\*\*\*|\$\{|\{\w*\}|\{\{|\[masked\]|(?i:x{6})")
_LOCATION = re.compile(
    r"(?:~|\.\.?)/|/(?:[a-z.][a-z0-9._-]*|Users)(?:/|$)|[a-z][a-z0-9+]*://|[ua]rn:|[A-Z]+:[\\/]"
)
_EXPRESSION = re.compile(
    r"[&*!@:+-]*[A-Za-z_$][\w$]{0,60}(?P<member>(?:[?!]?\.|::|->)[A-Za-z_][\w$]{0,40})*"
    r"(?:(?P<call>(?:!|\?\.)?[(\[<{].*)|[!?:.]?)"
)
# A password that would pass for code, were it not for where its digits are.
_DRESSED_WORD = re.compile(
    r"[A-Z][a-z]*\d[a-z]+\.[^(]*$|[A-Z][a-z]+(?:\.[A-Za-z]+\d\d+|\(\w+\)\w+)$"
)
_NUMBERED_NAME = re.compile(r"[a-z]++(?:\d*+[A-Z_][a-z]{2,}+)++\d{0,3}|[A-Z][a-z]+\d+(?:Array|Key)")
_TYPE = re.compile(r".*(?:Str|String|Type|Field|Input|Ref|Array|Buffer|Bytes|Data|Config|Value)")
_WORDS = re.compile(r"[A-Za-z]++(?:[-_.:/ ]++(?:v\d++|[A-Za-z]++))*+")
_LABEL = re.compile(
    r"[-_.:/](?i:pass(?:word)?|secret|token|key)$|^(?:test|mock|wrong)[-_]|"
    r"[.:/].{0,100}(?:Passw|Secret)"
    r"|^[a-z]+(?:Password|Token)$|^password[A-Z]"
)
_DESCRIPTION = re.compile(
    r".*(?:ed|ing|ly|ive|ble|al|[ae]nt|ous|less|ful|ary|ory|ect|ure|ic|text|where|ate)"
    r"|strong|unique|random|default|simple|complex|stale|blank|short|wrong|right|there|broken"
    r"|unknown|forgotten|shown|known|given|written|chosen|flags?|option|parameter|instead|takes"
    r"|which|before|again|below|above"
)
_CAMEL_CASE = re.compile(r"[a-z]*+(?:[A-Z]{1,4}[a-z]{2,}+|[AINOT][a-z]|_[a-z]*+)++[A-Z]{0,4}")
_LETTER_DIGIT_CHANGE = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_SYLLABLES = re.compile(r"[A-Z]?[b-df-hj-np-tv-z]{0,3}(?:[aeiouy]{1,2}[b-df-hj-np-tv-z]{0,3})+")
_PASSWORD_SYMBOL = re.compile(r"[!@#$%^&*+~?]")
# Words with a digit that are no password, however near to one they stand.
_TERM = re.compile(
    r"""
      (?i: .*?(?<![a-z])
        (?:web|argon|base|sha|md|pbkdf|u?int|float|[a-z]*char|utf|aes|rsa|ed|[ehr]s|x|oauth|tls|ipv|rfc
          |iso|cve|pkcs|http|wpa|win|arm|amd|fido|python|sqlite|auth|route|log|ec|ps)v?[-_]?\d
        (?-i:(?![a-z]{3}))
      | 1password | [ik]\d+[ns]\b | e2e\b | [23]fa | v?\d+(?:\.\d+)+ | [a-z]+\d?$(?<!.{6})
      | [\d.,:+~-]+[a-z]{0,5}(?:[-/][a-z]+)?$ | \d+\+?-[a-z-]+$ | \d{4}-\d\d-\d\d | 0x )
    | [\w.+-]+@[\w-]+(?:\.[a-z]+)+$ | .*@v?\d+\.\d         # an address, a package
    | [\w./@-]+\.[a-z]{1,5}(?:[:#]L?[\d:-]+)?$ | [\w.-]+:\d+$  # a file, a host
    | [A-Z]+-\d+$ | [A-Z]{1,3}\d+$ | \w*\#\d+$(?<![a-z]\#\d\d)(?<![a-z]\#\d{4})(?<![a-z]\#\d)
    """,
    re.VERBOSE,
)


def is_literal(value: str) -> bool:
    """Whether a value stands for itself, and is no placeholder, variable or place."""
    return not (
        _PLACEHOLDER.match(value) or _LOCATION.match(value) or _ELISION_OR_TEMPLATE.search(value)
    )


def is_expression(value: str) -> bool:
    """Whether an unquoted value reads as a member or a call."""
    found = _EXPRESSION.fullmatch(value)
    if not found or _DRESSED_WORD.match(value):
        return False
    return bool(found["call"] or (found["member"] and not looks_random(value)))


def is_identifier(value: str) -> bool:
    """Whether it is a name with a number in it, such as `ed25519Seed` or `next_page2`."""
    return bool(_NUMBERED_NAME.fullmatch(value))


def is_type(value: str) -> bool:
    return bool(_TYPE.fullmatch(value))


def is_words(value: str) -> bool:
    return bool(_WORDS.fullmatch(value))


def is_label(value: str) -> bool:
    """Whether it names a secret and is none: `test-api-key`, `auth/resetPassword`."""
    return is_words(value) and bool(_LABEL.search(value))


def is_description(value: str) -> bool:
    """Whether a word could say something about a password: "the password is wrong"."""
    return bool(_DESCRIPTION.fullmatch(value.lower()))


def has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def looks_random(value: str) -> bool:
    """Whether a machine made it: it keeps changing between letters and digits, or cases."""
    if len(value) < 12 or " " in value or _CAMEL_CASE.fullmatch(value):
        return False
    changes = len(_LETTER_DIGIT_CHANGE.findall(value))
    if changes < 3 and len(_CASE_CHANGE.findall(value)) < max(4, len(value) / 5):
        return False
    return _word_share(value) < 0.55


def _word_share(value: str) -> float:
    return sum(len(word) for word in _SYLLABLES.findall(value) if len(word) > 3) / len(value)


def is_mixed_random(value: str) -> bool:
    """Whether it is long and random, and not of one case, as hashes and uuids are."""
    is_mixed = min(sum(map(case, value)) for case in (str.islower, str.isupper)) >= 4
    if len(value) < 20 or not is_mixed or re.search(r"[^\w+/=~-]|[0-9a-f]{16}", value):
        return False
    return looks_random(value) and (has_digit(value) or _word_share(value) < 0.3)


def looks_chosen(value: str) -> bool:
    """Whether it is what a person picks for a password: letters with a digit or a symbol."""
    if not 6 <= len(value) <= 128 or " " in value or not any(map(str.isalpha, value)):
        return False
    if not is_literal(value) or is_expression(value):
        return False
    if looks_random(value):
        return "/" not in value or not value.islower()
    if _TERM.match(value) or "/" in value or "=" in value:
        return False
    return has_digit(value) or bool(_PASSWORD_SYMBOL.search(value[1:-1]))


def stands_out(value: str) -> bool:
    """Whether it would be taken for a password with little else to go by, unlike `worker2`."""
    is_mixed = not (value.islower() or value.isupper())
    is_marked = is_mixed or bool(_PASSWORD_SYMBOL.search(value))
    return len(value) >= 7 and is_marked and has_digit(value) and looks_chosen(value)
