"""How likely each item's given label is to be wrong."""

from scipy.special import expit, logit

from crowd_pipeline.arrays import Floats
from crowd_pipeline.models import constants


def with_slnc(error: Floats, loss: Floats, by_correctors: Floats) -> Floats:
    """Sharpen the model's probabilities of error with SLNC's two signs of a wrong label.

    `loss` is each label's summed loss under the filters, and `by_correctors` the probability that correctors
    which never saw the item give to its label. Each moves the log-odds by its distance from its mean.
    """
    shift = constants.SLNC_WEIGHT * (loss - loss.mean()) / max(float(loss.std()), 1e-9)
    against = -logit(by_correctors.clip(0.01, 0.99))
    shift += constants.SLNC_WEIGHT * (against - against.mean())
    sharpened: Floats = expit(logit(error.clip(1e-6, 1 - 1e-6)) + shift)
    return sharpened
