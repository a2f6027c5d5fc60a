"""Looks for what keeps recall from doing its job. Changes nothing, and never starts the daemon."""

from importlib import import_module
from pkgutil import iter_modules

from recallctl.doctor import checks
from recallctl.doctor.facts import Facts, problem
from recallctl.errors import RecallError
from recallctl.types.doctor import Diagnosis, Finding


def diagnose(facts: Facts) -> Diagnosis:
    findings: list[Finding] = []
    for module in iter_modules(checks.__path__):
        verdicts = []
        try:
            for verdict in import_module(f"{checks.__name__}.{module.name}").check(facts):
                verdicts.append(verdict)
        except (OSError, RecallError) as error:  # one failure must not hide the other checks
            verdicts.append(problem(f"could not be checked: {error}", "mend that, and ask again"))
        findings += (Finding(module.name, *verdict) for verdict in verdicts)
    return Diagnosis(all(finding.level != "problem" for finding in findings), findings)
