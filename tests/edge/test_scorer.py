"""Stories of invented features, scored by the starter bundle on the real runtimes."""

import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from behaviour import measure
from phenostream.columns import AUDIO, EYE, FACE, HEAD
from phenostream.errors import InputError
from phenostream.events import Event
from phenostream.features import OUR_EXTRACTOR, Extractor, Features, Origin, Table, joined
from phenostream.scoring.bundle import STARTER, load_bundle
from phenostream.scoring.company import Company
from phenostream.scoring.decision import Evidence, decide
from phenostream.scoring.scorer import Scorer
from phenostream.scoring.spec import Validation
from phenostream.skeleton import joint_columns
from phenostream_training.simulation.faces import face_features

COLUMNS = ("people", "chosen", *EYE, *HEAD, *FACE)
ORIGIN = Origin("story", {"frames": COLUMNS, "audio": AUDIO}, OUR_EXTRACTOR)
VISUAL = ("eye", "head", "face")


@pytest.fixture(scope="module")
def bundle():
    return load_bundle()


def story(seconds, *, activity=0.0, away=(), shut=(), sound=False, people=1, chosen=0):
    ticks = round(seconds * 10)
    rng, time_s = np.random.default_rng(1), np.arange(ticks) / 10
    made = face_features(dict.fromkeys(VISUAL, activity), 3 * ticks + 100, (640, 480), rng)
    values = np.column_stack([made[name] for name in COLUMNS[2:]])
    values = values[~np.isnan(values).any(axis=1)][:ticks]
    for (start, stop), columns in [
        *((span, slice(None)) for span in away),
        *((span, slice(2)) for span in shut),
    ]:
        values[(time_s >= start) & (time_s < stop), columns] = np.nan
    seen = np.where(np.isnan(values[:, -1]), 0, people)
    tables = {"frames": Table(COLUMNS, time_s, np.c_[seen, np.full(ticks, chosen), values])}
    if sound:
        tables["audio"] = Table(
            AUDIO, np.arange(int(seconds), dtype=float), rng.random((int(seconds), len(AUDIO)))
        )
    return Features(seconds, tables)


def play(bundle, features):
    scorer = Scorer(bundle, ORIGIN)
    return {score["time_s"]: score for score in scorer.update(features) + scorer.finish()}, scorer.outcome()


def with_spec(bundle, **changes):
    return replace(bundle, spec=msgspec.structs.replace(bundle.spec, **changes))


def test_a_subject_arrives_leaves_and_comes_back(bundle):
    at, _ = play(bundle, story(120, away=[(0, 10), (40, 70)]))
    assert list(at) == list(range(1, 121))
    assert [at[second]["status"] for second in (5, 11, 13, 42, 43, 69, 71, 73)] == [
        *(
            "no_subject",
            "warming_up",
            "scoring",
            "scoring",
            "no_subject",
            "no_subject",
            "warming_up",
            "scoring",
        )
    ]
    assert at[5]["overall"] is None
    assert at[45]["scores"] == dict.fromkeys([*VISUAL, "audio"])
    assert at[45]["fused"] is None
    assert at[45]["coverage"] == {"eye": 0.5, "head": 0.5, "face": 0.5, "audio": 0}
    assert at[41]["overall"] == at[70]["overall"] == at[40]["overall"] != at[80]["overall"]


def test_fusion_averages_what_is_present_and_overall_aggregates_first(bundle):
    at, outcome = play(bundle, story(40, shut=[(20, 40)], sound=True))
    assert at[35]["scores"]["eye"] is None
    assert at[35]["coverage"]["eye"] == 0
    for score in at.values():
        present = [value for value in score["scores"].values() if value is not None]
        assert score["fused"] == pytest.approx(np.mean(present), abs=2e-4)
    means = [
        np.mean([s["scores"][n] for s in at.values() if s["scores"][n] is not None]) for n in outcome.scores
    ]
    assert at[40]["overall"] == outcome.overall == pytest.approx(np.mean(means), abs=2e-4)


def test_the_end_is_scored_once(bundle):
    assert list(play(bundle, story(3.4))[0]) == [1, 2, 3, 3.4]
    assert list(play(bundle, story(3))[0]) == [1, 2, 3]


def test_tick_by_tick_gives_the_same_as_all_at_once(bundle):
    features, scorer = story(12.5, away=[(4, 5)], sound=True), Scorer(bundle, ORIGIN)
    scores = [s for tick in range(125) for s in scorer.update(features.between(tick / 10, (tick + 1) / 10))]
    assert scores + scorer.finish() == list(play(bundle, features)[0].values())


def test_a_recording_without_joints_is_not_taken_for_an_empty_room(bundle):
    head, sound = (next(m for m in bundle.spec.models if m.name == name) for name in ("head", "audio"))
    inputs = msgspec.structs.replace(head.inputs, modality="body", columns=joint_columns("body")[:7])
    models = msgspec.structs.replace(head, inputs=inputs), sound
    spec, nothing = msgspec.structs.replace(bundle.spec, models=models), {"body": 0.0, "audio": 0.0}
    outcome = decide(
        spec, ORIGIN, Evidence(None, dict.fromkeys(nothing), nothing, (), False), {}, Company(), ()
    )
    assert outcome.reasons == (
        "The recording holds no joints or crops for these models: body. Use its video.",
    )


def test_the_back_ends_agree(bundle):
    features = story(15, sound=True)
    ours, other = play(bundle, features)[0], play(load_bundle(backend="tflite"), features)[0]
    for second, score in ours.items():
        assert other[second]["scores"] == pytest.approx(score["scores"], abs=0.005)


@pytest.mark.parametrize(
    ("features", "decision", "reason"),
    [
        (story(20, activity=1.5), "positive", "reaches the threshold"),
        (story(20, activity=-1.5), "negative", "below the threshold"),
        (story(14.8), "insufficient_data", "14.8 s"),
        (story(30, away=[(0, 30)], sound=True), "insufficient_data", "of the subject was never seen: "),
        (story(20, people=2), "insufficient_data", "Several people were seen in 100%"),
        (story(20, activity=1.5, people=2, chosen=1), "positive", "eye + head + face"),
    ],
)
def test_a_decision_has_to_be_earned(bundle, features, decision, reason):
    outcome = play(bundle, features)[1]
    assert outcome.decision == decision
    assert reason in " ".join(outcome.reasons)


def test_a_bundle_decides_only_from_what_was_validated(bundle):
    def decision(validation):
        return play(with_spec(bundle, validation=validation), story(20))[1].decision

    (own,) = (found for found in bundle.spec.validation.model_sets if found.models == VISUAL)
    assert decision(Validation(False, ("Sex does as well.",), 0.7, (own,))) == "not_validated"
    assert decision(Validation(True, (), 0.9, ())) == "insufficient_data"
    assert (
        decision(Validation(True, (), 0.9, (msgspec.structs.replace(own, validated=False),)))
        == "not_validated"
    )


@pytest.mark.parametrize(
    ("origin", "cause"),
    [
        (Origin("tracker.csv", {"frames": ("eye_x_px", "eye_y_px")}, None), "tracker.csv lacks eye_yaw_deg"),
        (Origin("gait.csv", {"frames": ("body_knee_x",)}, None), "gait.csv has none of the bundle's inputs"),
        (replace(ORIGIN, extractor=Extractor("openface", 2)), "features from openface 2"),
    ],
)
def test_a_bundle_refuses_a_source_that_lacks_its_inputs(bundle, origin, cause):
    with pytest.raises(InputError, match=cause):
        Scorer(bundle, origin)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("eye.onnx", lambda content: content[:-1], "not the file that was exported"),
        ("bundle.json", lambda content: content[:100], "damaged"),
        (
            "bundle.json",
            lambda content: content.replace(b'"format_version": 2', b'"format_version": 9'),
            "newer",
        ),
        ("bundle.json", lambda content: content.replace(b'"name": "eye"', b'"name": "../eye"'), "damaged"),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, name, change, cause):
    path = shutil.copytree(STARTER, tmp_path / "bundle") / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        load_bundle(path.parent)


def test_the_starter_is_small_and_says_what_it_is(bundle):
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 1_000_000
    assert [(model.name, model.family) for model in bundle.spec.models] == [
        *((name, "lstm") for name in VISUAL),
        ("audio", "cnn"),
    ]
    assert bundle.spec.models[-1].inputs.preprocessing.window_s == 5
    assert "simulated" in bundle.spec.notice
    assert "simulated" in (STARTER / "MODEL_CARD.md").read_text()


def test_a_rule_that_came_into_doubt_earns_no_decision_however_late(bundle):
    features = story(30, chosen=1)
    features.tables["frames"].column("chosen")[-5:] = 0
    outcome = play(bundle, features)[1]
    assert (outcome.decision, "someone who came later" in outcome.reasons[0]) == ("insufficient_data", True)


def test_after_a_change_of_subject_nothing_counts_of_the_first(bundle):
    parent, child = story(40, activity=2, people=2), story(40, activity=-1, chosen=1)
    mixed = replace(
        joined([parent.between(0, 20.3), child.between(20.3, 40)]),
        events=(Event(20.3, "subject", "changed"),),
    )
    (at, outcome), (alone, expected) = play(bundle, mixed), play(bundle, child.between(20.3, 40))
    assert at[20]["overall"] > 0.7
    assert at[21]["overall"] is None
    assert [at[second] for second in range(30, 41)] == [alone[second] for second in range(30, 41)]
    assert outcome == expected
    speeds = [
        measure(features).recording.measures["head_speed_deg_s"]
        for features in (mixed, child.between(20.3, 40))
    ]
    assert speeds[0] == speeds[1]


@pytest.mark.parametrize(("chosen", "doubted"), [(0, True), (1, False)])
def test_a_body_that_may_be_anothers_earns_no_decision_unless_the_subject_is_chosen(bundle, chosen, doubted):
    features = replace(story(30, chosen=chosen), events=(Event(12, "subject", "in_doubt"),))
    assert (play(bundle, features)[1].decision == "insufficient_data") == doubted
    assert bool(measure(features).doubt) == doubted
