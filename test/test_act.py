"""The network and the maths around it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from policies import DOWN, tiny
from scipy.spatial.transform import Rotation
from torch.nn import functional

from geoentropy_ros.policy import winograd
from geoentropy_ros.policy.act import Act, kl_divergence, masked_l1
from geoentropy_ros.policy.dropout import NO_DROPOUT, Dropout
from geoentropy_ros.policy.ensemble import TemporalEnsemble
from geoentropy_ros.policy.int8 import round_encoder
from geoentropy_ros.policy.observation import Normaliser
from geoentropy_ros.policy.presets import PRESETS

seeds = st.integers(0, 2**32 - 1)


def poses(rng, *shape):
    quaternions = rng.normal(size=(*shape, 4))
    quaternions /= np.linalg.norm(quaternions, axis=-1, keepdims=True)
    return np.concatenate([rng.normal(size=(*shape, 3)), quaternions, rng.random((*shape, 1))], -1)


def matrices(rows):
    return Rotation.from_quat(rows[..., 3:7].reshape(-1, 4)).as_matrix()


def flipped(rng, rows):
    rows = rows.copy()
    rows[..., 3:7] *= rng.choice([-1, 1], (*rows.shape[:-1], 1))
    return rows


def test_the_paper_preset_has_acts_size():
    with torch.device("meta"):
        network = Act(PRESETS["paper"].architecture, 2, (480, 640))
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 1) == 51.6


@pytest.mark.parametrize("padding", [0.0, 50.0, np.nan])
def test_padding_does_not_dilute_the_loss(padding):
    real = (torch.arange(100) < 20)[None]
    actions = torch.where(real[..., None], torch.ones(1, 100, 8), padding)
    assert masked_l1(torch.zeros(1, 100, 8), actions, real, 20) == 1


def test_the_latent_ignores_padding():
    encoder = Act(tiny().architecture, 1, (32, 32)).latent_encoder
    state, actions, real = torch.randn(1, 8), torch.randn(1, 10, 8), (torch.arange(10) < 6)[None]

    def latent(changed_step):
        changed = actions + 3 * (torch.arange(10) == changed_step)[:, None]
        return torch.cat(encoder(state, changed, real, NO_DROPOUT))

    assert torch.equal(latent(6), latent(-1))
    assert not torch.equal(latent(5), latent(-1))


def test_the_kl_divergence_is_torchs():
    mean, log_variance = torch.randn(2, 3, 5)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(
        normal(mean, (log_variance / 2).exp()), normal(0, 1)
    )
    assert kl_divergence(mean, log_variance) == pytest.approx(expected.sum().item())


def test_dropout_keeps_the_mean_and_follows_the_sample():
    both = Dropout(0.1, [1, 2])(torch.ones(1, 301, 301))
    assert (both == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert both.mean() == pytest.approx(1, abs=0.005)
    assert torch.equal(both[1:], Dropout(0.1, [2])(torch.ones(1, 301, 301)))
    assert not torch.equal(both[0], both[1])


def test_attention_is_the_same_with_and_without_dropouts_path():
    network = Act(tiny("paper").architecture, 1, (32, 32))
    inputs = torch.randint(256, (2, 1, 32, 32, 3), dtype=torch.uint8), torch.randn(2, 8)
    torch.testing.assert_close(network(*inputs, dropout=Dropout(1e-9, [0, 1])), network(*inputs))


@pytest.mark.parametrize("convolve", [winograd.convolve, winograd.convolve_densely])
@pytest.mark.parametrize("shape", [(33, 128, 3, 4), (5, 128, 9, 14), (3, 16, 120, 160)])
def test_winograd_gives_the_plain_convolution_and_its_gradients(convolve, shape):
    torch.manual_seed(0)
    x, channels = torch.randn(shape, requires_grad=True), shape[1]
    weight, bias = torch.randn(channels, channels, 3, 3, requires_grad=True), torch.randn(channels)
    gradient = torch.randn(shape)
    ours, plain = (
        (y, *torch.autograd.grad(y, (x, weight), gradient))
        for y in (convolve(x, weight, bias), functional.conv2d(x, weight, bias, padding=1))
    )
    for got, expected in zip(ours, plain):
        assert (got - expected).abs().max() < 1e-4 * expected.std()


@given(seeds, st.booleans())
def test_actions_come_back_from_the_networks_units(seed, relative):
    rng = np.random.default_rng(seed)
    states, chunks = poses(rng, 9), poses(rng, 9, 5)
    normaliser = Normaliser.fit(states, chunks, relative)
    back = normaliser.actions(states, normaliser.targets(states, chunks))
    np.testing.assert_allclose(back[..., [0, 1, 2, 7]], chunks[..., [0, 1, 2, 7]], atol=1e-5)
    np.testing.assert_allclose(matrices(back), matrices(chunks), atol=1e-5)


@given(seeds, st.booleans())
def test_the_signs_of_quaternions_change_nothing(seed, relative):
    rng = np.random.default_rng(seed)
    states, chunks = poses(rng, 9), poses(rng, 9, 5)
    results = []
    for some_states, some_chunks in (states, chunks), (flipped(rng, states), flipped(rng, chunks)):
        normaliser = Normaliser.fit(some_states, some_chunks, relative)
        targets = normaliser.targets(some_states, some_chunks)
        results.append(np.r_[normaliser.state(some_states).ravel(), targets.ravel()])
    np.testing.assert_allclose(*results, atol=1e-5)


def test_relative_actions_are_seen_from_the_hand():
    rng = np.random.default_rng(0)
    states, chunks = poses(rng, 1), poses(rng, 1, 1)
    statistics = Normaliser.fit(states, chunks, relative=True).statistics
    base_to_hand = matrices(states)[0].T
    mean = np.array(statistics.action_mean)
    np.testing.assert_allclose(mean[:3], base_to_hand @ (chunks[0, 0] - states[0])[:3])
    np.testing.assert_allclose(matrices(mean), base_to_hand @ matrices(chunks), atol=1e-12)


def line(start_s, sign=1, offset=0.0):
    """Ten actions at 10 Hz of a hand whose x is the time."""
    return np.array([[start_s + k / 10 + offset, 0, 0, *sign * DOWN, 0] for k in range(1, 11)])


def test_the_ensemble_weights_chunks_as_act_does():
    ensemble = TemporalEnsemble(10, decay=0.5)
    for step in range(3):
        ensemble.add(step / 10, line(step / 10, offset=step))
    expected = 0.3 + np.average([0, 1, 2], weights=np.exp([0, -0.5, -1]))
    assert ensemble.action_at(0.3)[0] == pytest.approx(expected)


def test_the_ensemble_places_actions_by_time_and_ignores_signs():
    ensemble = TemporalEnsemble(10, decay=0)
    assert ensemble.action_at(0) is None
    ensemble.add(0.0, line(0.0))
    ensemble.add(0.13, line(0.13, sign=-1))
    for time in 0.23, 0.377, 1.0, 1.1, 1.13:
        action = ensemble.action_at(time)
        assert action[0] == pytest.approx(time)
        assert abs(action[3:7] @ DOWN) == pytest.approx(1)
    assert ensemble.action_at(1.14) is None


def test_skipping_the_padding_changes_no_real_step_and_no_gradient():
    network = Act(tiny("paper").architecture, 1, (32, 32))
    images, state = torch.randint(256, (2, 1, 32, 32, 3), dtype=torch.uint8), torch.randn(2, 8)
    actions = torch.randn(2, len(network.action_places), 8)
    real = torch.arange(actions.shape[1]) < torch.tensor([[2], [5]])

    def outcome(dropout):
        latent, _ = network.latent_encoder(state, actions, real, dropout)
        predicted = network(images, state, latent, dropout, real)
        loss = masked_l1(predicted, actions, real, 7)
        return predicted[real], torch.autograd.grad(loss, list(network.parameters()))

    torch.testing.assert_close(outcome(Dropout(1e-9, [0, 1])), outcome(NO_DROPOUT))


def test_dropout_without_a_mask_has_the_masked_values_and_gradients():
    layer, tokens = Act(tiny("paper").architecture, 1, (32, 32)).encoder[0], torch.randn(2, 9, 1)
    tokens = (tokens + torch.randn(layer.widen.in_features)).requires_grad_()
    sparing = layer._feed_sparingly(tokens, Dropout(0.3, [4, 5]), None)
    masked = layer.narrow(Dropout(0.3, [4, 5])(layer.widen(tokens).relu()))
    inputs = tokens, layer.widen.weight, layer.narrow.weight
    torch.testing.assert_close(
        *((y, torch.autograd.grad(y.square().sum(), inputs)) for y in (sparing, masked)),
        atol=1e-4,
        rtol=1e-4,
    )


def test_every_amount_of_padding_makes_few_shapes_of_product():
    layer, shapes = Act(tiny("paper").architecture, 1, (32, 32)).encoder[0], set()
    layer.widen.register_forward_hook(lambda _, inputs, output: shapes.add(output.shape))
    for steps in range(1, 101):
        real = (torch.arange(100) < steps)[None]
        layer.feed_forward(torch.ones(1, 100, layer.widen.in_features), Dropout(0.1, [0]), real)
    assert len(shapes) == 7


def test_bf16_keeps_the_gradients_direction_and_a_poses_digits():
    torch.manual_seed(0)
    network = Act(tiny("paper").architecture, 1, (32, 32))
    images, state = torch.randint(256, (2, 1, 32, 32, 3), dtype=torch.uint8), torch.randn(2, 8)
    actions, real = torch.randn(2, 10, 8), torch.arange(10) < torch.tensor([[4], [10]])

    def outcome(bf16):
        dropout = Dropout(0.1, [0, 1])
        with torch.autocast("cpu", enabled=bf16):
            latent, _ = network.latent_encoder(state, actions, real, dropout)
            predicted = network(images, state, latent, dropout, real)
        loss = (predicted - actions)[real].square().sum()
        gradients = torch.autograd.grad(loss, list(network.parameters()))
        return predicted[real], torch.cat([each.flatten() for each in gradients])

    (rounded, rounded_gradient), (exact, exact_gradient) = outcome(True), outcome(False)
    assert 0 < (rounded - exact).abs().max() < 0.03
    assert not torch.equal(rounded, rounded.bfloat16().float())
    assert functional.cosine_similarity(rounded_gradient, exact_gradient, dim=0) > 0.99


@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
def test_integers_round_a_token_by_its_own_size(size):
    torch.manual_seed(0)
    network = Act(tiny("paper").architecture, 1, (32, 32)).requires_grad_(False)
    exact = network.encoder[0].widen
    round_encoder(network)
    tokens = torch.randn(1, 2, exact.in_features) * torch.tensor([[size], [1.0]])
    expected, rounded = (layer(tokens) - exact.bias for layer in (exact, network.encoder[0].widen))
    errors = (rounded - expected).norm(dim=-1) / expected.norm(dim=-1)
    assert ((errors > 0) & (errors < 0.02)).all()
