"""Looks for what keeps recall from doing its job. Changes nothing, and never starts the daemon."""

from collections.abc import Callable, Iterator

from recallctl.doctor import cleanup, health, installation, sources
from recallctl.doctor.facts import Facts, Verdict, problem
from recallctl.errors import RecallError
from recallctl.types.doctor import Diagnosis, Finding

# In the order of the report. A check yields a verdict for each thing it looked at.
CHECKS: dict[str, Callable[[Facts], Iterator[Verdict]]] = {
    "agents": installation.check_agents,
    "capture": health.check_capture,
    "cleanup": cleanup.check_cleanup,
    "config": health.check_config,
    "daemon": health.check_daemon,
    "disk": health.check_disk,
    "formats": sources.check_formats,
    "hooks": installation.check_hooks,
    "lag": health.check_lag,
    "mcp": installation.check_mcp,
    "permissions": health.check_permissions,
    "roots": sources.check_roots,
    "service": installation.check_service,
    "skill": installation.check_skill,
    "subagent": installation.check_subagent,
    "sync": health.check_sync,
}


def diagnose(facts: Facts) -> Diagnosis:
    findings: list[Finding] = []
    for name, check in CHECKS.items():
        verdicts = []
        try:
            for verdict in check(facts):
                verdicts.append(verdict)
        except (OSError, RecallError) as error:  # one failure must not hide the other checks
            verdicts.append(problem(f"could not be checked: {error}", "mend that, and ask again"))
        findings += (Finding(name, *verdict) for verdict in verdicts)
    return Diagnosis(all(finding.level != "problem" for finding in findings), findings)
