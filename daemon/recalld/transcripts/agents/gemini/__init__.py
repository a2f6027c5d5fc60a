"""Gemini CLI's chats: one JSON object that is rewritten whole, or a log of changes in JSONL.

The log repeats a message each time it grows, and whole histories too. Repeats get the same ids.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

from msgspec import field

from recalld.times import parse_time
from recalld.transcripts import calls
from recalld.transcripts.agents.gemini.purge import renewed
from recalld.transcripts.calls import Use
from recalld.transcripts.contents import Sight, written
from recalld.transcripts.fields import (
    SESSION_ID,
    Object,
    amount,
    child,
    children,
    digest_of,
    first_record,
    joined,
    parsed,
    parsed_object,
    plain_id,
    text,
)
from recalld.transcripts.jsonl import MAX_SALVAGE_ATTEMPTS, OBJECT_START
from recalld.transcripts.model import Action, Disk, Format, Kind, Placement, Role, Tokens
from recalld.transcripts.prompts import attachment_kind, without_hook_context
from recalld.transcripts.turn_reader import Found, State, TurnReader, folders_named_in

_REPLAY_MILLIS = 2000  # the messages that a compaction keeps are written again at once

_PROJECT_HASH = re.compile(rb'"projectHash"\s*:\s*"(\w+)"')
_SUMMARY = re.compile(r'"summary"\s*:\s*("(?:[^"\\]|\\.)*+")')
_LENIENT = json.JSONDecoder(strict=False)
_INJECTED = (
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor"),
    *("<session_context>", "<hook_context>", "This is the Gemini CLI. We are setting up"),
    *("System: Please continue.", "System: Potential loop detected"),
    "You have stopped calling tools without finishing.",
)
_ATTACHED = "--- Content from referenced files ---"
_LOADED = re.compile(r"\A<loaded_context>.*</loaded_context>", re.S)  # before a subagent's task
_ACKNOWLEDGEMENTS = [f"Got it. Thanks for the {word}context!" for word in ("", "additional ")]
_WRAPPING = re.compile(r"</?(?:untrusted_context|state_snapshot)>\n?")
_SHELL_HEADER = re.compile(r"\A(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.S)
_SHELL_FOOTER = re.compile(
    r"^(?:(?:Error|Signal|Stderr): \((?:none|empty)\)|Exit Code: 0"
    r"|(?:Background PIDs|Process Group PGID): .*)$\n?",
    re.M,
)
_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.M)
_ACTIONS = {
    "ask_user": Action.ASK,
    **dict.fromkeys(["read_file", "read_many_files", "list_directory", "glob"], Action.READ),
    **dict.fromkeys(["grep_search", "search_file_content"], Action.READ),
    **dict.fromkeys(["invoke_agent", "delegate_to_agent"], Action.DELEGATE),
    **dict.fromkeys(["codebase_investigator", "generalist"], Action.DELEGATE),
}


class GeminiState(State):
    said: dict[str, bytes] = field(default_factory=dict)  # the digest of each prompt, by its id
    replay_until: int = 0
    is_renamed: bool = False  # a turn is being repeated under new ids, so all of it is known
    summaries: list[bytes] = field(default_factory=list)


class GeminiReader(TurnReader[GeminiState]):
    state_type = GeminiState

    def is_record(self, value: Object) -> bool:
        return _is_message(value) or any(key[:1] == "$" or key == "sessionId" for key in value)

    def records(self, chunks: Iterable[bytes], budget: int) -> Iterator[Found]:
        if self.is_journal or not self.name.endswith(".json"):
            yield from super().records(chunks, budget)
            return
        *whole, rest = _pieces(b"".join(chunks))
        # What follows the last message is waited for until the object is closed.
        is_closed = bool(parsed_object(b'{"":[' + rest) or parsed_object(rest))
        for piece in [*whole, rest] if is_closed else whole:
            start, self.offset = self.offset, self.offset + len(piece)
            if record := self.in_piece(piece.decode(errors="replace")):
                yield record, start, self.offset
            elif b'"timestamp"' in piece or b"\0" in piece:
                yield None, start, self.offset

    def in_piece(self, piece: str) -> Object:
        if _is_message(message := parsed_object(piece.lstrip(", \t\r\n"))):
            return message
        is_outside = piece.lstrip()[:1] == "]" or '"sessionId"' in piece
        summary = _SUMMARY.search(piece) if is_outside else None
        return {"$set": {"summary": parsed(summary[1])}} if summary else {}

    def record(self, record: Object) -> None:
        if "/" in self.name:
            self.state.subagent = plain_id(posixpath.basename(self.name).partition(".")[0])
        if "$rewindTo" in record:
            # What was taken back stays searchable, as all else that an agent drops.
            if self.state.turn:
                self.say(Kind.INTERRUPT, "")
        elif "$patch" in record:  # it reorders, drops or shortens what has been read
            self.state.replay_until, self.state.is_renamed = 0, False
        elif "$set" in record or "sessionId" in record:
            self._update(child(record, "$set") or record)
        elif "type" in record:
            self._message(record, is_replay=False)
        else:
            self.reading.unknown += 1

    def _update(self, fields: Object) -> None:
        self.state.time = self.state.time or parse_time(fields.get("startTime")) or 0
        if not self.state.subagent:
            self.reading.generated_title = text(fields, "summary") or self.reading.generated_title
        for message in children(fields, "messages"):
            self._message(message, is_replay="sessionId" not in fields)
        if "messages" in fields:
            self.state.replay_until, self.state.is_renamed = 0, False

    def _message(self, message: Object, is_replay: bool) -> None:
        state = self.state
        state.time = parse_time(message.get("timestamp")) or state.time
        is_replay |= state.time < state.replay_until
        parts = children(message, "content")
        spoken = [part for part in parts if not part.get("thought")]
        said = joined(spoken if parts else message.get("content")).strip()
        if message.get("type") == "user":
            shown = joined(message.get("displayContent")).strip()
            types = (text(child(part, "inlineData"), "mimeType") for part in parts)
            media = [attachment_kind(type) for type in types if type]
            self._user(plain_id(text(message, "id")), shown or said, is_replay, media)
            self.attach(said.partition(_ATTACHED)[2], "")
        elif is_replay and state.is_renamed:
            return
        elif message.get("type") in ("gemini", "model"):
            for thought in children(message, "thoughts"):
                self.say(
                    Kind.THINKING, f"{text(thought, 'subject')}\n{text(thought, 'description')}"
                )
            if said not in _ACKNOWLEDGEMENTS:
                self.say(Kind.REPLY, said)
            self.spend(text(message, "id"), text(message, "model"), _tokens(message))
            for number, call in enumerate(children(message, "toolCalls")):
                self._call(text(call, "id") or f"{text(message, 'id')}-{number}", call)
        elif said == "Request cancelled." and state.turn:
            self.say(Kind.INTERRUPT, "")
        elif message.get("type") == "error":
            self.fail(said)
        elif message.get("type") not in ("info", "warning"):
            self.reading.unknown += 1

    def _user(self, id: str, said: str, is_replay: bool, media: list[str]) -> None:
        state, said = (
            self.state,
            _LOADED.sub("", without_hook_context(said)).partition(_ATTACHED)[0].strip(),
        )
        if not said or said.startswith(_INJECTED):
            return
        digest = digest_of(said)
        if said.startswith("<state_snapshot>"):
            if digest not in state.summaries:
                state.summaries.append(digest)
                self.compact(_WRAPPING.sub("", said))
            state.replay_until = state.time + _REPLAY_MILLIS
            return
        state.is_renamed = is_replay and id not in state.said and digest in state.said.values()
        if state.is_renamed:
            id = next(known for known in reversed(state.said) if state.said[known] == digest)
        if id in state.said:
            state.turn = id
        else:
            id = id or self.prompt_id(self.session + state.subagent, said)
            state.said[id] = digest
            self.prompt(id, said, attachments=media)

    def _call(self, id: str, call: Object) -> None:
        tool = text(call, "name")
        self.call(id, tool, [self._use(tool, call)])
        status = call.get("status")
        if status not in ("success", "error", "cancelled"):
            return
        self.state.time = parse_time(call.get("timestamp")) or self.state.time
        self.shows(id, partial(_sight, child(call, "resultDisplay")))
        self.shows_diff(id, text(child(call, "resultDisplay"), "fileDiff"))
        responses = [child(part, "functionResponse") for part in children(call, "result")]
        own = [response for response in responses if response.get("id") == id] or responses
        response = child(own[0], "response") if own else {}
        output = text(response, "error", "output") or joined(call.get("result"))
        output = without_hook_context(output)
        output, failed = _WRAPPING.sub("", output), status != "success" or "error" in response
        if status == "cancelled":
            is_refusal = "User denied" in output or "did not allow" in output
            self.result(id, "", True, Kind.REJECTION if is_refusal else Kind.INTERRUPT)
        elif tool == "ask_user" and (given := child(parsed_object(output), "answers")):
            asked = enumerate(children(child(call, "args"), "questions"))
            self.answers(id, ((text(q, "question"), text(given, str(n))) for n, q in asked))
        elif tool == "run_shell_command":
            failed |= bool(_FAILED.search(output[-500:]))
            self.result(id, _SHELL_FOOTER.sub("", _SHELL_HEADER.sub("", output)).strip(), failed)
        else:
            self.result(id, output, failed)

    def _use(self, tool: str, call: Object) -> Use:
        fields = child(call, "args")
        if tool == "run_shell_command":
            return calls.run(text(fields, "command"), text(fields, "description"))
        if tool in ("write_file", "replace"):
            return calls.edit(fields)
        if tool == "write_todos":
            return calls.todo(children(fields, "todos"))
        is_recall = text(call, "displayName").endswith("(recall MCP Server)")
        if is_recall or tool.startswith(("mcp_recall_", "recall__")):
            return Use(Action.RECALL)
        return calls.other(_ACTIONS.get(tool, Action.OTHER), fields, self.clean)


def _tokens(message: Object) -> Tokens:
    counts = partial(amount, child(message, "tokens"))
    fresh = max(0, counts("input") - counts("cached")) + counts("tool")
    return Tokens(fresh, counts("output") + counts("thoughts"), counts("cached"))


def _sight(shown: Object) -> Sight:
    after = text(shown, "newContent")
    return Sight(text(shown, "originalContent") or None, written(after) if after else None)


def _is_message(value: Object) -> bool:
    return "type" in value and "content" in value and ("id" in value or "timestamp" in value)


def _pieces(data: bytes) -> list[bytes]:
    """Cut around each message, which keeps the comma before it. The last piece is no message."""
    source = data.decode("latin-1")  # so that characters count as bytes
    cuts, position, room = [0], 0, MAX_SALVAGE_ATTEMPTS * len(source)
    while room > 0 and (match := OBJECT_START.search(source, position)):
        try:
            value, end = _LENIENT.raw_decode(source, match.start())
        except (ValueError, RecursionError):
            value, end = {}, 0
        room -= end - match.start() if end else len(source)  # a failure may have scanned it all
        position = end if _is_message(value) else match.end()
        if _is_message(value):
            gap = source[cuts[-1] : match.start()].rstrip(", \t\r\n")
            cuts += [cuts[-1] + len(gap), end] if gap else [end]
    return [data[start:end] for start, end in pairwise([*cuts, len(data)])]


def _place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    if not path.endswith((".json", ".jsonl")):
        return None
    match path.split("/"):
        case ["tmp", _, "chats", name]:
            # The name holds only the start of the id.
            if named := SESSION_ID.search(head := first_bytes()):
                return Placement(named[1].decode(), name, Role.TRANSCRIPT)
            if b'"content"' in head:  # its header is lost
                return Placement(name.rpartition(".")[0], name, Role.TRANSCRIPT)
        case ["tmp", _, "chats", parent, name]:
            return Placement(parent, f"subagents/{name}", Role.SUBAGENT)
    return None


def _locate(session: str, name: str, folder: str) -> str:
    project = re.sub("[^a-z0-9]+", "-", posixpath.basename(folder).lower()).strip("-")
    return f"tmp/{project or 'project'}/chats/{name.replace('subagents/', f'{session}/', 1)}"


def _identify(name: str, head: bytes) -> str:
    named, project = SESSION_ID.search(head[:2000]), _PROJECT_HASH.search(head[:2000])
    if not (named and project):
        return ""
    is_log = bool(first := first_record(head)) and "messages" not in first
    stem = name.partition(".")[0] if name.startswith("session-") else f"session-{named[1].decode()}"
    return f"tmp/{project[1].decode()[:64]}/chats/{stem}.json{'l' * is_log}"


def _working_folder(path: str, head: bytes, disk: Disk) -> str:
    """Newer clients leave a marker. Older ones leave a hash, against which a guess is checked."""
    project = path.rpartition("/chats/")[0]
    if marked := disk.read(f"{project}/.project_root").decode(errors="replace").strip():
        return marked
    root = posixpath.dirname(posixpath.dirname(project))
    registered = child(parsed_object(disk.read(f"{root}/projects.json")), "projects")
    trusted = parsed_object(disk.read(f"{root}/trustedFolders.json"))
    name, named = posixpath.basename(project), _PROJECT_HASH.search(head)
    hashes = (name, named[1].decode() if named else name)
    for folder in [*registered, *trusted, *folders_named_in(head)]:
        if registered.get(folder) == name or hashlib.sha256(folder.encode()).hexdigest() in hashes:
            return folder
    return ""


FORMAT = Format(
    folders=("tmp",),
    resume=("gemini", "--resume"),
    place=_place,
    reader=GeminiReader,
    locate=_locate,
    working_folder=_working_folder,
    rewritten=(".json",),
    pieces=_pieces,
    identify=_identify,
    renewed=renewed,
)
