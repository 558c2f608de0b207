import pytest

from tests.support.oversized_toml import OVERSIZED
from voxbooth.core.errors import VoxboothError
from voxbooth_trainer.recipes.loading import BUNDLED, load_recipe


def test_only_booth_is_for_screening():
    assert [name for name in BUNDLED if load_recipe(name).screening] == ["booth"]


@pytest.mark.parametrize("name", sorted(set(BUNDLED) - {"booth"}))
def test_published_recipes_add_no_noise(name):
    recipe = load_recipe(name)
    assert (recipe.name, recipe.rows.degraded_copies) == (name, 0)


def test_a_file_varies_only_what_it_names(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('based_on = "Godino"\r\n[Classifier]\r\nC = 5\r\n', "utf-8-sig")
    recipe, base = load_recipe(path), load_recipe("godino")
    assert (recipe.name, recipe.classifier.c) == ("mine", (5,))
    assert (recipe.classifier.gamma, recipe.decision) == (base.classifier.gamma, base.decision)


def test_booth_can_be_varied_for_research(tmp_path):
    (tmp_path / "mine.toml").write_text('based_on = "booth"\npurpose = "Research"')
    assert load_recipe(tmp_path / "mine.toml").takes is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "missing required field `front_end`"),
        ("front_end = markaki", "line 1"),
        ('front_end = "wavelets"', "one of booth, markaki"),
        ('based_on = "boot"', "not a bundled recipe"),
        ('based_on = "booth"\n[classifier]\ngama = 1', "unknown field `gama`"),
        ('based_on = "booth"\n[classifier]\nc = -1', r"classifier\.c"),
        ('based_on = "booth"\n[classifier]\nc = nan', r"classifier\.c"),
        ('based_on = "booth"\n[selection]\ncounts = []', r"selection\.counts"),
        ('based_on = "booth"\n[classifier]\nc = 1\nC = 2', "`c` is set twice"),
        ('based_on = "markaki"\n[takes]', "takes.. needs `purpose"),
        ('based_on = "markaki"\npurpose = "screening"', "depends on the recording's level"),
    ],
)
def test_a_wrong_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(VoxboothError, match=f"mine.toml.*{message}"):
        load_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("form", OVERSIZED)
def test_a_file_past_a_limit_is_refused(tmp_path, form):
    text, cause = OVERSIZED[form]
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(VoxboothError, match=cause):
        load_recipe(tmp_path / "mine.toml")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(VoxboothError, match=r"no recipe 'marakki'.*godino"):
        load_recipe("marakki")
