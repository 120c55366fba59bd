"""Sums up held-out outcomes as metrics, and prints them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.stats import zscore

from app.procedures.schemas import Procedure
from models.validation.metrics import event_accuracy, fisher_mean, mean_absolute_error, spearman
from surgiscore.evaluation.folds import Outcome
from surgiscore.evaluation.jigsaws import Trial

Json = dict[str, Any]


def summarise(
    folds: Sequence[Sequence[Outcome]], trials: Mapping[str, Trial], procedure: Procedure
) -> Json:
    """Returns the metrics of one recipe's folds, and its prediction for each trial.

    A trial's prediction is the mean over its cameras.
    """
    outcomes = [outcome for fold in folds for outcome in fold]
    views = defaultdict(list)
    for outcome in outcomes:
        views[outcome.trial].append(outcome)

    def per_trial(read: Callable[[Outcome], float]) -> np.ndarray:
        return procedure.scale.points(np.array([np.mean([*map(read, v)]) for v in views.values()]))

    names = list(views)
    ratings = np.array([trials[name].grs for name in names])
    value, low, high = (per_trial(attrgetter(part)) for part in ("value", "low", "high"))
    in_fold = [np.isin(names, [outcome.trial for outcome in fold]) for fold in folds]
    per_fold = [spearman(value[chosen], ratings[chosen]) for chosen in in_fold]
    prior = [
        zscore(per_trial(lambda outcome, column=column: outcome.statistics[column]))  # type: ignore[misc]
        for column in outcomes[0].statistics
        if all(column in outcome.statistics for outcome in outcomes)
    ]
    verdicts = [fold[0].model_beats_baselines for fold in folds]
    return {
        "spearman": {
            "per_fold": per_fold,
            "mean_of_folds": float(np.mean(per_fold)),
            "fisher_mean_of_folds": fisher_mean(per_fold),
            "pooled": spearman(value, ratings),
            # Leaving a good surgeon out lowers the rest's mean, and with it that surgeon's scores.
            "pooled_and_centred": spearman(value - per_trial(attrgetter("mean_rating")), ratings),
        },
        "pooled_spearman_with_no_training": {
            "duration": spearman(-per_trial(attrgetter("seconds")), ratings),
            "prior": spearman(np.nansum(prior, 0), ratings) if prior else None,
        },
        "mean_absolute_error": mean_absolute_error(value, ratings),
        "interval_coverage": float(((low <= ratings) & (ratings <= high)).mean()),
        "mean_interval_width": float((high - low).mean()),
        "pooled_spearman_by_path": {
            path: spearman(per_trial(lambda outcome, path=path: outcome.paths[path]), ratings)  # type: ignore[misc]
            for path in outcomes[0].paths
        },
        "pooled_spearman_by_item": {
            item: spearman(
                per_trial(lambda outcome, item=item: outcome.items[item]),  # type: ignore[misc]
                [trials[name].items[index] for name in names],
            )
            for index, item in enumerate(procedure.scale.items)
            if all(item in outcome.items for outcome in outcomes)
        },
        "folds_whose_model_beats_baselines": None if None in verdicts else verdicts.count(True),
        "trials_the_service_would_withhold": sorted({o.trial for o in outcomes if o.withheld}),
        "gesture_accuracy": _gesture_accuracy(outcomes),
        "channel_correlations": _channel_correlations(outcomes),
        "predictions": {
            name: {"value": value[n], "low": low[n], "high": high[n]}
            for n, name in enumerate(names)
        },
    }


def _gesture_accuracy(outcomes: Sequence[Outcome]) -> float | None:
    pairs = [
        (o.probabilities, o.targets)
        for o in outcomes
        if o.probabilities is not None and o.targets is not None
    ]
    return event_accuracy(*map(np.vstack, zip(*pairs, strict=True))) if pairs else None


def _channel_correlations(outcomes: Sequence[Outcome]) -> dict[str, list[float]]:
    """Returns each path's mean channel correlations, over the trials with the usual inputs.

    A trial with no kinematics has other tool channels.
    """
    means = {}
    for path in outcomes[0].channel_correlations:
        rows = [outcome.channel_correlations[path] for outcome in outcomes]
        usual = Counter(map(len, rows)).most_common(1)[0][0]
        means[path] = np.mean([row for row in rows if len(row) == usual], 0).round(3).tolist()
    return means


def print_report(report: Json) -> None:
    for task, metrics in report["tasks"].items():
        correlations = metrics["spearman"]
        lines = {
            "Spearman, mean of folds": f"{correlations['mean_of_folds']:.3f}",
            "Spearman, each fold": " ".join(f"{rho:.2f}" for rho in correlations["per_fold"]),
            "Spearman, pooled": f"{correlations['pooled']:.3f}",
            "Spearman, pooled and centred": f"{correlations['pooled_and_centred']:.3f}",
            **{
                f"Spearman, untrained {name}": f"{rho:.3f}"
                for name, rho in metrics["pooled_spearman_with_no_training"].items()
                if rho is not None
            },
            "Mean absolute error": f"{metrics['mean_absolute_error']:.2f}",
            "Ratings inside their interval": f"{metrics['interval_coverage']:.0%}",
            "Mean interval width": f"{metrics['mean_interval_width']:.1f}",
        }
        if metrics["gesture_accuracy"] is not None:
            lines["Gesture accuracy"] = f"{metrics['gesture_accuracy']:.1%}"
        for name, ablation in metrics["ablations"].items():
            lines[f"Mean of folds, {name}"] = (
                "{mean_of_folds:.3f} (pooled {pooled:.3f})".format_map(ablation)
            )
        if (within_one := metrics.get("stitch_count_within_one")) is not None:
            lines["Stitch count within one"] = f"{within_one:.0%}"
        for name, correlation in metrics.get("metric_correlations", {}).items():
            lines[f"Spearman, {name}"] = f"{correlation:.3f}"
        print(task, *(f"  {name:36} {value}" for name, value in lines.items()), sep="\n")
    if len(report["tasks"]) > 1:
        averages = "{mean_of_folds:.3f} (pooled {pooled:.3f})"
        print("Fisher-z average over tasks:", averages.format_map(report["fisher_mean_over_tasks"]))
