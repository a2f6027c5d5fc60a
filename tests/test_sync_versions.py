"""Stores and settings that a release wrote open whole. The samples are never regenerated."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from support.damage import files_under

SAMPLES = Path(__file__).parent / "samples"
_LETTERS = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
_GENERATOR = [0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3]


def age_key(seed):
    """Return the key that a seed stands for, in Bech32."""
    prefix, number = "age-secret-key-", int.from_bytes(hashlib.sha256(seed.encode()).digest()) << 4
    data = [number >> shift & 31 for shift in range(255, -1, -5)]
    check = 1
    for value in [
        *(ord(c) >> 5 for c in prefix),
        0,
        *(ord(c) & 31 for c in prefix),
        *data,
        *[0] * 6,
    ]:
        top, check = check >> 25, (check & 0x1FFFFFF) << 5 ^ value
        for bit, term in enumerate(_GENERATOR):
            check ^= term * (top >> bit & 1)
    data += [(check ^ 1) >> shift & 31 for shift in range(25, -1, -5)]
    return f"{prefix}1{''.join(_LETTERS[value] for value in data)}".upper()


@pytest.fixture
def install(home, recall):
    """Give a new home a sample's store, its settings and the key for a seed."""

    def install(kind, seed):
        sample = SAMPLES / kind / "1"
        shutil.copytree(sample / "store", home / "store")
        (home / "key").write_text(age_key(seed))
        (recall.folder / kind).mkdir(parents=True, mode=0o700)
        settings = (sample / "settings.json").read_text().replace("$HOME", str(home))
        (recall.folder / kind / "settings.json").write_text(settings)
        return files_under(sample / "store")

    return install


def test_version_1_of_a_sync_store(install, recall, home):
    written = install("sync", "dev1")
    recall.claude.session(id="forgotten").turn("The codename is quetzal")
    with recall.client() as client:
        assert client.sync().ok
        [hit] = client.search("jitter").results
        assert (hit.session_id, hit.machine) == ("kept", "laptop")
        assert not client.search("quetzal").results
        lessons = client.lessons(project_dir="/work/shop").results
        assert [lesson.text for lesson in lessons] == ["Deploys need the VPN."]
        client.restore("kept", to=str(home / "restored"))
    restored = {n: hashlib.sha256(d).hexdigest() for n, d in files_under(home / "restored").items()}
    assert restored == json.loads((SAMPLES / "sync/1/restored.json").read_text())
    assert written.items() <= files_under(home / "store").items()


def test_version_1_of_a_team_store(install, recall, home):
    install("team", "dev2")
    with recall.client() as client:
        client.join_team(home / "store", home / "key", "dev2", every=0)  # as another machine
        assert client.sync_team().ok
        assert client.team().projects == ["/work/shop"]
        [hit] = client.search("jitter", team=True).results
        transcript = client.show(hit.session_id)
    assert (hit.author, hit.session_id, hit.branch) == ("dev1", "kept@dev1", "main")
    assert [(m.kind, m.text) for turn in transcript.turns for m in turn.messages] == [
        ("prompt", "Move retries to the job runner"),
        ("command", "pytest"),
        ("result", "KeyError: runner"),
        ("edit", "retries = 3"),
        ("result", ""),
        ("reply", "Moved them."),
        ("prompt", "Now add jitter"),
        ("reply", "Done."),
    ]
