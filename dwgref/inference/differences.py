"""Whether edges differ between two sets of recordings.

Relabelling needs no Gaussian effects, but takes the two sets to be equally precise. Student's law allows for
unequal precision, but not for heavy tails. So a difference has to pass by both.
"""

from typing import NamedTuple

import numpy as np

from dwgref.classical.estimate import adjusted
from dwgref.inference.permutation import between_groups, within_subjects
from dwgref.inference.student import student
from dwgref.inference.subject_effects import SubjectEffects
from dwgref.runtime.arrays import Bools, Floats


class Differences(NamedTuple):
    """Each is indexed [target, source]. `in_size` says that the size differs more than any lag's effect."""

    pvalues: Floats
    adjusted: Floats
    scores: Floats
    in_size: Bools


def differences(effects: SubjectEffects, n_first: int, paired: bool) -> Differences:
    """Between the first `n_first` entries and the rest, which if `paired` are the same subjects in turn."""
    n = effects.pvalues.shape[1]
    features, least_variances = (
        np.split(table.reshape(len(table), n * n, -1), [n_first]) for table in _features(effects)
    )
    if paired:
        changes = features[0] - features[1]
        relabelled, by_feature = within_subjects(changes), student([changes], [np.add(*least_variances)])
    else:
        relabelled, by_feature = between_groups(*features), student(features, least_variances)
    by_student = np.minimum(by_feature.min(axis=1) * by_feature.shape[1], 1)
    pvalues = np.maximum(relabelled.pvalues, by_student)
    rates = np.max([pvalues, relabelled.rates, adjusted(by_student, "bh")], axis=0)
    in_size = by_feature[:, -1] < by_feature[:, :-1].min(axis=1)
    scores = -np.log10(np.maximum(by_student, np.finfo(float).tiny))
    return Differences(
        pvalues.reshape(n, n), rates.reshape(n, n), scores.reshape(n, n), in_size.reshape(n, n)
    )


def _features(effects: SubjectEffects) -> tuple[Floats, Floats]:
    """Each lag's effect and then their squared size, with the least variance that each can have.

    The size shows an edge that one side has with either sign. The least variance is that of a subject's own
    noise: a few values can agree by chance far better than that allows.
    """
    lags, noise = effects.whitened()
    sizes, of_a_lag = (lags**2).sum(axis=-1) - noise, noise / lags.shape[-1]
    least = np.stack([*[of_a_lag] * lags.shape[-1], 2 * noise * of_a_lag], axis=-1)
    return np.concatenate([lags, sizes[..., None]], axis=-1), least
