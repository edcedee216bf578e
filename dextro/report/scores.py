"""The report's table of scores, with the control beside the embeddings."""

from dataclasses import dataclass

from dextro.budget import Budget, BudgetError
from dextro.errors import InputError
from dextro.evaluation.correlation import score_pairs
from dextro.evaluation.pairs import PairSet
from dextro.evaluation.scores import BOOTSTRAP, Evaluation, Score
from dextro.progress import Progress
from dextro.report.control import is_control, whitened
from dextro.vectors import Vectors


@dataclass(frozen=True)
class Scores:
    evaluation: Evaluation
    control: str | None
    """The name of the control's column."""
    against_control: dict[str, dict[str, Score]]
    """Each result's scores again, with changes from the control instead of the first embedding."""
    why_no_control: str


def score_with_control(
    embeddings: dict[str, Vectors], sets: list[PairSet], progress: Progress, budget: Budget
) -> Scores:
    """Raises InputError if the embeddings know too few of the pairs."""
    (first_name, first), *results = embeddings.items()
    control = next((name for name, one in embeddings.items() if is_control(one)), None)
    why_no_control = ""
    if control is None:
        name = f"{first_name}, whitened"
        while name in embeddings:
            name += "'"
        try:
            embeddings = {first_name: first, name: whitened(first, progress, budget)} | embeddings
            control = name
        except BudgetError:
            raise
        except InputError as error:
            why_no_control = str(error)
    names = list(embeddings)
    measured = score_pairs(sets, list(embeddings.values()), BOOTSTRAP, 0, budget)
    against_control = {}
    if control is not None and control != first_name:
        rebased = Evaluation.of(names, measured, base=names.index(control)).scores
        against_control = {name: rebased[name] for name, _ in results if name != control}
    return Scores(Evaluation.of(names, measured), control, against_control, why_no_control)
