"""Finds a value by the name beside it: in a setting, in code, after a flag or in a sentence.

The vaguer the name, and the looser its tie to the value, the more the value must look like a
secret. Each attempt reads a bounded stretch, which keeps masking linear.
"""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from recalld.secrets import values
from recalld.secrets.rules import JUDGED_LENGTH, VALUE, Secret, value_span
from recalld.secrets.values import is_literal, looks_chosen, looks_random, stands_out

Span = tuple[int, int]

_PASSWORD_ABROAD = (
    "passwort|kennwort|wachtwoord|mot de passe|mdp|contraseña|contrasena|clave|senha|hasło|heslo"
    "|lösenord|salasana|jelszó|şifre|parola|mật khẩu|пароль|パスワード|パスフレーズ|暗証番号"
    "|密码|密碼|口令|비밀번호"
)
_TOKEN_ABROAD = "schlüssel|clé|chave|токен|ключ|トークン|キー|シークレット|密钥|令牌|토큰"
_WORDS = (
    f"{_PASSWORD_ABROAD}|{_TOKEN_ABROAD}|pass|pw|psk|pin|secret|token|key|creds|credential|auth"
    "|salt|pepper|mnemonic|seed phrase|b_pat|h_pat|s_pat|login|log in|recovery code|backup code"
)
TRIGGERS = _WORDS.split("|")


class Kind(Enum):
    """What a name says of its value. Each is a pattern for the end of a name in snake case."""

    PASSWORD = (
        r"pass_?(?:word|wd|phrase|code)|(?:._|db|store|key|require|ssh)pass|(?:._|root|bind|db)pwd?"
        rf"|psk|mnemonic|seed_phrase|(?:recovery|backup)_code|{_PASSWORD_ABROAD.replace(' ', '_')}"
    )
    MAYBE_PASSWORD = r"^(?:pass|pwd?)"  # also a verb, and the working folder
    PIN = r"(?:^|_)pin(?:_code)?"
    SECRET = (
        r"secret|(?:github|gh|gitlab|devops)_pat|(?:api|access|secret|private|auth|encryption"
        r"|signing|master|account|licen[cs]e|subscription|shared|admin|service|app)_?key"
    )
    TOKEN = rf"token|(?:^|_)(?:salt|pepper)|{_TOKEN_ABROAD}"
    LOGIN = r"(?:^|_)(?:credentials?|creds|auth|log_?in)"
    KEY = r"key"


class Name(NamedTuple):
    text: str
    kind: Kind
    is_exact: bool  # unlike `TOKEN_OPENAI`, it ends with the word that tells its kind

    @property
    def is_variable(self) -> bool:
        """Whether it is written as the environment's, a flag's or a header's."""
        return self.text.isupper() or self.text.lower().startswith(("-", "x-"))

    @property
    def shown(self) -> str:
        if self.kind in (Kind.PASSWORD, Kind.MAYBE_PASSWORD, Kind.PIN, Kind.LOGIN):
            return "password"
        return next((word for word in ("token", "key") if word in self.text.lower()), "secret")


_KIND_ENDINGS = [(kind, re.compile(rf"(?:{kind.value})\d*$")) for kind in Kind]
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[ _-]+")
_STAGES = re.compile(r"(?:_(?:\d+|base|value|string|prod|production|staging|dev|test|live)){1,4}$")
_ABOUT_A_SECRET = re.compile(
    r"id|hash|hashed|sha\d*|digest|arn|name|path|file|dir|url|uri|version|commit|type|fingerprint"
    r"|ref|prefix|pattern|regex|field|label|error|policy|algorithm|header|hint|message"
)
_NOT_SECRET = re.compile(
    r"pub|public|publishable|site|cache|idempotency|socket|page|next|continuation|sort|partition"
    r"|primary|foreign|object|gpg|host|pull|hashed"
    r"|render|first|second|last|show|use|has|forgot"
)
_SECRET_WORD = re.compile(r"pass|pw|secret|token|key|cred|auth|hash", re.IGNORECASE)

_VARIABLE = re.compile(r" [a-z]++[A-Z]\w*+$")
_NAME_START = re.compile(r"[A-Za-z0-9_-]*")
# Most names go on as code does, or stand in a clause that holds nothing odd, and end here.
_NAME_END = re.compile(
    r"""[A-Za-z0-9_-]{0,40}+(?=\\?["'`\]]|[ \t]{0,40}+[:=：?>]|\*\*|[\t)]|\s{1,40}[Vv]alue"""
    r"""|\Z|[^\0-~]"""
    r"| (?:\S{1,64}+\s?(?:\Z|[\n-])|is |for |[^\n.;{}\[\]<\d!@#$%&]{0,100}+[\d!@#$%&]))"
)
_ASSIGNMENT = re.compile(
    r"""(?:\\?["']\]?|\*\*|`(?=:))?(?:: ?(?:&?str|[Ss]tring)(?= =)| string(?= =))?"""
    # A default, the next argument, the next cell or the next line.
    r"""(?:(?P<loose>\)? (?:\|\|?|\?\?|or|-b|--body|--value|--secret-string) """
    r"""|(?<=["']), ?(?=["'](?!.alue"))"""
    r"""|\]?["']?\)\.\w{1,12}\((?=["'])| ?[:=] ?[(|>]?-?\n[ \t]{0,40}+)"""
    r"|(?P<operator>[ \t]{0,40}+(?::=|\?=|=>|=(?![=~>])|:\*\*(?= )|:(?!:)|：)[ \t]{0,40}+)"
    # A name and its value as two fields, as in Kubernetes, ECS and .NET, or as an element.
    r"""|(?P<field>,?\s{1,40}+["']?[Vv]alue["']?[:=] ?|,"[Vv]alue":|>(?=[^\s<]{4,512}+</))"""
    rf"|(?P<space>[ \t]{{1,8}}+)){VALUE}"
)
_BARE_VALUE = re.compile(VALUE)
_PHRASE = re.compile(r"[a-z]{2,12}+(?: [a-z]{2,12}+){2,23}+(?=[\r\n]|\Z)")
_APP_PASSWORD = re.compile(
    r"(?=[a-z ]{0,16}[^aeiouy ]{3})[a-z]{4}(?: [a-z]{4}){3}(?=\.?(?:[\r\n]|\Z))"
)
_LINE_END = re.compile(r"[ \t]{0,40}(?:[\r\n#]|\\n|\Z)")
_LINE_START = re.compile(r"(?P<indent>[ \t→\d+-]*)(?:export |ENV )?(?:\w+\.)*")

# The rest of a clause: words of any script, but no code and no full stop.
_CLAUSE = re.compile(r"(?:[^\n.;{}\[\]<|。]|\.(?=\w)){0,160}+")
_CLAUSE_WORD = re.compile(
    r"""(?<!\w)(["'`])(?P<quoted>[^"'`]{4,80})\1|[!#-&*+\-/-9?-Z^_a-z~À-ɏ][!#-&(-_a-~À-ɏ]*""",
    re.ASCII,
)
_CLAUSE_END = re.compile(r"\.? ?(?:[\r\n]|\Z)|\. ")
_IS = re.compile(
    r"(?:(?:\b(?:is|was|be|to|now|still|ist|lautet|es|est|é|è|är|er|on|jest)|'s|это)[ :]"
    r"|[:：=は是为為는은—]|->| - )[ *「“«]*\Z"
)
_IS_THE_PASSWORD = re.compile(
    r"(?:\w+ ){0,2}?(?:eht|ym|ruoy|ruo|a) (?:sa|si|rof) [\"'`]?([^\s\"'`]+)"
)


def find_named(text: str, start: int, end: int) -> Secret | None:
    """Return the secret that is named by the word from `start` to `end`."""
    if not text[start].isascii():
        prefix = ""
    elif rest := _NAME_END.match(text, end):
        end, prefix = rest.end(), _NAME_START.findall(text[max(0, start - 60) : start][::-1])[0]
    else:
        return None
    start -= len(prefix)
    if not (name := _read_name(text[start:end])):
        return None
    before = text[max(0, start - 100) : start]
    span = _assigned(text, end, name, before) or _told(text, end, name, before)
    return Secret(*span, name.shown) if span else None


@lru_cache(maxsize=4096)
def _read_name(text: str) -> Name | None:
    words = _STAGES.sub("", _WORD_BREAK.sub("_", text).lower().strip("_")).split("_")
    for length in range(len(words), max(0, len(words) - 3), -1):
        for kind, ending in _KIND_ENDINGS:
            if ending.search("_".join(words[:length])):
                is_harmless = any(map(_NOT_SECRET.fullmatch, words[max(0, length - 3) : length]))
                if is_harmless or any(map(_ABOUT_A_SECRET.fullmatch, words[length:])):
                    return None
                return Name(text, kind, length == len(words))
    return None


def _assigned(text: str, at: int, name: Name, before: str) -> Span | None:
    if not (found := _ASSIGNMENT.match(text, at)):
        return None
    start, end = value_span(found, before[-1:])
    if name.kind is Kind.PASSWORD and found["operator"] and not found["quote"]:
        is_phrase = name.text.lower().endswith(("phrase", "mnemonic"))
        if words := (_PHRASE if is_phrase else _APP_PASSWORD).match(text, start):
            return words.span()
    value, is_tight = text[start:end], found["operator"] == "="
    is_shell = is_tight and name.is_variable
    if len(value) >= JUDGED_LENGTH and found["operator"] and not found["quote"]:
        return start, end  # no word or code is that long, and its inner names need no reading
    # The shell expands nothing in single quotes.
    is_dollar = is_shell and found["quote"] == "'" and re.fullmatch(r"\$[a-z]+\d*", value)
    # In `"PASSWORD=" + x + "…"`, the quote ends a string.
    if not value or value[0] in " )," or not (is_literal(value) or is_dollar):
        return None
    if name.kind is Kind.MAYBE_PASSWORD:
        is_field = before.endswith(";") or (text[at] in "\"'" and name.text == "pass")
        if is_field or (is_shell and name.text == "PASS"):
            name = name._replace(kind=Kind.PASSWORD)
        elif _is_a_pass(before, found):
            return None

    if not name.is_exact:
        is_secret = not found["space"] and _is_secret_by_looks(value, name)
    elif found["space"] and name.text.startswith("-") and not before[-1:].isalnum():
        is_secret = _is_argument(value, name, bool(found["quote"]))
    elif found["space"] or found["loose"]:
        is_secret = _is_beside(value, name, bool(found["space"]))
    elif found["quote"] or (found["field"] and text[end : end + 1] != ","):
        is_secret = _is_secret(value, name, is_shell)
    else:
        line = _LINE_END.match(text, end) and _LINE_START.fullmatch(before.rpartition("\n")[2])
        is_secret = _is_no_code(value, name, found["operator"], line, text[end : end + 1])
        is_secret = is_secret and _is_secret(value, name, is_shell)
    return (start, end) if is_secret else None


def _is_a_pass(before: str, found: re.Match[str]) -> bool:
    """Tell "the first pass: …" and `pass = shadowPass2` from a password."""
    is_code = found["operator"] == " = " and not found["quote"]
    earlier = before.removesuffix(" ").rpartition(" ")[2].lower()
    return bool(_NOT_SECRET.fullmatch(earlier) or (is_code and _VARIABLE.search(found[0])))


def _is_argument(value: str, name: Name, is_quoted: bool) -> bool:
    """In prose, a flag is followed by just the next word: "the --password flag"."""
    if value.startswith("-") or (not is_quoted and values.is_description(value)):
        return False
    if name.kind is Kind.PASSWORD:
        return is_quoted or len(value) not in (2, 3, 4) or not value.isalpha()
    is_word = values.is_words(value) and not looks_random(value)
    if is_quoted and name.kind is Kind.SECRET:
        return not values.is_label(value)
    return (is_quoted or not is_word) and _is_secret(value, name, True)


def _is_beside(value: str, name: Name, is_spaced: bool) -> bool:
    if name.kind is Kind.MAYBE_PASSWORD:
        return name.text != "PASS" and stands_out(value) and not values.is_identifier(value)
    if name.kind is Kind.PASSWORD:
        is_prose = is_spaced and name.text.lower() == "password"
        return stands_out(value) if is_prose else looks_chosen(value)
    is_variable = name.kind is Kind.TOKEN and name.is_variable and "_" in name.text
    if (
        (name.kind is Kind.SECRET or is_variable)
        and stands_out(value)
        and not values.is_identifier(value)
    ):
        return True
    is_named = name.kind is Kind.SECRET or "_" in name.text
    return is_named and len(value) >= 16 and looks_random(value) and looks_chosen(value)


def _is_no_code(
    value: str, name: Name, operator: str | None, line: re.Match[str] | None, after: str
) -> bool:
    """An unquoted value is literal in a setting, and a variable, a type or a call in code."""
    is_tight, in_list = operator == "=", after in tuple(",)")
    is_setting = is_tight and not in_list and (name.is_variable or bool(line))
    head = re.split(r"[,;)\]}]", value)[0]
    if values.is_expression(value):
        return is_setting and values.has_digit(value) and value[-1] not in "()[]"
    if head != value and not values.has_digit(head):
        return is_setting or (is_tight and after == ";")
    if looks_random(value) or value.isdigit() or (is_setting and name.is_variable):
        return True
    if looks_chosen(value):
        is_password = name.shown == "password" and not in_list and after != ";"
        return is_password or not values.is_identifier(value)
    is_word = re.fullmatch(r"[A-Za-z][A-Za-z-]+!?", value) and not values.is_type(value)
    if not is_word or (_SECRET_WORD.search(value) and not name.is_variable):
        return False
    if is_tight:
        return name.kind is Kind.PASSWORD and not in_list
    # Otherwise a plain word is a secret only as a whole line of configuration.
    if not line or not (name.kind is Kind.PASSWORD or name.is_variable):
        return False
    if value[0].islower() and not value.islower():  # a variable
        return False
    is_setting = ":" in (operator or "") or (operator == " = " and not line["indent"])
    return is_setting and name.text.isascii() and not values.is_description(value)


def _is_secret(value: str, name: Name, is_shell: bool) -> bool:
    """Judge a literal that is given to a name."""
    if values.is_label(value) or len(value) < (5 if value.isalpha() else 4):
        return False
    if name.kind is Kind.PASSWORD:
        if " " not in value and value.isascii():
            return True
        is_message = value[0].isupper() or value != value.strip() or not value.isascii()
        return is_shell or looks_chosen(value) or not (is_message or _SECRET_WORD.search(value))
    is_token = name.kind is Kind.TOKEN and name.is_variable and name.text.lower() != "token"
    if name.kind is not Kind.SECRET and not is_token:
        return _is_secret_by_looks(value, name)
    if " " in value or (values.is_words(value) and not name.is_variable and not value.isalpha()):
        return False
    return len(value) >= 8 or looks_chosen(value)


def _is_secret_by_looks(value: str, name: Name) -> bool:
    match name.kind:
        case Kind.PIN:
            return name.is_exact and value.isdigit() and len(value) <= 8
        case Kind.MAYBE_PASSWORD:
            return name.is_exact and name.text != "PASS" and looks_chosen(value)
        case Kind.PASSWORD:
            return stands_out(value) and not values.is_identifier(value)
        case Kind.LOGIN if not name.is_exact or "log" in name.text.lower():
            return False
        case Kind.KEY if not (name.is_variable and name.text.lower() != "key"):
            return values.is_mixed_random(value)  # most keys are a map's, and often hashes
        case Kind.TOKEN if name.is_exact and value.isalnum() and len(value) >= 8:
            is_word = value[:-1].isalpha() or values.is_identifier(value)
            return looks_random(value) or (looks_chosen(value) and not is_word)
    return looks_random(value) and not values.is_expression(value)


def _told(text: str, at: int, name: Name, before: str) -> Span | None:
    """Find the value in "the password for staging is …", whatever the language."""
    is_word = re.sub("[ -]", "", name.text).isalpha() or name.is_variable
    is_code = before.endswith((".", "/", "$")) or text[at : at + 1] in tuple('")]=>')
    if not (name.is_exact and is_word) or is_code or name.text.lower() == "pass":
        return None
    kind = name.kind
    if kind in (Kind.KEY, Kind.TOKEN) and before.endswith(" "):  # "the API key", "a cache key"
        if not (whole := _read_name(f"{before[:-1].rpartition(' ')[2][-12:]} {name.text}")):
            return None
        kind = whole.kind
    # Read backwards, which is quick: "use … as the password".
    earlier = kind is Kind.PASSWORD and _IS_THE_PASSWORD.match(before[::-1], 1)
    if earlier and stands_out(earlier[1][::-1]):
        return at - len(name.text) - earlier.end(1), at - len(name.text) - earlier.start(1)
    groups = text.startswith(" is ", at) and _APP_PASSWORD.match(text, at + 4)
    if groups and kind is Kind.PASSWORD:
        return groups.span()
    clause = _CLAUSE.match(text, at)
    for count, word in enumerate(_CLAUSE_WORD.finditer(text, at, clause.end() if clause else at)):
        start, end = word.span("quoted")
        if count > 12 or re.match("--?[-A-Za-z]", word[0]):
            break
        if not word["quoted"]:
            if word[0].isalpha() and word[0].islower() and count != 1:
                continue
            if not (bare := _BARE_VALUE.match(text, word.start())):
                continue
            start, end = value_span(bare)
        value, lead = text[start:end], text[at : word.start()]
        if kind is Kind.LOGIN and (pair := re.match(r"[\w.@-]+[:/]", value)):
            start, value, lead = start + pair.end(), value[pair.end() :], " / "
        if not word["quoted"] and ("=" in value.rstrip("=") or values.is_expression(value)):
            break
        is_whole = bool(word["quoted"] or _CLAUSE_END.match(text, end))
        if value and is_literal(value) and _is_told(value, kind, lead, is_whole):
            return start, end
    return None


def _is_told(value: str, kind: Kind, lead: str, is_whole: bool) -> bool:
    """`lead` is what stands between the name and the value."""
    is_linked = bool(_IS.search(lead))
    match kind:
        case Kind.PIN:
            return is_linked and len(lead) < 8 and value.isdigit() and 4 <= len(value) <= 8
        case Kind.LOGIN:
            return lead.endswith(" / ") and stands_out(value)
        case Kind.SECRET if is_linked and stands_out(value):
            return not values.is_identifier(value)
        case Kind.SECRET | Kind.TOKEN if is_linked or lead == " ":
            return len(value) >= 16 and looks_random(value) and looks_chosen(value)
        case Kind.KEY if (is_linked or lead == " ") and len(value) == 32:  # not a commit's length
            return value.isalnum() and looks_random(value)
        case Kind.SECRET | Kind.TOKEN | Kind.KEY:
            return values.is_mixed_random(value)
    if looks_chosen(value):
        is_tied = is_linked or (lead == " " and (is_whole or value[-2:].isdigit()))
        is_place = lead.endswith((" in ", " via ", " by ", " from ", " into ", " under "))
        return (stands_out(value) and not is_place) or (
            is_tied and ":" not in value and len(lead) < 40
        )
    if kind is not Kind.PASSWORD or lead not in (" is ", " is: ") or not is_whole:
        return False
    if len(value) < 6 or _SECRET_WORD.search(value):
        return False
    is_words = value.replace(" ", "").isalpha() and not values.is_description(value)
    return value.isdigit() or is_words
