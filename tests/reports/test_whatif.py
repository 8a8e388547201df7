import pytest


@pytest.fixture
def whatif(legato):
    return lambda *words: legato("whatif", "--json", *words).json()


def test_halving_the_first_wait_is_the_difference_of_two_scores(whatif):
    long, short = whatif("--first-token-s", 8), whatif("--first-token-s", 4)
    gain = next(change["gain"] for change in long["changes"] if change["change"] == "Halve the first wait")
    assert gain == pytest.approx(short["scores"]["overall"] - long["scores"]["overall"])
    assert gain > 0


@pytest.mark.parametrize(
    ("option", "limit", "worse"),
    [("--tokens-per-s", "min_tokens_per_s", 0.98), ("--first-token-s", "max_first_token_s", 1.02)],
)
def test_a_limit_is_where_the_target_is_just_reached(whatif, option, limit, worse):
    level = whatif("--target", 3.5)[limit]
    assert whatif(option, level)["scores"]["overall"] >= 3.5 > whatif(option, level * worse)["scores"]["overall"]


def test_no_speed_saves_a_wrong_answer(legato):
    assert "No speed alone brings MOS to 4." in legato("whatif", "--accuracy", 0).out


def test_every_factor_moves_the_score_the_right_way(whatif):
    sweeps = {sweep["factor"]: [scores["overall"] for scores in sweep["scores"]] for sweep in whatif()["sweeps"]}
    for factor, falls in {"accuracy": 0, "density": 0, "tokens_per_s": 0, "first_token_s": 1, "pause_s": 1}.items():
        assert sweeps[factor] == sorted(sweeps[factor], reverse=bool(falls))
        assert sweeps[factor][0] != sweeps[factor][-1]
    assert sweeps["pause_position"][0] > sweeps["pause_position"][3]


def test_the_profile_matters(whatif):
    hasty = whatif("--pause-s", 5, "--mbti", "enfp", "--patience", "low")
    calm = whatif("--pause-s", 5, "--mbti", "ISTJ", "--patience", "high")
    assert hasty["scores"]["overall"] < calm["scores"]["overall"]


@pytest.mark.parametrize(
    ("option", "value"), [("--pause-position", 2), ("--target", 6), ("--tokens-per-s", "nan"), ("--mbti", "Q")]
)
def test_bad_values_are_named(legato, option, value):
    assert option[2:].replace("-", "_") in legato("whatif", option, value).refusal()
