import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose

from trafficast.numerics.wavelets import Denoiser, analyse, noise_scale, threshold


def test_fixed_and_minimax_thresholds():
    assert threshold(np.zeros(9), "fixed", 1000) == pytest.approx(3.7169, abs=1e-4)
    assert threshold(np.zeros(9), "minimax", 1000) == pytest.approx(2.2163, abs=1e-4)
    assert threshold(np.zeros(9), "minimax", 32) == 0


def test_sure_and_heuristic_thresholds():
    z = np.array([[0.5, -1, 0.2, 0.8], [0.5, -1, 3, 4], [3, -4, 5, 6]])
    assert_allclose(threshold(z, "sure", 4), [1, 0.5, 3])
    assert_allclose(threshold(z, "heuristic", 4), [1.665109, 0.5, 1.665109], atol=1e-6)


def test_one_level_of_db4():
    coarse, (detail,) = analyse(np.arange(1.0, 9), "db4", 1)
    assert_allclose(coarse, [7.064531, 4.230736, 1.413607, 2.836054, 5.663391, 8.497186, 11.314315], atol=1e-6)
    assert_allclose(detail, [0.023713, 0.040962, -0.064675, 0, -0.023713, -0.040962, 0.064675], atol=1e-6)


def test_the_reference_series_is_denoised_to_the_reference_values():
    t = np.arange(64)
    x = 50 + 20 * np.sin(2 * np.pi * t / 32) + (7 * t**2 + 3 * t) % 11 - 5 + 30 * (t == 40)
    details = analyse(x, "db4", 3)[1]
    assert noise_scale(details[0]) == pytest.approx(4.310011, abs=1e-6)
    assert_allclose(Denoiser().thresholds(details, 64), [11.493026, 10.635378, 9.901882], atol=1e-6)
    assert_allclose(Denoiser().whole(x)[[0, 31, 40, 63]], [53.817467, 45.517058, 80.341658, 45.956720], atol=1e-6)


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_explicit_thresholds_agree_with_pywavelets(mode):
    x = np.random.default_rng(0).normal(size=101)
    coarse, *details = pywt.wavedec(x, "db4", level=3)
    shrunk = [pywt.threshold(detail, limit, mode) for detail, limit in zip(details, (0.3, 0.6, 0.9), strict=True)]
    assert_allclose(Denoiser((0.9, 0.6, 0.3), mode).whole(x), pywt.waverec([coarse, *shrunk], "db4")[:101], atol=1e-12)


@pytest.mark.parametrize("noise", ["finest", "level", "one"])
@pytest.mark.parametrize("mode", ["soft", "hard"])
@pytest.mark.parametrize("rule", ["fixed", "sure", "heuristic", "minimax"])
def test_the_causal_form_equals_denoising_each_window_alone(rule, mode, noise):
    x = np.random.default_rng(0).poisson(40 + 30 * np.sin(np.arange(400) / 9)).astype(float)
    x[150:230] = 0
    denoiser, origins = Denoiser(rule, mode, noise=noise), np.arange(75, 401, 13)
    loop = [denoiser.whole(x[origin - 75 : origin])[-5:] for origin in origins]
    assert_allclose(denoiser.causal(x, origins, 75, 5), loop, atol=1e-8)


def test_whole_series_denoising_forecasts_white_noise_and_the_causal_form_does_not():
    noise, rows = np.random.default_rng(0).normal(size=8064), np.arange(256, 8064)

    def explained(lags, target):
        design = np.column_stack([lags, np.ones(len(lags))])
        fitted = design[6000:] @ np.linalg.lstsq(design[:6000], target[:6000])[0]
        return 1 - np.mean((fitted - target[6000:]) ** 2) / target[6000:].var()

    whole = Denoiser().whole(noise)
    leaky = whole[rows[:, None] - np.arange(1, 5)]
    assert explained(leaky, whole[rows]) > 0.98
    assert explained(leaky, noise[rows]) == pytest.approx(0.13, abs=0.04)
    assert explained(Denoiser().causal(noise, rows, last=4), noise[rows]) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("settings", [{"rule": "best"}, {"rule": (1, 2)}, {"mode": "firm"}, {"wavelet": "morl"}])
def test_unknown_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"one of|not a discrete"):
        Denoiser(**settings)
