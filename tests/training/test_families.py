"""The networks of Jannat et al. and Natraj et al., on inputs with a known answer."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from networks import encoded, examples, inputs_of, readings, window_model
from phenostream.errors import InputError
from phenostream.scoring.inputs import Inputs
from phenostream.skeleton import joint_columns
from phenostream_training.architecture import Architecture, Fusion
from phenostream_training.config import load_config
from phenostream_training.models import FAMILIES, LEARNED_RULES
from phenostream_training.models.canvas import Canvas

DRAWN = {"normalise": "none", "batch_size": 4, "epoch_size": 8}


@pytest.fixture(autouse=True)
def rng():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    return np.random.default_rng(0)


def columns(*joints):
    return tuple(f"{joint}_{axis}" for joint in joints for axis in "xy")


def drawn(canvas, *frames):
    """(frames, colours, height, width)."""
    values = torch.tensor(np.array(frames), dtype=torch.float32)
    return canvas(values.nan_to_num(), values.isfinite().float()).numpy()


class TestCanvas:
    ARM = inputs_of("body", columns("body_left_wrist", "body_left_elbow"))

    def test_brightness_falls_with_the_distance_to_the_bone(self, rng):
        bones = [*rng.uniform(-0.2, 1.2, (20, 4)), np.full(4, 0.5)]  # the last has no length
        pixels = np.stack(np.meshgrid(np.arange(48), np.arange(32)), axis=2)[:, :, None] + 0.5
        for bone, picture in zip(bones, drawn(Canvas(self.ARM, (48, 32)), *bones), strict=True):
            points = np.linspace(*bone.reshape(2, 2) * (48, 32), 1000)
            distance = np.linalg.norm(pixels - points, axis=3).min(axis=2)
            assert picture[0] == pytest.approx((1 - distance).clip(0), abs=0.04)
            assert not picture[1:].any()

    def test_a_bone_that_lacks_a_joint_is_left_out(self):
        assert not drawn(Canvas(self.ARM, (32, 32)), [0.5, 0.5, np.nan, np.nan], [np.nan] * 4).any()

    def test_the_other_person_has_a_colour_of_their_own(self, rng):
        canvas = Canvas(inputs_of("skeletons", joint_columns("body") + joint_columns("partner")), (32, 32))
        child, adult = rng.random((2, 66))
        both, alone = drawn(canvas, [*child, *adult], [*child, *adult * np.nan])
        assert both.any(axis=(1, 2)).all()
        assert (alone[:2] == both[:2]).all()
        assert not alone[2].any()

    def test_metres_with_y_up_are_drawn_like_fractions_with_y_down(self, rng):
        inputs = inputs_of("body", columns("body_left_shoulder", "body_left_hip", "body_left_knee"))
        fractions = np.array([0.4, 0.2, 0.5, 0.5, 0.6, 0.7]) + rng.normal(0, 0.01, (50, 6))
        pictures = []
        for frames in (fractions, fractions * np.tile([3, -2], 3) + 7):
            canvas = Canvas(inputs, (32, 32))
            canvas.fit(frames)
            pictures.append(drawn(canvas, frames[0])[0, 0])
        assert pictures[0] == pytest.approx(pictures[1], abs=1e-3)
        assert pictures[0][:8, :8].any() and pictures[0][-8:, -8:].any()


@pytest.mark.parametrize("readout", ["mean", "last"])
@pytest.mark.parametrize("family", ["transformer", "drawn_lstm"])
def test_padding_never_reaches_the_score(rng, family, readout):
    """The same weights score the same steps alike in a window of twice the length."""
    short, long = (window_model(family, steps, readout=readout, layers=2, **DRAWN) for steps in (5, 10))
    own = short.state_dict()
    short.load_state_dict(
        {name: w[: len(own[name])] if w.ndim else w for name, w in long.state_dict().items()}
    )
    windows = rng.random((3, 10, 66))
    lengths = np.array([2, 4, 5])
    scores, embeddings = long.network(encoded(windows, lengths))
    assert short.network(encoded(windows[:, :5], lengths))[1] == pytest.approx(embeddings, abs=1e-5)
    assert len(np.unique(scores)) == 3


def test_the_transformer_learns_the_order_of_steps(rng):
    """Both classes hold the same values; only their order differs."""

    def ramps(count):
        windows = np.sort(rng.normal(size=(count, 10, 2)), axis=1)
        windows[::2] = windows[::2, ::-1]
        windows[rng.random(windows.shape) < 0.1] = np.nan
        return encoded(windows)

    model = window_model("transformer", 10, ("eye_x", "eye_y"), sees="levels", epoch_size=1024)
    model.learn(examples(ramps(200)), 8, rng)
    assert roc_auc_score(np.arange(100) % 2, model.network(ramps(100))[0]) > 0.95


def test_drawn_skeletons_are_told_apart_after_a_single_short_epoch(rng):
    """Every other arm swings. What is judged is the network as it ships, not as it learns."""

    def arms(count):
        windows = np.tile(rng.uniform(0.3, 0.7, (count, 1, 4)), (1, 6, 1))
        windows[1::2, :, :2] += rng.uniform(-0.3, 0.3, (count // 2, 6, 2))
        return encoded(windows)

    settings = DRAWN | {"batch_size": 16, "epoch_size": 384}
    model = window_model("drawn_lstm", 6, TestCanvas.ARM.columns, **settings)
    model.learn(examples(arms(200)), 1, rng)
    assert ((model.network(arms(100))[0][:, 0] > 0.5) == np.arange(100) % 2).mean() > 0.85


@pytest.mark.parametrize("rule", ["lstm_concat", "lstm_sum"])
def test_lstm_fusion_takes_any_scales_and_sizes_and_does_without_a_model(rng, rule):
    model = LEARNED_RULES[rule]([8, 3], Fusion()).eval()
    model.learn(examples(readings(rng, 300, missing=0.2)), 10, rng)
    aucs = []
    for absent in ([], [0], [1]):
        fresh = readings(rng, 400)
        fresh["present"][:, absent] = 0
        aucs.append(roc_auc_score(np.arange(400) % 2, model.network(fresh)[0]))
    assert aucs[0] > max(aucs[1:]) >= min(aucs[1:]) > 0.85
    before = model.network(fresh)[0]
    fresh["embeddings"][:, 8:] = 0
    assert (model.network(fresh)[0] == before).all()


@pytest.mark.parametrize(
    ("family", "inputs", "settings", "message"),
    [
        ("vit", inputs_of("eye", ("eye_x",)), {}, "reads crops"),
        ("vit", inputs_of("face_crop", ("face_crop",), 1), {"patch_px": 64}, "patch_px"),
        ("lstm", inputs_of("face_crop", ("face_crop",), 1), {}, "Use vit"),
        ("drawn_lstm", inputs_of("eye", ("eye_x",)), DRAWN, "no skeleton to draw"),
        ("drawn_lstm", TestCanvas.ARM, {}, 'normalise = "none"'),
        ("drawn_lstm", TestCanvas.ARM, DRAWN | {"image_network": "resnet18"}, "needs pretrained weights"),
    ],
)
def test_a_family_refuses_what_it_cannot_read(family, inputs, settings, message):
    with pytest.raises(InputError, match=message):
        FAMILIES[family](inputs, Architecture(**settings))


def size_of(preset, modality, names, **settings):
    config = load_config(preset, {"models": {modality: settings}}).models[modality]
    with torch.device("meta"):
        model = FAMILIES[config.architecture.families[0]](
            Inputs(modality, names, config.preprocessing), config.architecture
        )
    return sum(weight.numel() for weight in model.parameters())


def test_the_papers_sizes_are_reached():
    vit = {"crop_px": 128, "patch_px": 7, "dense_sizes": [2048, 1024, 128]}
    # The paper counts a second output, and the seven numbers of a normalising layer.
    assert size_of("paper2-full", "face_crop", ("face_crop",), **vit) + 129 + 7 == 45_394_953
    assert size_of("paper2-full", "eye", ("eye_x", "eye_y")) == pytest.approx(19_593_240, rel=0.01)
    fusion = LEARNED_RULES["lstm_concat"]([128] * 3, load_config("paper2-full").fusion)
    assert sum(weight.numel() for weight in fusion.parameters()) == pytest.approx(14_690, rel=0.01)
    vgg16, lstm, dense = 14_714_688, 4 * 512 * (512 + 512 + 2), 513 * 512 + 513
    assert size_of("paper3-full", "skeletons", joint_columns("body")) == vgg16 + lstm + dense
