"""Passwords that are known by their place among the arguments of a command or a call."""

from recalld.secrets.rules import VALUE, Rule, rule
from recalld.secrets.values import (
    is_description,
    is_identifier,
    is_label,
    is_literal,
    looks_chosen,
    stands_out,
)

_WORD = r"""(?:[^\s"'|;&]{1,200}+|"[^"\n]{0,200}+"|'[^'\n]{0,200}+')"""
_GAP = r"(?: {1,8}+(?:\\\n[ \t]{0,16}+)?+)"
_ARGUMENTS = rf"(?:{_GAP}{_WORD}{{1,3}}+){{0,24}}?{_GAP}"
_OPTIONS = rf"(?:{_GAP}-{_WORD}){{0,6}}+"
_STRING = r"""\\?["'][^"'\n]{0,200}+["']"""
_EARLIER_ARGUMENT = rf"(?:(?:{_STRING}|[\w.$]{{1,60}}+),\s{{0,40}}+)"
_LOGS_IN = "login auth credential connect signin sign_in create_user createuser bind( wifi.begin("
_TAKES_SECRET = "password( hashpw( bcrypt. .sign( .verify( createhmac( authenticate( decrypt("


def _command(programs: str, before_password: str) -> Rule:
    names = "|".join(programs.split())
    return rule(
        "password",
        programs,
        rf"(?<![\w-])(?i:{names})[a-z_]{{0,8}}+{before_password}(?![-|>]){VALUE}",
        is_literal,
    )


def _flag(programs: str, flag: str) -> Rule:
    return _command(programs, _ARGUMENTS + flag)


def _after(count: int) -> str:
    return rf"{_OPTIONS}(?:{_GAP}{_WORD}){{{count}}}{_GAP}"


RULES = (
    # A short flag means something else to each program.
    _flag("mysql mariadb", "(?:-p|password (?=[\"']))"),
    _flag("7z unrar", "-p"),
    _command("sshpass", " -p ?"),
    _flag("mongo", "-p "),
    _flag("sqlcmd bcp ipmitool mosquitto_ unzip zip", "-P ?"),
    _flag("redis-cli valkey-cli", "(?:-a|AUTH|auth) "),
    _flag("ldap", "-w "),
    _flag("openssl", r"(?:-k |-pass(?:in|out|word)? pass:)"),
    _flag("ssh-keygen", "-[NP] "),
    _flag("nmcli", "(?:password|wifi-sec.psk) "),
    _flag("add-generic-password add-internet-password", "-w "),
    _flag("curl", r"""(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])[^\s:"']{0,128}+:"""),
    rule(
        "password",
        "curl",
        rf"""curl{_ARGUMENTS}(?:-u|--user) ["'][^\s:"']{{0,128}}+:(?P<secret>[^\n"']{{1,200}}+)""",
        is_literal,
    ),
    _command(
        "htpasswd mosquitto_passwd", rf"(?={_OPTIONS}(?<=b)| -[a-zA-Z]*b)(?! -\w*n){_after(2)}"
    ),
    _command("htpasswd", rf"(?= -\w*n)(?= -\w*b){_after(1)}"),
    _command("rabbitmqctl", rf" (?:add_user|change_password){_after(1)}"),
    _command("wpa_passphrase", _after(1)),
    _command("convertto-securestring", " (?:-String )?"),
    rule("password", "net␣user", rf"net user{_after(1)}{VALUE}", looks_chosen),
    # Whatever the program: beside a user's name, after `login`, or piped to what reads one.
    rule(
        "password",
        "␣-u ␣--user ␣login␣",
        rf" (?:-[uU]|--user(?:name)?)[ =]?{_WORD}{_ARGUMENTS}-[pPw] ?{VALUE}",
        lambda value: looks_chosen(value) and ":" not in value,
    ),
    rule(
        "password",
        "␣login␣",
        rf" login{_ARGUMENTS}-p {VALUE}",
        lambda value: is_literal(value) and not value.isdigit(),
    ),
    rule(
        "password",
        "␣-u␣ ␣-a␣ ␣--user ␣--auth ␣--creds",
        rf""" -[a-zA-Z-]{{1,9}}[ =]["']?\w[\w.@\\/-]{{0,64}}+[:%,](?![/\\]){VALUE}""",
        looks_chosen,
    ),
    rule(
        "password",
        "echo␣ printf␣",
        r"""(?=[^\n|]{1,200}+\| ?(?:sudo -\w?S|(?:sudo )?(?:kinit|passwd)|[^\n|]{0,200}?"""
        rf"""--(?:password-stdin|with-token)))[a-z]+ (?:-\w |'%s(?:\\n)?' )?{VALUE}""",
        is_literal,
    ),
    rule(
        "password",
        "echo␣",
        r"""echo ["']?[\w.-]{1,64}:(?P<secret>[^\s"'|]{1,128}+)["']? ?\| ?"""
        r"(?:(?:sudo )?chpasswd)",
        is_literal,
    ),
    rule(
        "password",
        "password identified",
        r"(?:(?<=\s)PASSWORD|(?:(?<=with )|(?<=login )|(?<=encrypted ))password"
        r"""|(?i:identified (?:with \w{1,40} )?by)) ["'](?P<secret>[^"'\n]{1,128})["']""",
        is_literal,
    ),
    rule(
        "password",
        "␣login␣ \nlogin␣",
        rf"\slogin \S{{1,64}}+\s{{1,16}}+password {VALUE}(?=[\r\n]|\Z)",  # .netrc
        is_literal,
    ),
    rule(
        "password",
        "␣-p␣ ␣/p:",
        rf"(?<!mkdir) (?:-[pP] |/p:){VALUE}",
        lambda value: stands_out(value) and not is_identifier(value),
    ),
    rule("password", "␣login␣", rf"(?<=vault) login {VALUE}", looks_chosen),
    rule(
        "password",
        "admin root",
        rf"""(?<![\w/.-])(?:admin|root)(?:[:/]| [/|] |["'], ?(?=["'])){VALUE}""",
        lambda value: stands_out(value) and ":" not in value and "@" not in value[-20:-3],
    ),
    # A call that logs in takes the password after the user's name.
    rule(
        "password",
        _LOGS_IN,
        rf"""[\w.]{{3,40}}+(?: ?[=:] ?)?[(\[]\s{{0,40}}+{_EARLIER_ARGUMENT}{{1,3}}"""
        rf"""(?<=["'\s,])(?=\\?["'][^"'\n]{{0,40}}?[\d!@#$%&*]){VALUE}""",
        stands_out,
    ),
    rule(
        "password",
        "login( basicauth( digestauth( credential( credentials( auth=( wifi.begin(",
        rf"""[\w.=]{{4,12}}+\({_STRING}, ?(?=\\?["'][^\n"']{{5,64}}["']\)){VALUE}""",
        lambda value: is_literal(value) and not (is_label(value) or is_description(value)),
    ),
    rule(
        "password",
        "setpassword( set_password(",
        rf"""\w{{11,12}}\((?=\\?["']){VALUE}""",
        lambda value: is_literal(value) and not is_label(value),
    ),
    rule(
        "password",
        _TAKES_SECRET,
        rf"""[\w.]{{3,40}}+\({_EARLIER_ARGUMENT}?(?=b?\\?["']){VALUE}""",
        looks_chosen,
    ),
)
