"""The docs keep up with the product."""

import re
import runpy
from datetime import UTC, datetime
from pathlib import Path

from recallctl.commands import COMMANDS
from recallctl.parser import full_parser
from recallctl.protocol.config import load_config
from recallctl.protocol.paths import Home

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_command_reference_is_current():
    generated = runpy.run_path(ROOT / "docs/generate_commands.py")["page"]()
    assert (ROOT / "docs/commands.md").read_text() == generated


def test_commands_that_the_docs_name_exist():
    named = {
        name
        for page in PAGES
        for name in re.findall(r"(?m)(?:^|`|\$ )recallctl ([a-z]+)\b", page.read_text())
    }
    assert named <= set(COMMANDS)
    assert all(name in full_parser().format_help() for name in COMMANDS)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert all(f"docs/{page.name}" in PAGES[0].read_text() for page in PAGES[1:])


def test_links_to_sections_name_a_heading():
    for page in PAGES:
        for target, section in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
            text = (page.parent / (target or page.name)).read_text()
            headings = re.findall(r"(?m)^#+ (.*)", text)
            anchors = {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
            assert section in anchors, f"{page.name} links to {target}#{section}"


def test_the_example_config_loads(home):
    (home / "config.toml").write_text(code_block("configuration.md", "toml"))
    assert load_config(Home(home)).secret_patterns


def test_the_python_example_runs(claude, recall, capsys):
    session = claude.session()
    session.time = datetime.now(UTC)
    session.turn("move retries", "To the job runner.")
    exec(code_block("api.md", "python"))
    assert "To the job runner." in capsys.readouterr().out
