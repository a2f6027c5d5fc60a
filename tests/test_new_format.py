"""An agent's format takes one module, as docs/architecture.md says."""

import json

from support.damage import files_holding

from recalld.times import parse_time
from recalld.transcripts import FORMATS
from recalld.transcripts.fields import text
from recalld.transcripts.model import Format, Kind, Placement, Role
from recalld.transcripts.turn_reader import State, TurnReader


class ToyReader(TurnReader[State]):
    state_type = State

    def is_record(self, value):
        return "ask" in value

    def record(self, record):
        self.state.time = parse_time(record.get("at")) or self.state.time
        self.move(text(record, "folder"))
        self.prompt(self.prompt_id(self.session, text(record, "ask")), text(record, "ask"))
        self.say(Kind.REPLY, text(record, "answer"))


def place(path, first_bytes):
    name = path.removeprefix("logs/")
    return Placement(name.removesuffix(".log"), name, Role.TRANSCRIPT)


FORMAT = Format(folders=("logs",), resume=("toy",), place=place, reader=ToyReader)


def test_it_is_searched_excluded_and_restored_whatever_its_files_are_called(
    home, engine, monkeypatch
):
    monkeypatch.setitem(FORMATS, "toy", FORMAT)
    engine.exclude = ("/work/private",)
    engine.restart()
    (logs := home / ".toy/logs").mkdir(parents=True)
    for name, answer in (("shop", "Three."), ("private", "zzprivate")):
        said = {"at": "2026-03-02", "folder": f"/work/{name}", "ask": "Retries?", "answer": answer}
        (logs / f"{name}.log").write_text(json.dumps(said) + "\n")

    [hit] = engine.search("retries").results
    assert (hit.agent, hit.project_path) == ("toy", "/work/shop")
    assert engine.said("shop") == [[("prompt", "Retries?"), ("reply", "Three.")]]
    assert files_holding(engine.folder, "zzprivate") == set()
    engine.restore(home / "copy")
    assert (home / "copy/logs/shop.log").read_bytes() == (logs / "shop.log").read_bytes()
