"""Statistics for cases that come in groups, one for each surgeon.

One surgeon's cases are alike, so a site knows less than its number of cases suggests.
"""

from collections.abc import Sequence

import numpy as np

from models.arrays import Array

# What is assumed before any data: this share of the variance lies between surgeons. The assumption
# counts as so many surgeons, as a handful cannot show their own spread.
USUAL_SHARE, USUAL_WEIGHT = 0.7, 1.5


class Surgeons:
    """Which surgeon did each case."""

    def __init__(self, names: Sequence[str]) -> None:
        _, self._of_case, self._sizes = np.unique(names, return_inverse=True, return_counts=True)
        self.count, self.cases = len(self._sizes), len(names)

    @property
    def colleagues(self) -> float:
        """For a case drawn at random, how many other cases its surgeon has."""
        return float(self._sizes @ self._sizes / self.cases) - 1

    def share_of(self, values: Array) -> float:
        """Returns the share of the values' variance that lies between surgeons, from 0 to 1."""
        if self.count in (1, self.cases) or not np.ptp(values):
            return USUAL_SHARE
        means = np.bincount(self._of_case, values) / self._sizes
        between = self._sizes @ (means - values.mean()) ** 2 / (self.count - 1)
        within = np.square(values - means[self._of_case]).sum() / (self.cases - self.count)
        size = (self.cases - self.colleagues - 1) / (self.count - 1)
        seen = max(0.0, (between - within) / (between + (size - 1) * within))
        evidence = min(self.count - 1, self.cases - self.count)
        return float(np.average([seen, USUAL_SHARE], weights=[evidence, USUAL_WEIGHT]))

    def weights(self, share: float) -> Array:
        """Returns what each case is worth in independent cases, given the variance's `share`."""
        return 1 / (1 + share * (self._sizes[self._of_case] - 1))

    def decorrelated(self, values: Array, share: float) -> Array:
        """Returns the cases' rows transformed so that their errors are independent, and centred.

        Least squares on the result is generalised least squares with a random intercept for each
        surgeon, which holds that `share` of the errors' variance, less than all. This is the
        Fuller-Battese transformation.
        """
        values = values - np.average(values, 0, self.weights(share))
        sums = np.zeros((self.count, values.shape[1]))
        np.add.at(sums, self._of_case, values)
        means = (sums / self._sizes[:, None])[self._of_case]
        between = means * np.sqrt(self.weights(share))[:, None]
        return (values - means) / np.sqrt(1 - share) + between

    def independent_errors(self, errors: Array) -> float:
        """Returns how many independent cases would tell as much about the errors' size.

        Where the surgeons happen to be alike, the errors seem both smaller and more independent
        than a new surgeon's will be. So they are never taken as less alike than usual.
        """
        return self.cases / (1 + self.colleagues * max(self.share_of(errors), USUAL_SHARE) ** 2)

    def independent_cases(self, first: Array, second: Array) -> float:
        """Returns how many independent cases would tell as much about the two's correlation.

        This is Moulton's design effect.
        """
        return self.cases / (1 + self.colleagues * self.share_of(first) * self.share_of(second))
