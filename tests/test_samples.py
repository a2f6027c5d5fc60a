"""Files that the real client wrote, where they are at hand."""

import shutil

import pytest
from support.transcripts import SHARED

SAMPLES = SHARED / "samples/claude-2.1.358/projects"

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the shared samples are absent")


@pytest.fixture(autouse=True)
def samples(claude):
    shutil.copytree(SAMPLES, claude.root / "projects", dirs_exist_ok=True)


def test_every_line_is_understood(claude, engine):
    counts = engine.counts()
    assert counts.sessions == len(list(SAMPLES.glob("*/*.jsonl")))
    assert (counts.files, counts.skipped) == (len(claude.files()), 0)


def test_no_prompt_is_markup(engine):
    turns = [turn for session in engine.sessions() for turn in engine.said(session.session_id)]
    prompts = [text for turn in turns for kind, text in turn if kind == "prompt"]
    assert len(prompts) > 40
    assert [text for text in prompts if text.startswith(("<", "[Request"))] == []


def test_each_turn_reads_alone_as_it_does_in_its_session(engine):
    for session in engine.sessions():
        for turn in engine.show(session.session_id).turns:
            [alone] = engine.show(turn.recall_id).turns
            assert all(message in alone.messages for message in turn.messages)
