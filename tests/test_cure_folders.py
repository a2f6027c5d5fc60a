"""A command is told with the folder that it ran in, and only in its own project."""

import pytest
from support.hooks import Project
from test_cures import NO_SCRIPT, cures, lived

STALE = "CMake Error: The current CMakeCache.txt directory is different than the one it was made in"
REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:5432"
BUILD = "cmake -B build"
CLEARED = "passed after `(cd build && rm -rf *)`"


@pytest.mark.parametrize(
    ("command", "then", "cure"),
    [
        (BUILD, ["(cd build && rm -rf *)", BUILD], CLEARED),
        (BUILD, [f"(cd build && rm -rf * 2>/dev/null) && {BUILD}"], CLEARED),
        (BUILD, [f"cd ROOT/build && rm -rf * && cd .. && {BUILD}"], CLEARED),
        (BUILD, [f"pushd build >/dev/null; rm -rf *; popd; {BUILD}"], CLEARED),
        (BUILD, ["cd build", "rm -rf *", "cd -", f"cd ROOT && {BUILD}"], CLEARED),
        (BUILD, ["(cd 'my out' && rm -rf *)", BUILD], "`(cd 'my out' && rm -rf *)`"),
        (BUILD, ["(cd build && rm -rf *); conan get", BUILD], "rm -rf *) && conan get`"),
        ("cd build && cmake ..", ["cd build && rm -rf * && cmake .."], CLEARED),
        ("cd build && cmake ..", ["conan get", "cd build && cmake .."], "repository root"),
    ],
)
def test_a_step_is_told_with_its_folder(project, command, then, cure):
    for day in range(2):
        lived(project, command, STALE, *then, day=day)
    assert cure in project.failed(command, STALE)
    assert cure in cures(project)[0]["text"]


def test_a_step_ran_where_an_earlier_command_left_the_shell(project):
    session = lived(project, BUILD, STALE, "cd build && ls")
    session.cwd = f"{project.folder}/build"
    session.run("rm -rf *", "")
    session.run(f"cd .. && {BUILD}", "ok")
    assert CLEARED in project.failed(BUILD, STALE)


@pytest.mark.parametrize("folder", ["$OUT", "~/cache", "/work/elsewhere", ""])
def test_a_step_in_an_unknown_or_foreign_folder_is_no_cure(project, folder):
    lived(project, BUILD, STALE, f"(cd {folder} && rm -rf *)", BUILD)
    assert project.failed(BUILD, STALE) == ""


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("cd packages/api && npm test", REFUSED, ["cd ../web && npm test"]),
        ("cd api && npm test", REFUSED, ["npm install", "cd ROOT/web && npm test"]),
        ("cd api && npm test", REFUSED, ["cd ROOT && npm test"]),
        ("npm test", REFUSED, ["cd web && npm test"]),
        ("cd api && npm run lint", NO_SCRIPT, ["cd ROOT/web && npm run lint"]),
        ("npm run lint", NO_SCRIPT, ["cd /work/elsewhere && npm run lint"]),
    ],
)
def test_going_on_to_another_package_is_no_cure(project, command, error, then):
    lived(project, command, error, *then)
    assert project.failed(command, error) == ""


def test_a_cure_is_found_after_a_visit_to_another_package(project):
    test = "cd api && npm test"
    lived(project, test, REFUSED, "cd web && npm test", "docker compose up -d", test)
    assert "passed after `docker compose up -d`" in project.failed(test, REFUSED)


def test_another_projects_command_is_no_cure(shared_recall, http, home):
    for name in ("shop", "blog"):
        (home / name / ".git").mkdir(parents=True)
    project = Project(shared_recall, http, str(home / "shop"))
    session = lived(project, BUILD, STALE)
    session.cwd = str(home / "blog")
    session.user("Now the other project")
    session.run("./tools/sync.sh", "ok")
    session.run(BUILD, "ok")
    assert project.failed(BUILD, STALE) == ""


def test_routines_and_checks_keep_the_folder_of_each_step(project):
    for day in range(2):
        session = project.session(day=day)
        session.user("ship to canary")
        session.run("(cd deploy && fleet roll canary)", "rolled")
        session.run("(cd web && npm run lint) && uv run pytest", "12 passed")
    told = " ".join(project.texts())
    assert "`(cd deploy && fleet roll canary)`" in told
    assert "`npm run lint` (in web), `uv run pytest`." in told
