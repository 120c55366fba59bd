"""The statistics of endoscopic video that need no GRS: the proxy, and the hands' motion."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from models.arrays import Array
from models.features.recording import Recording
from models.learning.example import Example
from models.learning.stored import Description
from models.scene.clearness import Clearness
from models.skill.economy import smoothed
from models.skill.family import Statistics
from models.skill.inputs import fit_clearness, proxy_series
from models.skill.motion import motion_statistics
from models.skill.recipe import Recipe
from models.skill.regression import Column


@dataclass(frozen=True)
class VideoStatistics(Statistics[Recording]):
    field: Clearness

    @classmethod
    def fit(cls, examples: Sequence[Example], training: Sequence[int], recipe: Recipe) -> Self:
        return cls(recipe, fit_clearness(examples, training))

    @property
    def signals(self) -> frozenset[str]:
        return frozenset({"obscuration"} if self.field.reads_obscuration else ())

    def series(self, recording: Recording) -> dict[Column, Array]:
        recipe, series = self.recipe, {}
        if "proxy" in recipe.paths:
            column = Column("proxy", recipe.proxy, "proxy", expected=True)
            series[column] = proxy_series(recording, recipe, self.field)
        if "motion" in recipe.paths:
            for name, values in motion_statistics(recording, recipe.kinematics).items():
                series[Column("motion", name, "motion", expected=True)] = smoothed(values)
        return series

    def clearness(self, recording: Recording) -> Array:
        return self.field.of(recording)

    def store(self) -> Description:
        return asdict(self.field)

    @classmethod
    def restore(cls, recipe: Recipe, described: Description) -> Self:
        return cls(recipe, Clearness(**described))
