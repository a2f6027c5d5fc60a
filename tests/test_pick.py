"""`pick`, in a real terminal."""

import os
import pty
import re
import select
import subprocess
from contextlib import contextmanager

import pytest

from recallctl import RequestError


@contextmanager
def terminal(recall, *arguments):
    """Yield a function that types some keys, and then waits for a text to appear."""
    ours, theirs = pty.openpty()
    environment = {**recall.environment, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen(
        recall.command(*arguments), env=environment, cwd=recall.cwd, **streams
    )

    def press(keys, awaited):
        os.write(ours, keys.encode())
        seen = b""
        # The screen is drawn with moves of the cursor in place of spaces.
        while awaited.replace(" ", "") not in re.sub(
            r"\x1b\[[?\d;]*\w|\s", "", seen.decode(errors="replace")
        ):
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 65536)
        return process

    try:
        yield press
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_typing_finds_a_purged_session_and_enter_resumes_it_in_its_folder(claude, recall, home):
    (folder := home / "the shop's").mkdir()
    wanted = claude.session(str(folder))
    wanted.turn("Tidy the checkout", "The quokka module is gone.")
    claude.session(str(folder), day=1).turn("Write the release notes", "They are in the wiki.")
    original = wanted.path.read_bytes()
    recall.run("status", "--wait")
    wanted.path.unlink()
    recall.run("status", "--wait")
    (agent := home / "bin/claude").parent.mkdir()
    agent.write_text('#!/bin/sh\necho "started $* in $PWD."\n')
    agent.chmod(0o700)
    recall.environment["PATH"] = f"{agent.parent}{os.pathsep}{os.environ['PATH']}"

    with terminal(recall, "pick") as press:
        press("", "Last reply: They are in the wiki.")
        press("\x1b[B", "quokka")
        assert press("\x1b", "").wait(60) == 1
    assert not wanted.path.exists()
    with terminal(recall, "pick") as press:
        press("", "Enter resumes")
        assert press("quok\r", f"started --resume {wanted.id} in {folder}.").wait(60) == 0
    assert wanted.path.read_bytes() == original


def test_without_a_terminal_it_lists_and_a_lost_folder_is_named(claude, recall, home):
    (home / "shop").mkdir()
    in_worktree = claude.session(str(home / "shop/.claude/worktrees/fix"))
    in_worktree.turn("Round the totals", "Rounded.")
    lost = claude.session("/work/gone", day=1)
    lost.turn("Look at the cart", "It has to round its totals.")

    assert "needs a terminal" in recall.error("pick", code=2)
    listed = recall.json("pick", "round", "--sessions", "all")["results"]
    assert [choice["sessionId"] for choice in listed] == [in_worktree.id, lost.id]
    client = recall.client()
    assert (
        client.launch(in_worktree.id).command
        == f"cd {home}/shop && claude --resume {in_worktree.id}"
    )
    with pytest.raises(RequestError, match="/work/gone is gone"):
        client.launch(lost.id)
