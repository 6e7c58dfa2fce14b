"""Our randomised SVD of TF-IDF terms against scikit-learn's, with the same number of passes over the data."""

from time import perf_counter

import numpy as np

from benchmarks.data import data_folder, load_crowd, print_table
from crowd_pipeline.features import encode_features
from crowd_pipeline.features.reduction import SVD_COMPONENTS, leading_directions
from crowd_pipeline.settings.features import FeatureSettings

if __name__ == "__main__":
    features = load_crowd(data_folder(__doc__), "real", "sentiment_polarity").features
    assert features is not None
    words = next(each for each in encode_features(features, FeatureSettings()).blocks if each.kind == "words")

    start = perf_counter()
    ours = leading_directions(words.values)
    fitted = perf_counter()
    from sklearn.utils.extmath import randomized_svd

    imported = perf_counter()
    theirs = randomized_svd(words.values, SVD_COMPONENTS, n_oversamples=0, n_iter=2, random_state=0)[2].T
    times = ((0.0, fitted - start), (imported - fitted, perf_counter() - imported))

    kept = [
        100 * np.square(words.values @ each).sum() / words.values.power(2).sum() for each in (ours, theirs)
    ]
    rows = [
        (name, *each, float(share))
        for name, each, share in zip(("Ours", "scikit-learn"), times, kept, strict=True)
    ]
    print_table(("SVD", "Import, s", "Fit, s", "Sum of squares kept, %"), rows)
