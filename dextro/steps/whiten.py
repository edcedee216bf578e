from dataclasses import dataclass

from dextro.kernels.discriminants import whitening
from dextro.steps.base import Context, Step, Update


@dataclass(frozen=True)
class Whiten(Step):
    """Centre and whiten, with no lexicon: the control that shows what a lexicon really adds.

    Parameters
    ----------
    times
        How often it is applied.
    """

    name = "whiten"
    needs_moments = True
    needs_lexicon = False

    times: int = 1

    def apply(self, context: Context) -> Update:
        return Update(whitening(context.moments()))
