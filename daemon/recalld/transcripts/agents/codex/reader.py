"""Codex's rollouts. Text is in two streams: prompts are taken from the events, where no injected
context is mixed in, and all else from what the model saw. So is a prompt that has no event.
"""

import posixpath
import re
import shlex

from msgspec import field
from msgspec.structs import replace

from recalld.paths import without_credentials
from recalld.times import parse_time
from recalld.transcripts import calls
from recalld.transcripts.agents.codex import markup
from recalld.transcripts.agents.codex.files import parent_of
from recalld.transcripts.calls import Use
from recalld.transcripts.fields import (
    NAME_CHARS,
    Object,
    amount,
    child,
    children,
    derived_id,
    digest_of,
    is_sound,
    joined,
    parsed,
    parsed_object,
    plain_id,
    remember,
    text,
)
from recalld.transcripts.model import Action, Call, Kind, Tokens
from recalld.transcripts.turn_reader import State, TurnReader

_COPY_MILLIS = 1000  # a fork writes what it inherits at once

_TIMED_UUID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_BOOKKEEPING = (
    *("world_state", "token_usage_record", "dynamic_tools_updated", "security_risk_score"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
)
_SILENT_ITEMS = (
    *("message", "agent_message", "ghost_snapshot", "compaction", "compaction_summary"),
    *("context_compaction", "compaction_trigger", "tool_search_call", "tool_search_output"),
    *("image_generation_call", "additional_tools", "configuration_update", "other"),
)
_IMPORTED_TURN = "external-import-turn"
_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
_REQUEST = "## My request for Codex:"  # an editor puts its open tabs before this
# The reviewer of approvals is shown the session's prompts again.
_RETOLD = re.compile(r"^>>> TRANSCRIPT (DELTA )?START$.*^>>> TRANSCRIPT (DELTA )?END$", re.M | re.S)
_SUMMARY_PREFACE = re.compile(r"\AAnother language model started to solve this problem.*\n")
_HEADER = re.compile(
    r"(?:Command: [\s\S]*?\n(?=Chunk ID: ))?"
    r"(?:(?:Chunk ID:|Wall time|Process |Original token|Exit code:|Total output|Script |Output:)"
    r".*\n)*?Output:\n?"
)
_FAILED = re.compile(r"^(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed)", re.M)
_RUNNING = re.compile(r"^Process running with session ID (\d{1,20})", re.M)
_REFUSED = re.compile(r"(?:exec command|patch) rejected by user")
_BROKE = re.compile(r"[\w ]{0,40}(?:failed|error)\b", re.I)
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SCRIPTED = re.compile(rf'\bcmd"?\s*:\s*({_STRING})|(?="\*\*\* Begin Patch)({_STRING})')


class CodexState(State):
    # The id and start of this session, and of those that it was forked from.
    lineage: dict[str, int] = field(default_factory=dict)
    copying_until: int = 0
    base: str = ""  # where in an earlier rollout this one carries on
    started: int = 0  # the time in the id of a turn that has no prompt yet
    is_inherited: bool = False
    # The commands that have not ended, by process; their output comes in answer to later calls.
    running: dict[str, tuple[str, list[Call]]] = field(default_factory=dict)
    # A prompt that the model saw, until its event comes: its name, its clean text, and its time.
    unconfirmed: tuple[str, str, int] | None = None
    unanswered: bytes = b""  # the digest of the last prompt, until the model has acted on it
    last_call: str = ""
    model: str = ""
    spent: int = 0  # the session's total of tokens, when it was last given
    goal: bytes = b""
    is_native: bool = False  # Codex itself began the turn, and did not import it
    questions: dict[str, dict[str, str]] = field(default_factory=dict)  # by call, then by id


class CodexReader(TurnReader[CodexState]):
    state_type = CodexState

    def is_record(self, value: Object) -> bool:
        return "payload" in value and "type" in value

    def record(self, record: Object) -> None:
        state, payload = self.state, child(record, "payload")
        state.time = parse_time(record.get("timestamp")) or state.time
        match record.get("type"):
            case "session_meta":
                self._meta(payload)
            case "turn_context":
                self.move(text(payload, "cwd"))
                state.model = self.clean(text(payload, "model"), 200) or state.model
            case "event_msg":
                self._event(payload)
            case "response_item":
                if not child(record, "metadata").get("compaction_output"):
                    self._seen(payload)
            case "compacted":
                if not state.is_inherited:
                    self.compact(_SUMMARY_PREFACE.sub("", text(payload, "message")))
            case other if other not in _BOOKKEEPING:
                self.reading.unknown += 1

    def _meta(self, meta: Object) -> None:
        state, id = self.state, plain_id(text(meta, "id"))
        if not state.lineage:
            self.reading.version = text(meta, "cli_version")
            state.subagent = id if parent_of(meta) else ""
            remote = without_credentials(text(child(meta, "git"), "repository_url"))
            state.remote = self.clean(remote) if is_sound(remote) else ""
            state.base = derived_id(base) if (base := meta.get("history_base")) else ""
            if meta.get("forked_from_id") and not base:
                state.copying_until = state.time + _COPY_MILLIS
        state.lineage.setdefault(id, parse_time(meta.get("timestamp")) or state.time)
        if id == next(iter(state.lineage)):
            self.move(text(meta, "cwd"))
            state.branch = (
                self.clean(text(child(meta, "git"), "branch"), NAME_CHARS) or state.branch
            )

    def _event(self, event: Object) -> None:
        match event.get("type"):
            case "task_started":
                self.state.is_native = not text(event, "turn_id").startswith(_IMPORTED_TURN)
                timed = _TIMED_UUID.match(text(event, "turn_id"))
                self.state.started = parse_time(int(timed[1] + timed[2], 16)) or 0 if timed else 0
            case "user_message":
                images = (event.get(name) for name in ("images", "local_images"))
                count = sum(len(listed) for listed in images if isinstance(listed, list))
                self._prompt(text(event, "message"), images=count)
            case "item_completed":
                item = child(event, "item")
                if item.get("type") == "UserMessage":
                    count = sum("image" in text(p, "type") for p in children(item, "content"))
                    self._prompt(joined(item.get("content")), images=count)
            case "token_count":
                self._count(child(event, "info"))
            case "thread_goal_updated":
                self._goal(text(child(event, "goal"), "objective"))
            case "error" | "task_complete":
                self._confirm()
                if not self.state.is_inherited:
                    self.fail(text(event, "message") or text(child(event, "error"), "message"))
            case "turn_aborted" | "thread_rolled_back":
                self._confirm()
                if self.state.turn and not self.state.is_inherited:
                    self.say(Kind.INTERRUPT, "")
            case "thread_name_updated" if not self.state.subagent:
                self.reading.chosen_title = text(event, "thread_name")

    def _count(self, info: Object) -> None:
        """The event is repeated whenever the rate limits change, with the same total."""
        state, total = self.state, amount(child(info, "total_token_usage"), "total_tokens")
        if total and total != state.spent and not state.is_inherited:
            last = child(info, "last_token_usage")
            cached = amount(last, "cached_input_tokens")
            fresh = max(0, amount(last, "input_tokens") - cached)
            self.spend(total, state.model, Tokens(fresh, amount(last, "output_tokens"), cached))
        state.spent = total or state.spent

    def _seen(self, item: Object) -> None:
        state = self.state
        if item.get("role") == "user":
            said = "" if state.subagent else markup.typed_in(item)
            if said and digest_of(said) != state.unanswered:
                self._confirm()
                state.unconfirmed = derived_id(said), self.clean(said), state.time
        elif item.get("role") not in ("developer", "system"):
            if item.get("type") != "ghost_snapshot":
                self._confirm()
                state.unanswered, state.started = b"", 0
            if not state.is_inherited:
                self._item(item)

    def _confirm(self) -> None:
        """The turn has gone on, so no event will come for the prompt."""
        if held := self.state.unconfirmed:
            now, self.state.time = self.state.time, held[2]
            self._prompt(held[1], held[0])
            self.state.time = now

    def _goal(self, objective: str) -> None:
        """The event is repeated as the work goes on. The model can set a goal too."""
        state, digest = self.state, digest_of(objective.strip())
        is_new, state.goal = digest not in (state.goal, state.unanswered), digest
        by_model = any(c.tool.endswith("_goal") for _, held in state.calls.values() for c in held)
        if objective.strip() and is_new and not by_model:
            self._prompt(objective)

    def _prompt(self, said: str, name: str = "", images: int = 0) -> None:
        """An older fork copies its parent's records with new times; a turn's id keeps the old."""
        state, digest = self.state, digest_of(said.strip())
        if digest == state.goal == state.unanswered:
            return
        state.unconfirmed, state.unanswered = None, digest
        started, state.started = state.started, 0
        own, born = next(iter(state.lineage.items()), (self.session, 0))
        is_copy = bool(state.copying_until) and (
            started < born if started else state.time < state.copying_until
        )
        # Without the first time, a copy could not be merged with its original.
        state.is_inherited = is_copy and bool(state.subagent or not started)
        if state.is_inherited:
            return
        state.time = started or state.time
        elders = [(since, id) for id, since in state.lineage.items() if since <= started]
        author = max(elders)[1] if is_copy and elders else own
        named = _RETOLD.sub("", said) if state.subagent else said.split(_REQUEST, 1)[-1]
        named = named.strip() or "[image]"  # ids rest on it, so it must never change
        asked = named if state.subagent else markup.request(said).strip() or "[image]"
        id = self.prompt_id(author + state.base, name or named)
        self.prompt(id, asked, is_copy, ["image"] * images)
        self.attach(said, asked)
        self.say(Kind.REPORT, markup.findings(said))
        if not state.is_native:
            self.reading.imported.add(state.turn)

    def _item(self, item: Object) -> None:
        id = text(item, "call_id", "id")
        match item.get("type"):
            case "message" if item.get("role") == "assistant":
                self.say(Kind.REPLY, joined(item.get("content")), self.state.last_call)
                self.reading.unknown += "content" not in item
            case "reasoning":
                self.say(Kind.THINKING, joined(item.get("content")) or joined(item.get("summary")))
            case "function_call" | "custom_tool_call":
                tool = "__".join(filter(None, [text(item, "namespace"), text(item, "name")]))
                given = text(item, "arguments", "input")
                self._call(id, tool, parsed_object(given) or {"input": given})
            case "local_shell_call":
                self._call(id, "local_shell", child(item, "action"))
            case "web_search_call":
                self._call(id or str(item.get("action")), "web_search", child(item, "action"))
            case "function_call_output" | "custom_tool_call_output":
                self._output(id, joined(item.get("output")))
            case other if other not in _SILENT_ITEMS:
                self.reading.unknown += 1

    def _call(self, id: str, tool: str, fields: Object) -> None:
        self.state.last_call = plain_id(id)
        process = str(fields.get("session_id"))
        if tool == "write_stdin" and (command := self.state.running.pop(process, None)):
            remember(self.state.calls, plain_id(id), command)
            return
        if tool == "request_user_input":
            asked = children(fields, "questions")
            by_id = {plain_id(text(q, "id")): self.clean(text(q, "question")) for q in asked}
            remember(self.state.questions, plain_id(id), by_id)
        uses = self._uses(tool, fields) or [calls.other(Action.OTHER, fields, self.clean)]
        if folder := text(fields, "workdir"):
            self.reading.folders.add(posixpath.join(self.state.cwd, folder))
        placed = [
            use._replace(subject=posixpath.join(folder, use.subject))
            if use.action is Action.EDIT
            else use._replace(folder=folder and posixpath.join(self.state.cwd, folder))
            for use in uses
        ]
        self.call(id, tool, placed)

    def _uses(self, tool: str, fields: Object) -> list[Use]:
        given = text(fields, "input")
        if tool in _SHELLS:
            command = _command(fields.get("cmd") or fields.get("command"))
            is_patch = command.startswith("apply_patch")
            return (calls.patch(command) if is_patch else []) or [calls.run(command)]
        if tool == "apply_patch":
            return calls.patch(given)
        if tool == "request_user_input":
            return [calls.other(Action.ASK, fields, self.clean)]
        if tool == "update_plan":
            return [calls.todo(children(fields, "plan"))]
        if "mcp__recall__" in (given if tool == "exec" else tool) or tool.startswith("recall__"):
            return [Use(Action.RECALL)]
        if tool == "exec":  # a script that calls the other tools
            found = [[str(parsed(s or '""')) for s in pair] for pair in _SCRIPTED.findall(given)]
            commands = "\n".join(command for command, _ in found if command)
            edits = [use for _, patch in found for use in calls.patch(patch)]
            return [calls.run(commands), *edits] if commands else edits
        if tool.endswith("wait_agent"):
            return [calls.other(Action.DELEGATE, fields, self.clean)]
        return []

    def _output(self, id: str, output: str) -> None:
        state = self.state
        wrapped = parsed_object(output) if output.startswith('{"output"') else {}
        questions = state.questions.pop(plain_id(id), {})
        if questions and child(given := parsed_object(output), "answers"):
            self.answers(
                id, ((asked, markup.answer_to(q, given)) for q, asked in questions.items())
            )
        elif "metadata" in wrapped:
            failed = bool(child(wrapped, "metadata").get("exit_code"))
            self.result(id, text(wrapped, "output"), failed)
        elif _REFUSED.match(output):
            self.result(id, "", True, Kind.REJECTION)
        elif header := _HEADER.match(output):
            running = _RUNNING.search(header[0])
            if running and (command := state.calls.get(plain_id(id))):
                remember(state.running, running[1], command)
                # Without its subject, this part does not count as a run that passed.
                state.calls[plain_id(id)] = command[0], [replace(c, subject="") for c in command[1]]
            inner = _HEADER.match(output, header.end())  # a patch that went through the shell
            end = (inner or header).end()
            self.result(id, output[end:], bool(_FAILED.search(output, 0, end)))
        else:
            self.result(id, output, bool(_BROKE.match(output)))


def _command(given: object) -> str:
    if not isinstance(given, list):
        return given if isinstance(given, str) else ""
    words = [str(word) for word in given]
    if len(words) == 3 and words[1].lower() in ("-lc", "-c", "-command"):
        return words[2]
    return "\n".join(words) if words[:1] == ["apply_patch"] else shlex.join(words)
