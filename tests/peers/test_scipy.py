"""The statistics of durations, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from harness.programs import astable


def write(path, durations):
    path.write_text("state,duration\n" + "".join(f"{n % 2},{value}\n" for n, value in enumerate(durations)))
    return path


@pytest.mark.parametrize("count", [60, 5000])
def test_fits_and_intervals(tmp_path, count):
    durations = np.random.default_rng(count).gamma(3, 0.5, count)
    found = astable("measure", write(tmp_path / "a.csv", durations))["measures"]["dominance"]
    for name, family in [("gamma", stats.gamma), ("lognormal", stats.lognorm)]:
        fitted = family(*family.fit(durations, floc=0))
        assert found[name]["distance"] == pytest.approx(stats.kstest(durations, fitted.cdf).statistic)
        assert found[name]["log_likelihood"] == pytest.approx(fitted.logpdf(durations).sum())
        test = stats.goodness_of_fit(
            family, durations, known_params={"loc": 0}, statistic="ks", n_mc_samples=999, rng=1
        )
        assert found[name]["p"] == pytest.approx(test.pvalue, abs=0.09)
    interval = stats.bootstrap([durations], np.mean, n_resamples=2000, method="percentile", rng=1)
    ends = [found[end]["mean"] for end in ("low", "high")]
    assert ends == pytest.approx(interval.confidence_interval, abs=0.3 * interval.standard_error)


def test_distances(tmp_path):
    generator = np.random.default_rng(1)
    a, b = generator.gamma(3, 0.5, 300).round(1) + 0.1, generator.lognormal(0, 0.5, 170).round(1)
    found = astable("compare", write(tmp_path / "a.csv", a), write(tmp_path / "b.csv", b))["durations"]
    assert found["wasserstein"] == pytest.approx(stats.wasserstein_distance(a, b))
    assert found["kolmogorov_smirnov"] == pytest.approx(stats.ks_2samp(a, b).statistic)
    assert found["shape"] == pytest.approx(stats.ks_2samp(a / a.mean(), b / b.mean()).statistic)
