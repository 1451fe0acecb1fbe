"""A rewritten network is the same network: the reference is always torch's own layers."""

import copy
import warnings

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import bench
from bench.models.neural.networks import rewrites
from bench.models.neural.networks.layers import fast_dropout
from bench.models.neural.networks.rewriting import quicker_layers

CHANNELS, SAMPLES = 5, 500
FIRST_LAYER = {
    "ShallowFBCSPNet": "conv_time_spat",
    "Deep4Net": "conv_time_spat",
    "EEGConformer": "patch_embedding.shallownet.0",
    "ATCNet": "conv_block.conv1",
    "CTNet": "cnn.eegnet_module.0",
    "EEGNet": "conv_temporal",
}


def braindecode_network(name):
    from braindecode import models

    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        network = getattr(models, name)(n_chans=CHANNELS, n_times=SAMPLES, n_outputs=3).double()
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)  # no zero bias, and no unit gain
    for layer in network.modules():
        if isinstance(layer, nn.Dropout | nn.Dropout2d):
            layer.p = 0.0
        if hasattr(layer, "att_drop"):
            layer.att_drop = 1e-12  # above zero, so that the rewritten attention runs
    return network


def assert_same_training_step(network, x):
    """Returns the names of the layers that were rewritten."""
    reference = copy.deepcopy(network)
    with quicker_layers(network, x):
        rewritten = {name for name, layer in network.named_modules() if "forward" in vars(layer)}
        outputs = [each.train()(x) for each in (network, reference)]
        torch.testing.assert_close(*outputs)
        for output in outputs:
            output.sin().sum().backward()
        torch.testing.assert_close(network.eval()(x), reference.eval()(x))
    gradients = [{name: p.grad for name, p in each.named_parameters()} for each in (network, reference)]
    torch.testing.assert_close(*gradients)
    torch.testing.assert_close(network.state_dict(), reference.state_dict())
    assert not any("forward" in vars(layer) for layer in network.modules())
    return rewritten


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", FIRST_LAYER)
def test_braindecodes_networks_keep_their_outputs_gradients_and_statistics(name):
    network = braindecode_network(name)
    x = torch.randn(3, CHANNELS, SAMPLES, dtype=torch.float64) + 0.5
    assert FIRST_LAYER[name] in assert_same_training_step(network, x)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@given(
    kernel=st.integers(2, 40),
    samples=st.integers(2, 90),
    padding=st.sampled_from(["same", "valid", "half", "full"]),
    depth=st.integers(1, 3),
    momentum=st.sampled_from([0.1, None]),
    normalised=st.booleans(),
)
def test_a_stem_of_any_size_is_the_same(kernel, samples, padding, depth, momentum, normalised):
    torch.manual_seed(0)
    if padding == "valid":
        samples += kernel
    padding = {"half": (0, kernel // 2), "full": (0, kernel - 1)}.get(padding, padding)
    temporal = nn.Conv2d(1, 2, (1, kernel), padding=padding, bias=not normalised)
    if normalised:
        layers = [temporal, nn.BatchNorm2d(2, momentum=momentum), nn.Conv2d(2, 2 * depth, (3, 1), groups=2)]
    else:
        layers = [temporal, nn.Conv2d(2, depth, (3, 1))]
    x = torch.randn(4, 1, 3, samples, dtype=torch.float64) + 1
    assert "0" in assert_same_training_step(nn.Sequential(*layers).double(), x)


class ReadsBetweenLayers(nn.Module):
    """It uses the temporal filters' output a second time, only in training if `auxiliary`."""

    def __init__(self, auxiliary):
        super().__init__()
        self.auxiliary = auxiliary
        self.temporal = nn.Conv2d(1, 2, (1, 9))
        self.spatial = nn.Conv2d(2, 2, (3, 1))

    def forward(self, x):
        filtered = self.temporal(x)
        logits = self.spatial(filtered).mean(dim=(2, 3))
        if self.training or not self.auxiliary:
            logits = logits + filtered.square().mean(dim=(2, 3))
        return logits


@pytest.mark.parametrize("auxiliary", [False, True])
def test_a_network_that_reads_between_the_layers_runs_unchanged(auxiliary):
    x = torch.randn(4, 1, 3, 50, dtype=torch.float64)
    assert assert_same_training_step(ReadsBetweenLayers(auxiliary).double(), x) == set()


def test_strided_and_hooked_layers_are_left_alone():
    x = torch.randn(4, 1, 3, 50, dtype=torch.float64)
    strided = nn.Sequential(nn.Conv2d(1, 2, (1, 9), stride=(1, 2)), nn.Conv2d(2, 2, (3, 1)), nn.ELU())
    assert assert_same_training_step(strided.double(), x) == {"2"}
    hooked = nn.Sequential(nn.Conv2d(1, 2, (1, 9)), nn.Conv2d(2, 2, (3, 1)), nn.ELU())
    hooked[0].register_forward_hook(lambda layer, inputs, output: output.tanh())
    assert assert_same_training_step(hooked.double(), x) == {"2"}


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.9])
def test_dropout_keeps_its_distribution(probability):
    torch.manual_seed(0)
    dropped = fast_dropout(torch.ones(200_001), probability)
    assert (dropped == 0).float().mean() == pytest.approx(probability, abs=0.005)
    assert dropped.max() == pytest.approx(1 / (1 - probability))


def test_a_run_trains_with_the_rewrites(monkeypatch, tmp_path):
    batches = []
    stem = rewrites.filter_normalise_mix
    monkeypatch.setattr(
        rewrites, "filter_normalise_mix", lambda x, *rest: batches.append(len(x)) or stem(x, *rest)
    )
    model = "braindecode:EEGNet"
    data = "simulated:subjects=3,trials=8,sessions=1,optodes=0"
    bench.run(model, "loso", data, set={model: {"epochs": 1}}, jobs=1, out=tmp_path)
    assert 14 in batches  # a fold's training windows, less those for validation


def test_a_montage_whose_float32_gradient_torch_may_get_wrong_is_trained_with_the_exact_one():
    from braindecode.models import ShallowFBCSPNet

    torch.manual_seed(0)
    network = ShallowFBCSPNet(n_chans=19, n_times=200, n_outputs=2).eval()
    windows = torch.randn(4, 19, 200)
    exact = copy.deepcopy(network).double()
    exact(windows.double()).sum().backward()
    with quicker_layers(network, windows) as replaced:
        network(windows).sum().backward()
    assert replaced
    for found, expected in zip(network.parameters(), exact.parameters(), strict=True):
        assert (found.grad - expected.grad).norm() <= 1e-4 * expected.grad.norm()


def test_a_run_learns_as_it_does_without_the_rewrites(monkeypatch, tmp_path):
    def losses(cache):
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / cache))
        model = "braindecode:ShallowFBCSPNet"
        data = "simulated:subjects=2,trials=40,sessions=1,channels=4,optodes=0"
        result = bench.run(
            model, "loso", data, set={model: {"epochs": 3, "drop_prob": 0}}, jobs=1, out=tmp_path
        )
        return result.models[model].folds[0].curve["train"]

    rewritten = losses("first")
    monkeypatch.setattr("bench.models.neural.networks.rewriting.MATCHERS", [])
    assert rewritten == pytest.approx(losses("second"), rel=1e-3)
