"""Writes transcripts as the agents other than Claude Code do. All classes take the same calls."""

import hashlib
import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count

_SERIALS = count(1)


class _Session:
    has_results = has_subagents = True
    root_name = ""

    def __init__(self, home, project, parent=None):
        self.home, self.project, self.parent = home, project, parent
        self.root = home / (self.root_name or f".{self.agent}")
        self.now = parent.now if parent else datetime(2026, 3, 2, 9, tzinfo=UTC)
        self.id = self.new_id()
        self.start()

    def new_id(self):
        """A version 7 UUID, which starts with the time."""
        millis = f"{int(self.now.timestamp() * 1000):012x}"
        return f"{millis[:8]}-{millis[8:]}-7000-8000-{next(_SERIALS):012x}"

    def time(self):
        self.now += timedelta(seconds=20)
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def append(self, record):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a", encoding="utf-8") as file:
            file.write(json.dumps(record, ensure_ascii=False) + "\n")

    def turn(self, prompt, reply="Done."):
        self.prompt(prompt)
        self.reply(reply)

    def subagent(self):
        return type(self)(self.home, self.project, self)


class Codex(_Session):
    agent = "codex"

    def __init__(self, home, project, parent=None, remote=None):
        self.git = {"branch": "main"} | ({"repository_url": remote} if remote else {})
        super().__init__(home, project, parent)

    def start(self, **fields):
        self.path = self.root / f"sessions/2026/03/02/rollout-2026-03-02T09-00-00-{self.id}.jsonl"
        fields |= {"cwd": str(self.project), "git": self.git, "timestamp": self.time()}
        fields |= {"originator": "codex_cli_rs", "cli_version": "0.121.0", "source": "cli"}
        if self.parent:
            fields["parent_thread_id"] = self.parent.id
        self.record("session_meta", id=self.id, **fields)
        self.message("user", "<environment_context>zsh</environment_context>")

    def record(self, kind, **payload):
        self.append({"timestamp": self.time(), "type": kind, "payload": payload})

    def message(self, role, text):
        part = {"type": "input_text" if role == "user" else "output_text", "text": text}
        self.record("response_item", type="message", role=role, content=[part])

    def prompt(self, text):
        self.time()
        self.record("event_msg", type="task_started", turn_id=self.new_id())
        self.message("user", text)
        self.record("event_msg", type="user_message", message=text)

    def reply(self, text):
        self.record("event_msg", type="agent_message", message=text)
        self.message("assistant", text)

    def think(self, text):
        self.record("response_item", type="reasoning", summary=[{"text": text}], content=None)

    def call(self, name, input, output):
        id, is_custom = f"call_{next(_SERIALS)}", isinstance(input, str)
        kind = "custom_tool_call" if is_custom else "function_call"
        given = {"input": input} if is_custom else {"arguments": json.dumps(input)}
        self.record("response_item", type=kind, name=name, call_id=id, **given)
        self.record("response_item", type=f"{kind}_output", call_id=id, output=output)

    def run(self, command, output="", code=0):
        header = f"Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code {code}\nOutput:\n"
        self.call("exec_command", {"cmd": command}, header + output)

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        self.call("apply_patch", patch, json.dumps({"output": "Ok", "metadata": {"exit_code": 0}}))

    def ask_recall(self, question, answer):
        self.call("mcp__recall__search", {"query": question}, answer)

    def compact(self, summary):
        preface = "Another language model started to solve this problem and so on:\n"
        self.record("compacted", message=preface + summary)

    def fork(self, is_subagent=False):
        """As clients before 0.144 do: every record is copied, with the time of the fork."""
        fork = Codex.__new__(Codex)
        fork.__dict__.update(self.__dict__, parent=self if is_subagent else None)
        fork.id = fork.new_id()
        fork.start(forked_from_id=self.id)
        born = json.loads(fork.path.read_text().splitlines()[0])["timestamp"]
        for line in self.path.read_text().splitlines():
            fork.append(json.loads(line) | {"timestamp": born})
        return fork


class Gemini(_Session):
    agent = "gemini"

    def start(self):
        folder = self.root / "tmp" / self.project.name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".project_root").write_text(str(self.project))
        name = f"{self.parent.id}/{self.id}" if self.parent else f"session-{self.id[-8:]}"
        self.path, self.messages = folder / f"chats/{name}.jsonl", []
        digest = hashlib.sha256(str(self.project).encode()).hexdigest()
        self.header = {"sessionId": self.id, "projectHash": digest, "startTime": self.time()}
        self.begin()

    def begin(self):
        self.append(self.header)
        self.message("user", [{"text": "<session_context>zsh</session_context>"}])

    def message(self, type, content, **fields):
        header = {"id": self.new_id(), "timestamp": self.time(), "type": type}
        self.messages.append(header | {"content": content, **fields})
        self.save()

    def save(self):
        self.append(self.messages[-1])
        self.append({"$set": {"lastUpdated": self.time()}})

    def prompt(self, text):
        self.message("user", [{"text": text}])

    def reply(self, text):
        self.message("gemini", text)

    def think(self, text):
        self.message("gemini", "", thoughts=[{"subject": "", "description": text}])

    def call(self, name, args, output):
        call = {"id": f"call-{next(_SERIALS)}", "name": name, "args": args, "status": "scheduled"}
        self.message("gemini", "", toolCalls=[call])
        response = {"functionResponse": {"id": call["id"], "response": {"output": output}}}
        call.update(status="success", result=[response], timestamp=self.time())
        self.save()

    def run(self, command, output="", code=0):
        output = f"Output: {output}\nExit Code: {code}\nProcess Group PGID: 7"
        self.call("run_shell_command", {"command": command}, output)

    def edit(self, path, old, new):
        self.call("replace", {"file_path": path, "old_string": old, "new_string": new}, "Ok")

    def ask_recall(self, question, answer):
        self.call("mcp_recall_search", {"query": question}, answer)

    def compact(self, summary):
        self.prompt(f"<state_snapshot>\n{summary}\n</state_snapshot>")


class LegacyGemini(Gemini):
    def begin(self):
        self.path = self.path.with_suffix(".json")

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        whole = self.header | {"lastUpdated": self.time(), "messages": self.messages}
        self.path.write_text(json.dumps(whole, indent=2, ensure_ascii=False), "utf-8")


class Cursor(_Session):
    agent = "cursor"
    has_results = False

    def start(self):
        name = re.sub("[^A-Za-z0-9]+", "-", str(self.project)).strip("-")
        inside = f"{self.parent.id}/subagents" if self.parent else self.id
        self.path = self.root / f"projects/{name}/agent-transcripts/{inside}/{self.id}.jsonl"

    def _block(self, role, **block):
        self.append({"role": role, "message": {"content": [block]}})

    def prompt(self, text, is_timed=True):
        self.now += timedelta(minutes=1)
        time = f"<timestamp>{self.now:%A, %b %-d, %Y, %-I:%M %p} (UTC)</timestamp>\n" * is_timed
        self._block("user", type="text", text=f"{time}<user_query>\n{text}\n</user_query>")

    def reply(self, text):
        self._block("assistant", type="text", text=f"{text}\n\n[REDACTED]")

    def think(self, text):
        self._block("assistant", type="thinking", thinking=text)

    def call(self, name, input):
        self._block("assistant", type="tool_use", name=name, input=input)

    def run(self, command, output="", code=0):
        self.call("Shell", {"command": command})

    def edit(self, path, old, new):
        self.call("StrReplace", {"path": path, "old_string": old, "new_string": new})

    def ask_recall(self, question, answer):
        self.call("CallMcpTool", {"server": "user-recall", "arguments": {"query": question}})


class Copilot(_Session):
    agent = "copilot"

    def start(self):
        self.path = self.root / f"session-state/{(self.parent or self).id}/events.jsonl"
        if not self.parent:
            context = {"cwd": str(self.project), "branch": "main"}
            self.event("session.start", sessionId=self.id, copilotVersion="1.0.9", context=context)

    def event(self, type, **data):
        whose = {"agentId": self.id} if self.parent else {}
        self.append(
            {"type": type, "data": data, "id": self.new_id(), "timestamp": self.time()} | whose
        )

    def prompt(self, text):
        self.event("user.message", content=text, transformedContent=f"<shell>zsh</shell>{text}")
        self.event("user.message", content="<skill-context>zsh</skill-context>", source="skill-x")

    def reply(self, text):
        self.event("assistant.message", content=text)

    def think(self, text):
        self.event("assistant.message", content="", reasoningText=text)

    def call(self, name, arguments, output):
        id = f"call_{next(_SERIALS)}"
        self.event("tool.execution_start", toolCallId=id, toolName=name, arguments=arguments)
        self.event(
            "tool.execution_complete", toolCallId=id, success=True, result={"content": output}
        )

    def run(self, command, output="", code=0):
        self.call("bash", {"command": command}, f"{output}\n<exited with exit code {code}>")

    def edit(self, path, old, new):
        self.call("edit", {"path": path, "old_str": old, "new_str": new}, "Ok")

    def ask_recall(self, question, answer):
        self.call("recall-search", {"query": question}, answer)

    def compact(self, summary):
        self.event("session.compaction_complete", success=True, summaryContent=summary)


class Antigravity(_Session):
    agent, root_name, has_subagents = "antigravity", ".gemini/antigravity-cli", False

    def start(self):
        self.path = self.root / f"brain/{self.id}/.system_generated/logs/transcript.jsonl"
        self.steps = count()
        self.root.mkdir(parents=True, exist_ok=True)
        with open(self.root / "history.jsonl", "a") as file:
            print(
                json.dumps({"conversationId": self.id, "workspace": str(self.project)}), file=file
            )

    def step(self, type, source="MODEL", **fields):
        header = {"step_index": next(self.steps), "source": source, "type": type, "status": "DONE"}
        self.append(header | {"created_at": self.time(), **fields})

    def prompt(self, text):
        metadata = "<ADDITIONAL_METADATA>zsh</ADDITIONAL_METADATA>"
        content = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n{metadata}"
        self.step("USER_INPUT", "USER_EXPLICIT", content=content)
        self.step("CONVERSATION_HISTORY", "SYSTEM", content="zsh")

    def reply(self, text):
        self.step("PLANNER_RESPONSE", content=text)

    def think(self, text):
        self.step("PLANNER_RESPONSE", thinking=text)

    def call(self, name, args, output):
        quoted = {key: json.dumps(value) for key, value in args.items()}
        self.step("PLANNER_RESPONSE", tool_calls=[{"name": name, "args": quoted}])
        self.step(name.upper(), content=f"Created At: now\nCompleted At: later\n{output}")

    def run(self, command, output="", code=0):
        failure = f"The command failed with exit code: {code}\n" if code else ""
        self.call("run_command", {"CommandLine": command}, failure + output)

    def edit(self, path, old, new):
        change = {"TargetFile": path, "TargetContent": old, "ReplacementContent": new}
        self.call("replace_file_content", change, "Ok")

    def ask_recall(self, question, answer):
        self.call("call_mcp_tool", {"ServerName": "recall", "Arguments": question}, answer)


class OpenCode(_Session):
    """Its sessions are rows, so it has no `append`."""

    agent, root_name = "opencode", ".local/share/opencode"
    _SCHEMA = """
        PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, project_id, parent_id, directory, title,
                                            version, time_created, time_updated);
        CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated,
                                            data);
        CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, data);"""

    def new_id(self, kind="ses"):
        return f"{kind}_{next(_SERIALS):012}"

    def millis(self):
        self.time()
        return int(self.now.timestamp() * 1000)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute(statement, values)

    def start(self):
        self.path = self.root / "opencode.db"
        self.root.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(self._SCHEMA)
        row = self.id, self.parent and self.parent.id, str(self.project), self.millis()
        title = "New session - 2026-03-02"
        self.sql(f"INSERT INTO session VALUES (?1, 'p', ?2, ?3, '{title}', '1.2.3', ?4, ?4)", *row)

    def message(self, role, *parts, **fields):
        id, time = self.new_id("msg"), self.millis()
        info = {"role": role, "time": {"created": time, "completed": time}, **fields}
        for part in parts:
            row = self.new_id("prt"), id, self.id, json.dumps(part)
            self.sql("INSERT INTO part VALUES (?, ?, ?, ?)", *row)
        self.sql(
            "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", id, self.id, time, json.dumps(info)
        )
        return id

    def prompt(self, text):
        attached = {"type": "text", "text": "zsh", "synthetic": True}
        summary = {"diffs": [{"file": "cart.py"}]}
        self.asked = self.message("user", {"type": "text", "text": text}, attached, summary=summary)

    def reply(self, text, type="text", **fields):
        return self.message(
            "assistant", {"type": type, "text": text}, parentID=self.asked, **fields
        )

    def think(self, text):
        self.reply(text, "reasoning")

    def call(self, tool, input, output, **metadata):
        state = {"status": "completed", "input": input, "output": output, "metadata": metadata}
        self.message(
            "assistant", {"type": "tool", "tool": tool, "state": state}, parentID=self.asked
        )

    def run(self, command, output="", code=0):
        self.call("bash", {"command": command}, output, exit=code)

    def edit(self, path, old, new):
        self.call("edit", {"filePath": path, "oldString": old, "newString": new}, "Ok")

    def ask_recall(self, question, answer):
        self.call("recall_search", {"query": question}, answer)

    def compact(self, summary):
        parent = self.message("user", {"type": "compaction"})
        self.message("assistant", {"type": "text", "text": summary}, parentID=parent, summary=True)


WRITERS = [Codex, Gemini, LegacyGemini, Cursor, Copilot, Antigravity]  # of files


def undated(transcript):
    """`restore` gives an old chat of Gemini's a new date, against its purge."""
    return re.sub(rb'(\{"\$set": ?\{)?"lastUpdated": ?"[^"]*"(\}\}\n)?', b"", transcript)
