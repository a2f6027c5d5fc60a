"""Checks `recallctl why` against a scan of the raw transcripts that shares no code with recall.

    python bench/why.py [--corpus UNPACKED] [--seeds 1 2 3] [--draws 30]
                        [--repository CLONE ...]

Each seed draws files and commits at random. A file agrees when `why` names exactly the sessions
that edited it, and a commit when the turn that made it comes first. Two more draws must find
nothing: files that were read but never changed, and commits that were only seen in a log.

Every pull request that a session opened is asked for by number and by URL. With a clone of one of
the corpus's projects, so is every merged one that holds a commit of a session, and its merge.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from scratch import corpus, recallctl, scratch_home

Json = dict[str, Any]
File = tuple[str, str]  # a checkout, and a path within it

EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
COMMITS_NEEDED = 28 / 30
COMMITTING = re.compile(r"\bgit (?:-[Cc] \S+ )*(?:commit|cherry-pick|revert|rebase)\b")
ANNOUNCED = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,})\] (.+)", re.M)
OPENED = re.compile(r"^https://\S+/pull/\d+$", re.M)
LOGGED = re.compile(r"^([0-9a-f]{7,12}) (.{10,})", re.M)
NOT_TYPED = ("<task-notif", "<local-command", "<bash-std", "<system-reminder", "[Request interr")


@dataclass
class Truth:
    # A fork copies an edit, so each edit maps to all the sessions that hold it.
    edits: dict[File, dict[str, set[str]]] = field(default_factory=lambda: defaultdict(dict))
    read: set[File] = field(default_factory=set)
    commits: dict[str, tuple[str, str]] = field(default_factory=dict)  # its time, and its call
    logged: dict[str, str] = field(default_factory=dict)
    opened: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by its sessions
    committers: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    committing_commands: list[str] = field(default_factory=list)
    prompts: dict[str, str] = field(default_factory=dict)  # the record that each call came after


def records(path: Path) -> Iterator[Json]:
    decoder = json.JSONDecoder()
    for line in path.read_bytes().decode(errors="replace").split("\n"):
        rest = line.strip("\0 \r")
        while rest:
            try:
                record, end = decoder.raw_decode(rest)
            except ValueError:
                break
            rest = rest[end:].lstrip()
            data = record.get("data")
            if isinstance(data, dict) and data.get("type") == "agent_progress":
                record = {
                    **record,
                    **data["message"],
                    "isSidechain": True,
                    "agentId": data.get("agentId"),
                }
            yield record


def blocks(record: Json) -> list[Json]:
    content = (record.get("message") or {}).get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content or ""


def slashed(path: str) -> str:
    return path.replace("\\", "/")


def checkouts(transcripts: list[Path]) -> list[str]:
    """Return the folders that sessions began in, longest first, without mere subfolders."""
    starts = {
        slashed(next((r["cwd"] for r in records(path) if r.get("cwd")), "")) for path in transcripts
    }
    tops: list[str] = []
    for start in sorted(starts - {""}, key=len):
        above = [top for top in tops if start.startswith(top + "/")]
        if not above or "worktrees/" in start.removeprefix(above[-1]):
            tops.append(start)
    return tops[::-1]


def place(path: str, tops: list[str]) -> File | None:
    path = slashed(path)
    for top in tops:
        if path.lower().startswith(top.lower() + "/"):
            inside = re.sub(r"^\.claude/worktrees/[^/]+/", "", path[len(top) + 1 :])
            return re.split(r"/\.(?:claude/)?worktrees/", top)[0], inside
    return None


def scan(root: Path) -> Truth:
    transcripts = sorted((root / "projects").rglob("*.jsonl"))
    truth, tops = Truth(), checkouts(transcripts)
    for path in transcripts:
        calls: dict[str, Json] = {}
        prompts: dict[Any, str] = {}
        for record in records(path):
            if record.get("type") not in ("user", "assistant"):
                continue
            speaker = record.get("isSidechain") and (record.get("agentId") or "subagent")
            session = record["sessionId"] if path.stem.startswith("agent-") else path.stem
            for block in blocks(record):
                if block["type"] == "text" and record["type"] == "user":
                    is_typed = not (record.get("isMeta") or record.get("isCompactSummary"))
                    if is_typed and not block["text"].startswith(NOT_TYPED):
                        prompts[speaker or None] = record.get("uuid", "")
                elif block["type"] == "tool_use":
                    calls[block["id"]] = block
                    truth.prompts[block["id"]] = prompts.get(speaker or None, "")
                elif block["type"] == "tool_result" and (call := calls.get(block["tool_use_id"])):
                    note_result(truth, tops, session, record["timestamp"], call, block)
    return truth


def note_result(
    truth: Truth, tops: list[str], session: str, time: str, call: Json, result: Json
) -> None:
    given = call["input"]
    file = place(given.get("file_path") or given.get("notebook_path") or "", tops)
    if file and call["name"] in EDITING_TOOLS and not result.get("is_error"):
        truth.edits[file].setdefault(call["id"], set()).add(session)
    elif file:
        truth.read.add(file)
    elif call["name"] in ("Bash", "PowerShell"):
        command, output = given.get("command", ""), text_of(result.get("content"))
        logged = LOGGED.findall(output) if "git log" in command else []
        truth.logged |= dict(logged)
        if "pr create" in command and "already exists" not in output:
            for url in OPENED.findall(output):
                truth.opened[url].add(session)
        if COMMITTING.search(command):
            truth.committing_commands.append(command + output)
            # A quiet commit shows in the log after it, with a subject that its command spells out.
            quiet = [(hash, subject) for hash, subject in logged if subject in command]
            for hash, _ in ANNOUNCED.findall(output) or quiet:
                truth.commits[hash] = min(truth.commits.get(hash, ("~", "")), (time, call["id"]))
                truth.committers[hash[:7]].add(session)


def why(target: str, *scope: str) -> list[Json]:
    results: list[Json] = recallctl("why", "--limit", "10000", *scope, "--", target)["results"]
    return results


def file_fault(truth: Truth, file: File) -> str:
    checkout, path = file
    folder = checkout.replace("/", "\\") if checkout[1] == ":" else checkout
    # One repository has many clones here, and none is on disk: all are asked about too.
    everywhere = [edits for (_, other), edits in truth.edits.items() if other == path]
    scopes = {"all": everywhere}
    # One project's paths lost their start when the corpus was scrubbed, so no folder names it.
    if checkout[0] == "/" or checkout[1] == ":":
        scopes["project"] = [truth.edits.get(file, {})]
    for scope, wanted in scopes.items():
        holders = [sessions for edits in wanted for sessions in edits.values()]
        hits = why(path, "--sessions", scope, f"--project-dir={folder}")
        found = {hit["sessionId"] for hit in hits if path in hit["files"]}
        missed = {min(sessions) for sessions in holders if not sessions & found}
        if (invented := found.difference(*holders)) or missed:
            return (
                f"{checkout} {path} ({scope}): missed {sorted(missed)}, invented {sorted(invented)}"
            )
    return ""


def commit_fault(truth: Truth, hash: str) -> str:
    call = truth.commits[hash][1]
    first = next(iter(why(hash, "--sessions", "all")), None)
    if first and first["recallId"].endswith(f":{truth.prompts[call]}"):
        return ""
    # Words typed in mid-turn open a turn too, and have no record whose id the scan could know.
    messages = recallctl("show", first["recallId"])["turns"][0]["messages"] if first else []
    if any(message["callId"] == call for message in messages):
        return ""
    return f"{hash}: made by {call}, but the first turn is {first and first['recallId']}"


def sighting_fault(hash: str) -> str:
    made = [hit for hit in why(hash, "--sessions", "all") if hit["role"] == "committed"]
    named = [c["hash"] for hit in made for c in hit["commits"] if (c["hash"] or "")[:7] == hash[:7]]
    return f"{hash}: only seen, but said to be made by {made[0]['recallId']}" if named else ""


def request_fault(targets: list[str], sessions: set[str], *scope: str) -> str:
    for target in targets:
        hits = why(target, "--sessions", "all", *scope)
        if not sessions & {hit["sessionId"] for hit in hits if hit["role"] != "linked"}:
            return f"{target}: none of {sorted(sessions)}"
    return ""


def merges_in(truth: Truth, clone: Path) -> Iterator[tuple[list[str], set[str]]]:
    def log(*arguments: str) -> list[str]:
        return subprocess.check_output(["git", "-C", clone, "log", *arguments], text=True).split(
            "\n"
        )

    for line in log("--merges", "--format=%H %s"):
        if named := re.match(r"(\w+) Merge pull request #(\d+)", line):
            inside = log("--format=%H", f"{named[1]}^1..{named[1]}^2")
            if sessions := {s for hash in inside for s in truth.committers.get(hash[:7], ())}:
                yield [named[2], named[1]], sessions


def check_requests(truth: Truth, clones: list[Path]) -> bool:
    opened = [([url, url.rpartition("/")[2]], sessions) for url, sessions in truth.opened.items()]
    shares = [agreeing("pull requests opened", opened, lambda case: request_fault(*case))]
    for clone in clones:
        fault = partial(lambda folder, case: request_fault(*case, folder), f"--project-dir={clone}")
        shares.append(agreeing(f"merged in {clone}", list(merges_in(truth, clone)), fault))
    return min(shares) >= 0.9


def agreeing(name: str, drawn: list[Any], fault: Callable[[Any], str]) -> float:
    faults = list(filter(None, map(fault, drawn)))
    print(f"  {name}: {len(drawn) - len(faults)} of {len(drawn)}", *faults, sep="\n    ")
    return 1 - len(faults) / len(drawn)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--corpus", dest="root", type=Path, help="the corpus, if it is unpacked already"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--repository", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    with corpus(options.root) as root, scratch_home(root):
        truth = scan(root)
        if not truth.edits:
            parser.error(f"no transcript under {root} changes a file; is it unpacked?")
        committing = "\n".join(truth.committing_commands)
        files, commits = sorted(truth.edits), sorted(truth.commits)
        unchanged = sorted(truth.read - set(files))
        # Some tools cut a subject short when they print a log.
        seen = sorted(h for h, subject in truth.logged.items() if subject[:50] not in committing)
        print(f"{len(files)} files changed, {len(commits)} commits made")
        recallctl("status", "--wait")
        passed = check_requests(truth, options.repository)
        for seed in options.seeds:
            print(f"seed {seed}")
            chance = random.Random(seed)
            for name, population, fault, needed in [
                ("files", files, lambda file: file_fault(truth, file), 1),
                ("commits", commits, lambda hash: commit_fault(truth, hash), COMMITS_NEEDED),
                ("files only read", unchanged, lambda file: file_fault(truth, file), 1),
                ("commits only seen", seen, sighting_fault, 1),
            ]:
                drawn = chance.sample(population, min(options.draws, len(population)))
                passed &= agreeing(name, drawn, fault) >= needed
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
