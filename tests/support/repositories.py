"""Real git repositories, whose commits are dated by a transcript's clock."""

import os
import subprocess
from datetime import timedelta

from support.transcripts import START

ORCHARD, HARBOUR = "git@example.com:one/orchard.git", "git@example.com:two/harbour.git"


class Repository:
    def __init__(self, folder, create=True):
        self.folder, self.path = folder, str(folder)
        if create:
            folder.mkdir(parents=True)
            self.git("init", "-b", "main")
            self.git("commit", "--allow-empty", "-m", "Start", at=START - timedelta(days=30))

    def git(self, *arguments, at=START):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], at.isoformat())
        return subprocess.check_output(
            ["git", *identity, *arguments],
            cwd=self.folder,
            env={**os.environ, **dates},
            stderr=subprocess.STDOUT,
            text=True,
        ).strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def worktree(self, folder, branch):
        self.git("worktree", "add", "-b", branch, str(folder))
        return Repository(folder, create=False)

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return str(file)

    def commit(self, subject, at):
        self.git("add", "-A")
        return self.git("commit", "-m", subject, at=at)

    def agent_writes(self, session, name, text):
        session.result(session.call("Write", file_path=self.write(name, text), content=text), "OK")

    def agent_edits(self, session, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        session.edit(self.write(name, text.replace(old, new, 1)), old, new)

    def agent_commits(self, session, subject):
        session.run(f'git add -A && git commit -m "{subject}"', self.commit(subject, session.time))
        return self.head


def begin(folder, remote=None, subject="Start"):
    """Repositories with the same `subject` have the same first commit."""
    folder.mkdir(parents=True, exist_ok=True)
    repository = Repository(folder, create=False)
    repository.git("init", "-b", "main")
    if subject:
        repository.git("commit", "--allow-empty", "-m", subject)
    if remote:
        repository.git("remote", "add", "origin", remote)
    return repository
