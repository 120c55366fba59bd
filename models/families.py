"""The list of families of skill model. A recipe says which one it belongs to."""

from models.behaviour.scoring.out_of_distribution import BehaviourCheck
from models.behaviour.scoring.scorer import POSE_PATHS, BehaviourScorer
from models.behaviour.scoring.statistics import BehaviourStatistics
from models.skill.family import Family
from models.skill.multipath_scorer import MultiPathScorer
from models.skill.out_of_distribution import AppearanceCheck
from models.skill.recipe import Recipe
from models.skill.statistics import VideoStatistics

VIDEO = Family(VideoStatistics, MultiPathScorer, ("visual", "tool", "event"), AppearanceCheck)
POSES = Family(BehaviourStatistics, BehaviourScorer, ("clips", "skeleton"), BehaviourCheck)


def family_of(recipe: Recipe) -> Family:
    """Returns the recipe's family. In a recipe from 0.1.0, only the paths tell."""
    return POSES if recipe.poses or recipe.paths[0] in POSE_PATHS else VIDEO
