"""Merging, splitting, moving and carrying names over, against calculations made here."""

import json
from itertools import pairwise, product

import numpy as np
import pytest

from geodemo_cluster import FCM, AreaClassifier, InputError, KMeans, Variable, load_model
from geodemo_cluster.classification import read_edited, renewed_columns, with_typed_edits
from geodemo_cluster.classification.read_result import find_fields
from geodemo_cluster.data import FrameAreas
from geodemo_cluster.methods.catalogue import METHODS
from geodemo_cluster.notes import GeoDemoWarning
from geodemo_cluster.report import classification_report

pandas = pytest.importorskip("pandas")
VARIABLES = [Variable("share", numerator="part", denominator="people"), *map(Variable, "abc")]
CODES = ["cluster", "level2", "level3"]


def table(seed=0, count=400):
    rng = np.random.default_rng(seed)
    kind = rng.choice(5, count, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    frame = pandas.DataFrame(3 * np.eye(5)[kind, :3] + rng.normal(size=(count, 3)), None, [*"abc"])
    frame["people"] = rng.integers(100, 900, count).astype(float)
    frame["part"] = rng.binomial(frame.people.astype(int), 0.2 + 0.1 * (kind == 3)).astype(float)
    frame.index = [f"area{row}" for row in range(count)]
    return frame


AREAS = table()


def fitted(method=None, subgroups=None, count=4):
    settings = {"population": "people", "n_clusters": count, "subgroups": subgroups}
    return AreaClassifier(VARIABLES, method=method or FCM(), **settings).fit(AREAS)


def scaled(areas=AREAS):
    def values(frame):
        return np.column_stack([100 * frame.part / frame.people, frame.a, frame.b, frame.c])

    return values(areas) / values(AREAS).std(axis=0)


def parts(labels):
    return {frozenset(rows) for rows in labels.groupby(labels).groups.values()}


def check_figures(classifier):
    """Every group's size, people and centre are those of the areas that have its code."""
    result, groups = classifier.result_, classifier.groups_
    for code, group in groups.iterrows():
        own = AREAS[result[CODES[group.level - 1]] == code]
        assert (group.n_areas, group.pop_total) == pytest.approx((len(own), own.people.sum()))
        assert group.share == pytest.approx(100 * own.part.sum() / own.people.sum())
        assert group.a == pytest.approx(np.average(own.a, weights=own.people))
        assert str(code).startswith(group.parent) and group["name"] and group.colour
    for upper, lower in pairwise(CODES[: groups.level.max()]):
        assert (groups.parent[result[lower]].values == result[upper].astype(str).values).all()
    assert (
        groups[groups.level == 1].colour.is_unique and groups[groups.level == 1]["name"].is_unique
    )


def check_applies(classifier, folder):
    """A saved model gives the fitted areas their edited groups and fields again."""
    classifier.save(folder / "model.json")
    applied = load_model(folder / "model.json").classify(AREAS)
    pandas.testing.assert_frame_equal(applied, classifier.result_, atol=1e-9)


def test_a_merge_adds_areas_and_memberships_and_closes_the_gap(tmp_path):
    classifier = fitted(subgroups=[2, 2]).rename({3: "Towns", 4: "Ports", "3b": "Docks"})
    old, colours = classifier.result_, classifier.groups_.colour
    new = classifier.merge([1, 3]).result_
    assert (new.cluster == old.cluster.map({1: 1, 2: 2, 3: 1, 4: 3})).all()
    U = np.column_stack([old.u_1 + old.u_3, old.u_2, old.u_4])
    assert np.allclose(new[["u_1", "u_2", "u_3"]], U) and "u_4" not in new
    own = np.arange(len(U)), new.cluster - 1
    assert np.allclose(new.u_max, U[own])
    assert np.allclose(new.entropy, -(U * np.log(U)).sum(axis=1) / np.log(3))
    U[own] = -1
    assert (new.second == U.argmax(axis=1) + 1).all()
    codes = {"1a": "1a", "1b": "1b", "3a": "1c", "3b": "1d", "4a": "3a", "4b": "3b"}
    assert (new.level2 == old.level2.replace(codes)).all() and parts(new.level3) == parts(
        old.level3
    )
    groups = classifier.groups_
    assert groups["name"][[1, 3, "1d"]].tolist() == ["Towns", "Ports", "Docks"]
    assert groups.colour[[1, 2, 3]].tolist() == colours[[3, 2, 4]].tolist()
    check_figures(classifier)
    check_applies(classifier, tmp_path)
    page = classification_report(classifier)
    assert "Edited after the fit, with 1 merge." in page and "3: <bdi>Ports" in page


@pytest.mark.parametrize(
    ("names", "colours", "kept"),
    [
        ({}, {}, 1),
        ({3: "Towns"}, {1: "#123456"}, 3),
        ({}, {3: "#123456"}, 3),
        ({1: "Ports", 3: "Towns"}, {}, 1),
    ],
)
def test_a_merge_keeps_the_name_colour_and_shades_of_one_group(names, colours, kept):
    classifier = fitted(KMeans(), 2).rename(names, colours=colours)
    old, before = classifier.result_, classifier.groups_
    after = classifier.merge([1, 3]).groups_
    assert after.colour[1] == before.colour[kept]
    assert not names or after["name"][1] == names[kept]
    shades = before.colour[old.level2].values == after.colour[classifier.result_.level2].values
    assert shades[old.cluster == kept].all() and not shades[old.cluster == 4 - kept].any()


def test_a_merge_of_lower_groups_leaves_the_clusters_alone(tmp_path):
    classifier = fitted(KMeans(), [3, 2])
    old = classifier.result_
    new = classifier.merge(["2c", "2a"]).result_
    assert (new.level2 == old.level2.replace({"2c": "2a"})).all()
    assert new.filter(regex="^(cl|u_|second|entropy)").equals(
        old.filter(regex="^(cl|u_|second|entropy)")
    )
    check_figures(classifier)
    check_applies(classifier, tmp_path)


def test_a_split_is_k_means_within_the_group_on_the_scale_of_the_whole(tmp_path):
    classifier = fitted()
    old = classifier.result_
    new = classifier.split(1).result_
    assert (new.cluster.replace({5: 1}) == old.cluster).all()
    centres = np.array([scaled()[new.cluster == code].mean(axis=0) for code in (1, 5)])

    def nearer(areas):
        return np.array([1, 5])[
            ((scaled(areas)[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        ]

    inside = (old.cluster == 1).values
    assert (nearer(AREAS)[inside] == new.cluster[inside]).all()
    assert (new.cluster == 1).sum() >= (new.cluster == 5).sum() > 10
    assert np.allclose(new.u_5, old.u_1 * (nearer(AREAS) == 5))
    assert np.allclose(new.u_1 + new.u_5, old.u_1) and np.allclose(new.u_max, old.u_max)
    check_figures(classifier)
    check_applies(classifier, tmp_path)
    others = table(1)
    before = fitted().classify(others).cluster
    assert (classifier.classify(others).cluster == before.mask(before == 1, nearer(others))).all()


def test_a_split_shares_out_lower_groups_in_the_best_way(tmp_path):
    classifier = fitted(KMeans(), [4, 2]).rename({f"1{x}": f"Kind {x}" for x in "abcd"})
    old = classifier.result_
    new = classifier.split(1).result_
    assert parts(new.level2) == parts(old.level2) and parts(new.level3) == parts(old.level3)
    inside = (old.cluster == 1).values
    assert (new.l2_name[inside] == old.l2_name[inside]).all()

    def spread(leaves):
        return sum(
            ((x - x.mean(axis=0)) ** 2).sum()
            for x in (scaled()[inside][s] for s in (leaves, ~leaves))
        )

    choices = [
        old.level2[inside].isin(np.array(["1b", "1c", "1d"])[[*s]]).values
        for s in product([True, False], repeat=3)
        if any(s)
    ]
    assert spread((new.cluster[inside] == 5).values) == pytest.approx(min(map(spread, choices)))
    check_figures(classifier)
    check_applies(classifier, tmp_path)


def test_any_run_of_edits_applies_and_undoes_exactly(tmp_path):
    rng, classifier = np.random.default_rng(0), fitted(subgroups=[2, 2], count=3)
    states = [(classifier.result_, classifier.groups_)]
    while len(states) < 12:
        groups = classifier.groups_
        code = groups.index[rng.choice(np.flatnonzero(groups.level == 1 + len(states) % 3))]
        siblings = groups.index[(groups.parent == groups.parent[code]) & (groups.index != code)]
        if len(siblings) > 1:
            classifier.merge([code, siblings[-1]])
        else:
            classifier.split(code)
        states.append((classifier.result_, classifier.groups_))
    check_figures(classifier)
    check_applies(classifier, tmp_path)
    for result, groups in reversed(states[:-1]):
        assert classifier.undo().result_.equals(result) and classifier.groups_.equals(groups)
    with pytest.raises(InputError, match="no edit"):
        classifier.undo()


def test_a_level_below_edited_groups_applies_and_can_be_edited(tmp_path):
    merged = fitted(subgroups=[2]).merge([1, 2])
    areas = FrameAreas(AREAS.join(merged.result_.cluster))
    below = AreaClassifier(VARIABLES, subgroups=3, method=KMeans())
    found = below.build_below(areas, "cluster", merged.scheme_.down_to(1))
    classifier = AreaClassifier.from_scheme(found.scheme)
    old = classifier.classify(AREAS)
    assert (old.level2 == found.to_frame().level2).all() and old.level2.nunique() == 9
    classifier.merge([2, 3], areas=AREAS)
    assert parts(classifier.result_.level2) == parts(old.level2)
    check_applies(classifier, tmp_path)


def test_a_move_is_certain_and_finds_its_lower_groups():
    classifier = fitted(subgroups=[2, 2])
    old, rows = classifier.result_, classifier.result_.index[classifier.result_.cluster == 1][:9]
    centres = (
        classifier.groups_.loc[["2a", "2b"], ["share", *"abc"]].values
        / AREAS.assign(share=100 * AREAS.part / AREAS.people)[["share", *"abc"]].std(ddof=0).values
    )
    new = classifier.move(rows, 2).result_
    assert new.drop(rows).equals(old.drop(rows))
    assert (
        new.loc[rows, ["cluster", "u_1", "u_2", "u_max", "second", "entropy"]].values.tolist()
        == [[2, 0, 1, 1, 1, 0]] * 9
    )
    nearest = ((scaled(AREAS.loc[rows])[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    assert new.level2[rows].tolist() == [["2a", "2b"][k] for k in nearest]
    check_figures(classifier)
    moved = classifier.move(AREAS.index == rows[0], "4b1").result_
    assert moved.loc[rows[0], CODES].tolist() == [4, "4b", "4b1"]
    assert "moved to other groups by hand" in classification_report(classifier)
    assert classifier.classify(AREAS).cluster.equals(old.cluster)


@pytest.mark.parametrize("name", ["KMeans", "PFCM", "IT2FPCM"])
def test_the_fields_of_other_methods_follow(name, tmp_path):
    classifier = fitted(METHODS[name]())
    old = classifier.result_
    new = classifier.merge([2, 4]).result_
    assert (new.second != new.cluster).all() and not new.filter(regex="_4$").size
    if "t_2" in old:
        assert new.t_2.equals(np.maximum(old.t_2, old.t_4)) and new.t_max.equals(old.t_max)
    if "lo_2" in old:
        assert np.allclose(new.lo_2, (old.lo_2 + old.lo_4).clip(upper=1))
    classification_report(classifier.split(1))
    check_applies(classifier, tmp_path)


def test_refusals_name_the_cause_and_change_nothing(tmp_path):
    classifier = fitted(subgroups=[2], count=2)
    before = classifier.scheme_
    for edit, cause in [
        (lambda: classifier.merge([1, 2]), "at least two clusters"),
        (lambda: classifier.merge(["1a", "2a"]), "not within the same"),
        (lambda: classifier.merge([1, 1]), "at least two groups"),
        (lambda: classifier.split(7), "no cluster 7"),
        (lambda: classifier.move(["nowhere"], 1), "no 'nowhere'"),
    ]:
        with pytest.raises(InputError, match=cause):
            edit()
    assert classifier.scheme_ is before
    alone = fitted().move((fitted().result_.cluster == 4).values & (np.arange(400) > 20), 1)
    alone.move(alone.result_.index[alone.result_.cluster == 4][1:], 1)
    with pytest.raises(InputError, match="too few areas"):
        alone.split(4)
    classifier.split(1).save(path := tmp_path / "model.json")
    with pytest.raises(InputError, match="areas="):
        AreaClassifier.load(path).split(2)
    stored = json.loads(path.read_text("utf-8"))
    stored["edits"]["steps"] = []
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged"):
        AreaClassifier.load(path)


def test_the_words_of_a_group_do_not_outlive_it_in_the_file(tmp_path):
    classifier = fitted().rename({1: "Secret"}, descriptions={1: "Private", 2: "Kept"})
    assert classifier.merge([1, 2]).groups_.description[1] == "Private\nKept"
    classifier.rename({1: "Open"}, descriptions={1: ""}).save(tmp_path / "model.json")
    assert not any(word in (tmp_path / "model.json").read_text() for word in ("Secret", "Private"))


def test_names_carry_over_to_groups_that_share_most_of_their_areas():
    earlier = fitted(KMeans()).rename(
        {k: f"Kind {k}" for k in (1, 2, 3, 4)}, colours={2: "#123456"}
    )
    later = fitted(KMeans(), count=7)
    shared = pandas.crosstab(later.result_.cluster, earlier.result_.cluster)
    is_most = (2 * shared).gt(shared.sum(axis=1), axis=0) & (2 * shared > shared.sum())
    pairs = is_most.stack()[is_most.stack()].index.tolist()
    drafts = later.groups_["name"]
    with pytest.warns(GeoDemoWarning) if len(pairs) < 4 else np.errstate():
        groups = later.take_names(earlier).groups_
    assert len(pairs) > 1 and groups.colour.is_unique
    assert groups["name"].to_dict() == drafts.to_dict() | {new: f"Kind {old}" for new, old in pairs}
    assert all(groups.colour[new] == earlier.groups_.colour[old] for new, old in pairs)
    noise = AREAS.assign(a=np.random.default_rng(1).normal(size=400))
    unrelated = AreaClassifier(["a"], n_clusters=4, method=KMeans()).fit(noise)
    with pytest.warns(GeoDemoWarning, match="No group matches 'Kind 1'"):
        assert not unrelated.take_names(earlier).groups_["name"].str.startswith("Kind").any()


def typed_into(classifier, change):
    frame = AREAS.join(classifier.result_)
    changed = change(frame)
    areas = FrameAreas(frame if changed is None else changed)
    fields = find_fields(areas)[0]
    fields[1] |= {key: key for key in ("u_max", "second", "entropy")}
    return areas, fields


@pytest.mark.parametrize("with_names", [False, True])
def test_typed_codes_are_merges_new_groups_and_moves(with_names, tmp_path):
    classifier = fitted(subgroups=[2])
    old = classifier.result_
    moved, new = old.index[old.cluster == 4][:3], old.index[old.cluster == 3][:20]

    def change(frame):
        frame.loc[old.cluster == 2, "cluster"] = 1
        frame.loc[moved, "cluster"], frame.loc[new, "cluster"] = 3, 7
        if with_names:
            frame.loc[old.cluster == 2, "cl_name"] = classifier.groups_["name"][1]
            frame.loc[new, "cl_name"] = "Mine"

    areas, fields = typed_into(classifier, change)
    found, notes = read_edited(classifier.scheme_, areas, fields)
    result = found.to_frame()
    assert result.cluster.equals(areas.frame.cluster) and len(notes) >= 3
    assert (result.level2.str[0] == result.cluster.astype(str)).all()
    rest = result.index.difference([*moved, *new])
    assert np.allclose(result.u_1[rest], (old.u_1 + old.u_2)[rest]) and "u_2" not in result
    assert np.allclose(result.u_4[rest], old.u_4[rest]) and (result.u_7[new] == 1).all()
    assert (result.cl_name[new[0]] == "Mine") == with_names
    assert result.groupby("cl_name").cluster.nunique().max() == 1
    columns = renewed_columns(classifier.scheme_, found, fields)
    assert [c.name for c in columns[1] if c.name[2:].isdecimal()] == ["u_1", "u_3", "u_4", "u_7"]
    for scheme in (found.scheme, with_typed_edits(classifier.scheme_, areas, fields)[0]):
        AreaClassifier.from_scheme(scheme).save(tmp_path / "model.json")
        applied = load_model(tmp_path / "model.json").classify(AREAS)
        assert applied.cluster.equals(old.cluster.replace({2: 1}))


def test_rounded_memberships_are_no_moves():
    classifier = fitted()
    areas, fields = typed_into(classifier, lambda frame: frame.round({"u_max": 2}))
    assert not read_edited(classifier.scheme_, areas, fields)[1]


def test_a_table_that_nobody_typed_in_is_not_edited():
    classifier = fitted(subgroups=[2]).merge([1, 2])  # so some highest memberships are overruled
    areas, fields = typed_into(classifier, lambda frame: frame[frame.cluster != 3])
    found, notes = read_edited(classifier.scheme_, areas, fields)
    assert not notes and found.scheme.steps == classifier.scheme_.steps
    assert (
        found.to_frame()
        .drop(columns="status")
        .equals(classifier.result_.loc[areas.index].drop(columns="status"))
    )
