"""The daemon as a user unit of systemd."""

import os
import re
from pathlib import Path

from recallctl.service.base import NAME, Manager, ask, run

_UNIT = f"{NAME}.service"
_SYSTEMCTL = ("systemctl", "--user")
# systemd refuses these in a program's path, however they are quoted, but not in an argument.
_UNFIT_FOR_A_PROGRAM = re.compile(r"""["'\\$\x00-\x1f\x7f]""")
_THROUGH_A_SHELL = ["/bin/sh", "-c", 'exec "$0" "$@"']
_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|(\S+)')


class Systemd(Manager):
    name = "systemd"
    log_command = f"journalctl --user -u {NAME}"

    @property
    def file(self) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config / "systemd/user" / _UNIT

    def render(self, command: list[str], environment: dict[str, str], log: str) -> bytes:
        if _UNFIT_FOR_A_PROGRAM.search(command[0]):
            command = [*_THROUGH_A_SHELL, *command]
        lines = [f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()]
        lines.append("ExecStart=" + " ".join(_quoted(word.replace("$", "$$")) for word in command))
        template = Path(__file__).with_name(_UNIT).read_text()
        return os.fsencode(re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), template))

    def read(self) -> tuple[list[str], dict[str, str]]:
        unit = os.fsdecode(self.file.read_bytes())
        command = [word.replace("$$", "$") for word in _words(unit, "ExecStart")]
        if command[: len(_THROUGH_A_SHELL)] == _THROUGH_A_SHELL:
            del command[: len(_THROUGH_A_SHELL)]
        return command, dict(word.partition("=")[::2] for word in _words(unit, "Environment"))

    def is_working(self) -> bool:
        return ask(*_SYSTEMCTL, "show-environment") is not None

    def is_enabled(self) -> bool:
        return ask(*_SYSTEMCTL, "is-enabled", _UNIT) is not None

    def is_running(self) -> bool:
        return ask(*_SYSTEMCTL, "is-active", _UNIT) is not None

    def enable(self) -> None:
        run(*_SYSTEMCTL, "daemon-reload")
        run(*_SYSTEMCTL, "enable", _UNIT)
        ask(*_SYSTEMCTL, "reset-failed", _UNIT)  # else earlier failures count against this start
        run(*_SYSTEMCTL, "restart", _UNIT)

    def disable(self) -> None:
        run(*_SYSTEMCTL, "disable", "--now", _UNIT)

    def start(self) -> None:
        run(*_SYSTEMCTL, "start", _UNIT)

    def stops_at_logout(self) -> bool:
        answer = ask("loginctl", "show-user", str(os.getuid()), "--property=Linger")
        return "Linger=yes" not in (answer or "")


def _quoted(word: str) -> str:
    """See systemd.syntax(7), and systemd.unit(5) for `%`."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", escaped) + '"'


def _words(unit: str, key: str) -> list[str]:
    def unescaped(match: re.Match[str]) -> str:
        if match[0] == "%h":
            return str(Path.home())
        return chr(int(match[1], 16)) if match[1] else match[0][1]

    return [
        re.sub(r"\\x([0-9a-f]{2})|\\.|%[%h]", unescaped, quoted or bare)
        for value in re.findall(rf"(?m)^{key}=(.*)", unit)
        for quoted, bare in _WORD.findall(value)
    ]
