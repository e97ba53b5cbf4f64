"""Which cases a version gets right. Thresholds play no part, as new wording needs new ones."""

from gateway.evals.cases.cases import Case
from gateway.evals.paired import Paired, paired_test
from gateway.evals.trials import Trial

_MOST_FAILURES = 0.1


def is_right(trial: Trial, case: Case) -> bool:
    return case.gold.items() <= trial.outcomes[case.state].values.items()


def count_right(trial: Trial, cases: list[Case]) -> int:
    return sum(is_right(trial, case) for case in cases)


def answered(trial: Trial, cases: list[Case]) -> list[Case]:
    return [case for case in cases if trial.outcomes[case.state].error is None]


def failure_of(trial: Trial, cases: list[Case]) -> str | None:
    """Set if so many calls failed that the rest say little."""
    errors = [error for case in cases if (error := trial.outcomes[case.state].error)]
    return (
        f"{len(errors)} of {len(cases)} calls failed: {errors[0]}"
        if len(errors) > _MOST_FAILURES * len(cases)
        else None
    )


def compare(before: Trial, after: Trial, cases: list[Case]) -> Paired:
    return paired_test([is_right(after, case) - is_right(before, case) for case in cases])
