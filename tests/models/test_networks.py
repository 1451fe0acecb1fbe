import functools
import warnings

import numpy as np
import pytest
import torch
from literal_epect import LiteralAttention, well_defined
from torch import nn

import bench
from bench.data.metadata import Metadata
from bench.models.base import Rows, Training
from bench.models.neural.decoder import NetworkDecoder
from bench.models.neural.networks.attention import FrameAttention
from bench.models.neural.networks.eegnet import FastEEGNet
from bench.models.neural.networks.epect import EpectNetwork, sinusoidal_positions
from bench.models.neural.networks.layers import FastDropout, FrameConvolution
from bench.models.neural.networks.training import Adam, fit_network

FRAMES = [1, 2, 6, 26]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("frames", [*FRAMES, 16])
@pytest.mark.parametrize("kind", ["eigen", "symmetric"])
@pytest.mark.parametrize(("alpha", "beta"), [(0.5, 0.5), (0.2, 0.7)])
def test_attention_agrees_with_the_plain_equations(frames, kind, alpha, beta):
    fast = FrameAttention(128, 8, kind, alpha, beta, False).double()
    plain = LiteralAttention(fast, functools.partial(well_defined, rotate_back=kind == "symmetric"))
    x = torch.randn(3, frames, 128, dtype=torch.float64)
    torch.testing.assert_close(fast(x), plain(x), atol=1e-7, rtol=1e-7)


def test_standard_attention_is_torchs():
    ours = FrameAttention(32, 4, "standard", 0.5, 0.5, False)
    theirs = nn.MultiheadAttention(32, 4, bias=False, batch_first=True)
    theirs.load_state_dict({"in_proj_weight": ours.project.weight, "out_proj.weight": ours.combine.weight})
    x = torch.randn(3, 6, 32)
    torch.testing.assert_close(ours(x), theirs(x, x, x)[0])


@pytest.mark.parametrize("frames", FRAMES)
@pytest.mark.parametrize("kind", ["eigen", "symmetric"])
def test_attention_passes_gradcheck(frames, kind):
    attention = FrameAttention(16, 2, kind, 0.5, 0.5, True).double()

    def attend(x, exponents):
        return torch.func.functional_call(attention, {"exponents": exponents}, x)

    inputs = (torch.randn(1, frames, 16, dtype=torch.float64), torch.tensor([0.5, 0.5], dtype=torch.float64))
    assert torch.autograd.gradcheck(attend, [x.requires_grad_() for x in inputs], fast_mode=frames > 6)


@pytest.mark.parametrize("frames", FRAMES)
@pytest.mark.parametrize("fill", [torch.randn, torch.ones, torch.zeros])
@pytest.mark.parametrize("kind", ["eigen", "symmetric"])
def test_epect_trains_with_finite_gradients(frames, fill, kind):
    # Without dropout, position and padding, constant input keeps every frame equal: the worst case.
    plain = fill is torch.randn
    network = EpectNetwork(
        10,
        3,
        128,
        0.3 * plain,
        2,
        256,
        plain,
        plain,
        heads=8,
        kind=kind,
        alpha=0.5,
        beta=0.5,
        learn_exponents=True,
    )
    optimiser, x, label = Adam(network, 1e-3), fill(4, frames, 10), torch.tensor([0, 1, 2, 0])
    for _ in range(3):
        optimiser.step(nn.functional.cross_entropy(network(x), label))
    nn.functional.cross_entropy(network(x), label).backward()
    assert all(p.grad.isfinite().all() and p.isfinite().all() for p in network.parameters())


def test_positions_follow_equation_2():
    positions = sinusoidal_positions(6, 128)
    assert positions[2, 10] == pytest.approx(np.sin(3 / 10000 ** (10 / 128)))
    assert positions[2, 11] == pytest.approx(np.cos(3 / 10000 ** (10 / 128)))


def test_frame_convolution_is_conv1d():
    layer, x = FrameConvolution(5, 7), torch.randn(2, 6, 5)
    kernel = layer.weight.view(7, 3, 5).transpose(1, 2)
    torch.testing.assert_close(layer(x), nn.functional.conv1d(x.mT, kernel, layer.bias, padding=1).mT)


def test_dropout_keeps_the_mean_and_drops_its_share():
    dropped = FastDropout(0.3)(torch.ones(100_001))
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(("channels", "samples"), [(5, 480), (3, 97), (1, 64), (2, 31)])
def test_eegnet_is_braindecodes(channels, samples):
    from braindecode.models import EEGNet

    with warnings.catch_warnings(action="ignore"):
        theirs = EEGNet(n_chans=channels, n_outputs=3, n_times=samples, drop_prob=0).double()
    for parameter in theirs.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)  # past the spatial norm limit, and no zero bias
    ours = FastEEGNet(channels, samples, 3, dropout=0, momentum=0.01).double()
    ours.load_state_dict(theirs.state_dict())
    x, label = 10 * torch.randn(6, channels, samples, dtype=torch.float64) + 2, torch.arange(6) % 3

    outputs = [ours.train()(x), theirs.train()(x)]
    torch.testing.assert_close(*outputs)
    for output in outputs:
        nn.functional.cross_entropy(output, label).backward()
    torch.testing.assert_close(
        *({name: p.grad for name, p in net.named_parameters()} for net in (ours, theirs))
    )
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    theirs.load_state_dict(ours.state_dict())
    torch.testing.assert_close(ours.eval()(x), theirs.eval()(x))


def convolution(memory):
    network = nn.Conv2d(3, 2, (2, 3))
    if memory == "channels last":
        return network.to(memory_format=torch.channels_last)
    if memory == "with gaps":
        network.weight = nn.Parameter(torch.randn(2, 3, 2, 6)[..., ::2])
    return network


@pytest.mark.parametrize("memory", ["contiguous", "channels last", "with gaps"])
@pytest.mark.parametrize("decay", [0, 0.5])
def test_adam_is_torchs_with_clipping(memory, decay):
    ours, theirs = convolution(memory), convolution("contiguous")
    theirs.load_state_dict(ours.state_dict())
    fast, plain = Adam(ours, 0.01, decay), torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=decay)
    for scale in (0.1, 100, 1):
        x = scale * torch.randn(8, 3, 4, 5)
        fast.step(ours(x).square().mean())
        plain.zero_grad()
        theirs(x).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 5)
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("patience", [0, 3])
def test_training_stops_early_and_keeps_the_best_checkpoint(patience):
    random = np.random.default_rng(0)

    def noise():
        ids = [np.full(40, "")] * 5
        metadata = Metadata(("a", "b"), np.arange(40) % 2, *ids, np.arange(40.0), 1.0)
        return Rows({"x": random.standard_normal((40, 30), dtype=np.float32)}, np.arange(40), metadata)

    training = Training(noise(), noise(), 2, {}, seed=0)
    settings = NetworkDecoder(epochs=30, patience=patience, learning_rate=0.05)
    network = fit_network(lambda: nn.Linear(30, 2), training.train, training.validation, settings, training)
    losses = training.curve["validation"]
    assert len(losses) == (np.argmin(losses) + 1 + patience if patience else 30)
    logits, label = (
        network(torch.tensor(training.validation.get("x"))),
        torch.tensor(training.validation.label),
    )
    assert nn.functional.cross_entropy(logits, label).item() == pytest.approx(min(losses), rel=1e-5)


def test_the_loop_applies_the_decay_and_torchs_cosine_schedule(monkeypatch, tmp_path):
    steps = []
    monkeypatch.setattr(
        Adam, "step", lambda self, loss: steps.append((self.learning_rate, self.weight_decay))
    )
    settings = {"cnn": {"epochs": 4, "width": 2, "schedule": "cosine", "weight_decay": 0.1}}
    bench.run(
        "cnn",
        "organiser",
        "simulated:subjects=3,trials=4,channels=2",
        out=tmp_path,
        jobs=1,
        set=settings | {"cnn.learning_rate": 0.01},
    )
    optimiser = torch.optim.SGD([nn.Parameter(torch.zeros(1))], 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 4)
    for rate, decay in steps:
        assert (rate, decay) == (pytest.approx(schedule.get_last_lr()[0]), 0.1)
        optimiser.step()
        schedule.step()
    assert len(steps) == 4
