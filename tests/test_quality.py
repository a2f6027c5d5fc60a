"""Quality on the shared questions must not drop. `docs/measurements.md` has today's figures."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.transcripts import SHARED

BENCH = Path(__file__).parents[1] / "bench/quality.py"
# A question or two from what was measured: for one wording, and with rewordings.
FLOORS = {
    "session@1": (0.765, 0.92),
    "turn@1": (0.645, 0.785),
    "turn@3": (0.76, 0.895),
    "answer shown@3": (0.645, 0.805),
    "reversal handled": (0.72, 0.81),
    "answerable: confident": (0.76, 0.915),
}
CEILINGS = {"current marked superseded": 0.02, "absent: confident": 0.07}


@pytest.mark.skipif(not (SHARED / "corpus").is_dir(), reason="needs the shared corpus")
def test_quality_holds():
    printed = subprocess.check_output([sys.executable, BENCH, "--json"])
    for at, figures in enumerate(json.loads(printed)):
        worse = {name: figures[name] for name, low in FLOORS.items() if figures[name] < low[at]}
        worse |= {name: figures[name] for name, most in CEILINGS.items() if figures[name] > most}
        assert worse == {}
