"""Whether an edge holds across subjects, with the subject as the unit of evidence."""

import numpy as np
from scipy import special

from dwgref.inference.student import student
from dwgref.inference.subject_effects import SubjectEffects
from dwgref.runtime.arrays import Floats

FEWEST_SUBJECTS = 3


def group_pvalues(effects: SubjectEffects) -> Floats:
    """That the mean effect is zero, and that at most half of the subjects have the edge, as [target, source].

    The first finds effects too faint to see in one subject, and the second those whose sign differs.
    """
    either = 2 * np.fmin(_of_the_mean(effects), _of_a_majority(effects.pvalues))
    enough = (~np.isnan(effects.pvalues)).sum(axis=0) >= FEWEST_SUBJECTS
    return np.where(enough, np.minimum(either, 1), np.nan)


def _of_the_mean(effects: SubjectEffects) -> Floats:
    """Student's test of each lag, without the subject of the strongest evidence, so one never decides."""
    values, _ = effects.whitened()
    strongest = np.nan_to_num(effects.pvalues, nan=np.inf).argmin(axis=0)
    np.put_along_axis(values, strongest[None, :, :, None], np.nan, axis=0)
    pvalues = student([values], [np.zeros(values.shape)])
    return pvalues.min(axis=-1) * values.shape[-1]


def _of_a_majority(pvalues: Floats) -> Floats:
    """Benjamini and Heller's partial conjunction: Fisher's test of what is left without the stronger half."""
    ranked, counts = np.sort(pvalues, axis=0), (~np.isnan(pvalues)).sum(axis=0)
    weaker = np.arange(len(ranked))[:, None, None] >= counts // 2
    logs = np.log(np.maximum(ranked, np.finfo(float).tiny))
    return special.chdtrc(2 * (counts - counts // 2), -2 * np.nansum(logs * weaker, axis=0))
