"""Draft names: what they may mention, what they claim, and how they read."""

import re
from dataclasses import replace

import numpy as np
import pytest
from real_layers import LEICESTER, LEICESTER_VARIABLES

from geodemo_cluster import AreaClassifier, KMeans, Variable
from geodemo_cluster.classification.names import SIDES
from geodemo_cluster.classification.phrases import phrase_for
from geodemo_cluster.data.sensitive import is_sensitive

geopandas, pd = pytest.importorskip("geopandas"), pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
AREAS = geopandas.read_file(LEICESTER, ignore_geometry=True)
TABLE = pd.read_csv(LEICESTER_VARIABLES)


def fit(table, areas=AREAS, **settings):
    return AreaClassifier(table, **{"n_clusters": 8, "method": KMeans()} | settings).fit(areas)


@pytest.fixture(scope="module")
def nested():
    return fit(TABLE.drop(columns="in_names"), population="population", subgroups=[3, 2])


def claims(name, variables):
    """Read a name as (word, variable's position), with each phrase's own word or the one before."""
    positions = {phrase_for(v).text.lower(): j for j, v in enumerate(variables)}
    words = "|".join(filter(None, SIDES))
    phrases = "|".join(map(re.escape, sorted(positions, key=len, reverse=True)))
    found, last = [], None
    for word, phrase in re.findall(f"({words})?({phrases})", name.lower()):
        found.append((last := word or last, positions[phrase]))
    return found


def test_the_rule_alone_finds_what_the_sample_marks(nested):
    barred = {v.name for v in nested.variables_ if not v.may_name}
    assert barred == set(TABLE.query("in_names == 'no'").name)


def test_names_are_short_distinct_allowed_and_true(nested):
    scheme, found = nested.scheme_, nested.assignment_
    groups, said = {str(group.code): group for group in scheme.groups()}, {"": set()}
    for level in scheme.levels:
        assert len({group.name for group in level.groups}) == len(level.groups)
        for k, group in enumerate(level.groups):
            said[str(group.code)] = said[group.parent]
            is_only_child = len(level.children(group.parent)) == 1
            if is_only_child or group.name.startswith(("Typical", "Otherwise")):
                continue
            reference = groups[group.parent].centre if group.parent else scheme.means
            own = claims(group.name, scheme.variables)
            assert own and len(group.name) <= 80 and not re.search(r"\(\d\)", group.name)
            for word, j in own:
                values = found.observed.real.values[found.labels[level.number] == k, j]
                assert scheme.variables[j].may_name
                assert np.mean(SIDES[word] * (values - reference[j]) > 0) > 0.5
                assert group.centre[j] > {"mostly ": 50, "many ": 20}.get(word, -1)
            traits = {(SIDES[word], j) for word, j in own}
            assert not traits & said[group.parent]
            said[str(group.code)] = said[group.parent] | traits


def two_kinds(shares):
    counts = np.repeat(shares, [30, 20]) * (1 + np.sin(np.arange(50)) / 50)
    return {"a": counts, "b": np.repeat([400.0, 200], [30, 20]), "all": np.full(50, 100)}


@pytest.mark.parametrize(
    ("share", "words"), [(7, "More"), (30, "Many"), (48, "Many"), (70, "Mostly")]
)
def test_only_a_majority_is_called_one(share, words):
    table = [Variable("a", "Commuting by public transport", "a", "all"), Variable("b", "Rent")]
    names = fit(table, two_kinds([1, share]), n_clusters=2).groups_["name"]
    assert f"{words} public transport commuters".lower() in names[2].lower()


@pytest.mark.parametrize(
    "variable",
    [
        Variable("a", "Cannot speak English well"),
        Variable("a", "Group 7", domain="Religion"),
        Variable("pct_disabled", numerator="a"),
        Variable("x", "Group 4", "born_abroad"),
    ],
)
def test_sensitive_topics_need_a_yes_and_stay_in_the_figures(variable):
    areas = two_kinds([5, 40]) | {"born_abroad": two_kinds([5, 40])["a"]}
    words = phrase_for(variable).text.lower()
    for choice in (None, True):
        table = [replace(variable, in_names=choice), Variable("b", "Rent")]
        groups = fit(table, areas, n_clusters=2).groups_
        assert (words in " ".join(groups["name"]).lower()) == bool(choice)
        assert groups[variable.name].round(-1).max() == 40


def test_a_new_label_that_is_sensitive_leaves_the_drafts():
    fitted = fit([Variable("a"), Variable("b", "Rent")], two_kinds([5, 40]), n_clusters=2)
    assert "High a" in fitted.groups_["name"][2]
    assert list(fitted.rename(labels={"a": "Muslim"}).groups_["name"]) == ["High rent", "Low rent"]


def test_topics_are_known_in_labels_and_field_names():
    sensitive = """PctBlack; pctwhite; HISP_PCT; acs19_native; Māori; Scheduled Caste; No religion;
        Year of arrival; Passports held; Polish; Non-citizens; Speaks Welsh; Gay or Lesbian;
        Day-to-day activities limited a lot; Has need for assistance; Ausländeranteil; Immigrés;
        Población indígena; Visible minority; Mother tongue; pct_mixed; Pct_Img; Illness ratio"""
    others = """White-collar jobs; Mixed use; Senior citizens; Terraced; Newborns; Sex and age;
        American Community Survey; English Indices of Deprivation; National Statistics;
        Graduates; Embrace"""
    assert all(map(is_sensitive, sensitive.split(";")))
    assert not any(map(is_sensitive, others.split(";")))


@pytest.mark.parametrize(
    ("label", "domain", "phrase"),
    [
        ("Full-time", "Hours worked", "full-time jobs"),
        ("Under-occupied", "", "under-occupied homes"),
        ("Divorced", "", "divorced people"),
        ("15-24 years", "", "people aged 15 to 24"),
        ("Aged 85 years and over", "", "people aged 85 and over"),
        ("2 cars or vans in household", "", "two-car households"),
        ("No qualifications", "", "people with no qualifications"),
        ("No central heating", "", "homes with no central heating"),
        ("Not in labor force", "", "people not in labor force"),
        ("Owns outright", "Tenure", "households owning outright"),
        ("Manufacturing", "Industry", "manufacturing jobs"),
        ("Bus", "Method of travel to work", "bus commuters"),
        ("IT workers", "Occupation", "IT workers"),
        ("Logements sociaux", "", "logements sociaux"),
    ],
)
def test_a_fragment_gains_its_noun(label, domain, phrase):
    found = phrase_for(Variable("v", label, "a", "b", domain=domain))
    assert found.text == phrase and found.is_counted


def test_a_field_name_of_plain_words_reads_as_words():
    names = "pct_age65plus", "pct_one_person_hh", "acs19_median_age", "pct_renter"
    phrases = ["people aged 65 and over", "one-person households", "median age", "renters"]
    assert [phrase_for(Variable(name)).text for name in names] == phrases


def test_an_amount_is_high_or_low_and_a_code_stays_as_it_is():
    variables = Variable("v", "Median age of persons"), Variable("v", "Sales"), Variable("PctBach")
    found = list(map(phrase_for, variables))
    assert [each.text for each in found] == ["median age", "sales", "PctBach"]
    assert not any(each.is_counted for each in found)


def test_a_name_does_not_say_one_thing_twice():
    owned = np.repeat([20, 55, 90], 30) + np.random.default_rng(0).integers(5, size=90)
    areas = pd.DataFrame({"owners": owned, "renters": 100 - owned, "homes": 100})
    table = [Variable(name, denominator="homes") for name in ("owners", "renters")]
    names = fit(table, areas, n_clusters=3).groups_.name
    assert {"Mostly owners", "Mostly renters"} < set(names)
