"""Pretrained weights are used only where they suit the model and the data."""

import pytest
import torch

import bench
from bench.engine.entries import make_entries
from bench.models.adapters.adapt import user_decoder
from bench.models.base import Layout

pytestmark = pytest.mark.filterwarnings("ignore")

SMALL = "simulated:subjects=2,trials=6,channels=4,optodes=0"
MODEL = "braindecode:ShallowFBCSPNet"


@pytest.fixture(scope="module")
def windows():
    return bench.load(SMALL)


@pytest.fixture
def save(windows, tmp_path):
    import mne
    from braindecode.models import ShallowFBCSPNet
    from safetensors.torch import load_file, save_file

    def save(channels=windows.geometry["eeg"].channels, sfreq=120, classes=2, rename=lambda key: key):
        info = mne.create_info(list(channels), sfreq, "eeg")
        network = ShallowFBCSPNet(chs_info=info["chs"], n_outputs=classes, n_times=480, sfreq=sfreq)
        network.save_pretrained(tmp_path)
        weights = load_file(tmp_path / "model.safetensors")
        save_file(
            {rename(key): value.clone() for key, value in weights.items()}, tmp_path / "model.safetensors"
        )
        return network

    return save


@pytest.fixture
def load(windows, tmp_path):
    def load(windows=windows, **settings):
        [entry] = make_entries(MODEL, {MODEL: {"pretrained": str(tmp_path), **settings}}, windows)
        return entry.build()._make()

    return load


def test_the_weights_are_loaded_and_the_result_says_so(save, load, tmp_path):
    torch.testing.assert_close(save().state_dict(), load().state_dict())
    settings = {"ShallowFBCSPNet": {"pretrained": str(tmp_path), "epochs": 1}}
    result = bench.run(MODEL, "loso", SMALL, out=tmp_path / "out", set=settings, jobs=1)
    assert "own-weights" in result.finding_codes


@pytest.mark.parametrize("force", ["false", "true"])
def test_a_checkpoint_of_which_no_key_matches_is_refused(force, save, load):
    save(rename=lambda key: f"module.{key}")
    with pytest.raises(bench.InputError, match="would start untrained"):
        load(force_pretrained=force)


def test_a_checkpoint_may_lack_the_head_but_no_other_layer(save, load):
    save(rename=lambda key: key.replace("final_layer", "old_head"))
    load()
    save(rename=lambda key: key.replace("conv_spat", "old_spat"))
    with pytest.raises(bench.InputError, match=r"no weights for .*conv_spat"):
        load()
    load(force_pretrained="true")


def test_another_rate_is_refused(save, load):
    save(sfreq=250)
    with pytest.raises(bench.InputError, match="trained at 250 Hz, but the windows are at 120 Hz"):
        load()


def test_another_channel_order_is_refused_and_the_remedy_works(save, load, windows):
    reordered = windows.geometry["eeg"].channels[::-1]
    save(channels=reordered)
    with pytest.raises(bench.InputError, match="in that order"):
        load()
    load(bench.load(SMALL, channels=reordered))


def test_the_loaders_own_arguments_are_passed_on(save, load, tmp_path):
    network = save()
    (tmp_path / "model.safetensors").rename(tmp_path / "other.safetensors")
    loaded = load(filename="other.safetensors", strict="true", local_files_only="true", revision="2")
    torch.testing.assert_close(network.state_dict(), loaded.state_dict())
    with pytest.raises(bench.InputError, match="HF_TOKEN"):
        load(token="secret")


def test_an_interpolated_class_takes_the_datas_channels_and_its_backbones_arguments(windows):
    model = "braindecode:InterpolatedBIOT"
    [entry] = make_entries(model, {model: {"num_layers": 1}}, windows)
    network = entry.build().untrained()
    assert network.num_layers == 1
    assert network(torch.randn(3, 4, 480)).shape == (3, 2)


def test_a_network_that_keeps_a_tensor_computed_from_its_weights_is_copied_for_each_session(tmp_path):
    from braindecode.models import EEGMiner

    models = {
        "named": "braindecode:EEGMiner",
        "built": EEGMiner(n_chans=4, n_outputs=2, n_times=480, sfreq=120),
    }
    result = bench.run(models, "loso", SMALL, out=tmp_path, set=["named.epochs=1", "built.epochs=1"], jobs=1)
    assert not result.failed


def test_chs_info_has_the_datas_positions_and_leaves_them_as_they_are():
    layout = Layout.of(bench.load("simulated:subjects=2,channels=3"))
    before = layout.task.model_dump_json()
    given = {}

    def model(chs_info):
        given.update({channel["ch_name"]: tuple(channel["loc"][:3]) for channel in chs_info})
        return torch.nn.Identity()

    user_decoder("model", model, {}, layout)
    assert given == layout.task.positions
    assert layout.task.model_dump_json() == before
