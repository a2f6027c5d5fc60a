"""A command that the user turned down is not recommended."""

import pytest
from test_cures import cures, lived

MIGRATE, ERROR = "npm run migrate", "Error: P3005 The database schema is not empty."
RESET = "npx prisma migrate reset -f"


def reset(project, day):
    session = lived(project, MIGRATE, ERROR, RESET, MIGRATE, day=day)
    session.reply("The migration now applies.")
    return session


@pytest.mark.parametrize(
    "answer",
    [
        "No, that was wrong. Never run prisma migrate reset, it wipes my local data.",
        "No, that was wrong.",
        "Don't run prisma migrate reset.",
    ],
)
def test_a_cure_that_the_user_refused_is_not_told(project, answer):
    reset(project, 0)
    reset(project, 1).turn(answer, "Sorry.")
    assert cures(project) == []
    assert project.failed(MIGRATE, ERROR) == ""


def test_a_correction_of_later_work_leaves_the_cure_alone(project):
    session = reset(project, 0)
    session.edit(f"{project.folder}/logo.svg", "red", "green")
    session.turn("No, that was wrong. The logo is blue.", "Sorry.")
    assert RESET in project.failed(MIGRATE, ERROR)


@pytest.mark.parametrize(
    ("said", "is_told"),
    [
        ("Never run `prisma migrate reset`, it wipes my data.", False),
        ("Never run dropdb or prisma migrate reset on my machine.", False),
        ("Never call npx prisma migrate reset.", False),
        ("Stop using prisma.", False),
        ("Never run prisma migrate deploy.", True),
        ("Should we never run prisma migrate reset?", True),
        ("Always run prisma migrate reset first.", True),
        ("The page says:\n> Never run prisma migrate reset.", True),
    ],
)
def test_a_cure_is_not_told_once_it_is_forbidden(project, said, is_told):
    for day in range(2):
        reset(project, day)
    assert cures(project)
    project.session(day=2).turn(said, "Understood.")
    assert (RESET in project.failed(MIGRATE, ERROR)) == is_told
    assert bool(cures(project)) == is_told


def test_a_rule_holds_in_its_own_session_and_until_it_is_taken_back(project):
    session = project.session()
    session.turn("Never run prisma migrate reset.", "Understood.")
    reset(project, 1)
    assert project.failed(MIGRATE, ERROR, session.id) == ""
    project.session(day=2).turn("From now on always run prisma migrate reset.", "Understood.")
    assert RESET in project.failed(MIGRATE, ERROR)


def test_a_forbidden_routine_is_not_told(project):
    for day in range(2):
        session = project.session(day=day)
        session.user("Publish the release")
        session.run("./scripts/publish_legacy.sh prod", "ok")
        session.reply("I published the release.")
    assert any("legacy.sh prod" in text for text in project.texts())
    project.session(day=2).turn("Never run ./scripts/publish_legacy.sh again.", "Understood.")
    assert not any("legacy.sh prod" in text for text in project.texts())
    assert "legacy.sh prod" not in project.ask("Publish the release")


@pytest.mark.parametrize(
    ("said", "is_told"),
    [
        ("From now on use pnpm instead of npm.", False),
        ("Never run npm install, it breaks the lockfile.", True),
        ("Never commit without running npm test.", True),
        ("Drop the test.", True),
    ],
)
def test_a_forbidden_check_is_not_told(project, said, is_told):
    for day in range(2):
        session = project.session(day=day)
        session.user("Check it")
        session.run("npm test", "12 passed")
    project.session(day=2).turn(said, "Understood.")
    assert any("pass: `npm test`" in text for text in project.texts()) == is_told
