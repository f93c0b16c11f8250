import pytest

from forgetcheck.gate.settings import Settings, load_settings
from forgetcheck.spec.errors import BadInput


def load(folder, table):
    (folder / "pyproject.toml").write_bytes(table.encode())
    return load_settings(folder)


def test_paths_count_from_the_nearest_pyproject(tmp_path, monkeypatch):
    load(tmp_path, '\ufeff[tool.forgetcheck]\r\nbaseline = "known.yaml"\r\nbudget = 5\r\n')
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    assert load_settings(tmp_path / "inner") == Settings(baseline="../known.yaml", budget=5)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('levle = "hint"', "unknown field `levle`"),
        ('level = "gold"', "level must be one of hint"),
        ("budget = -1", r"\$.budget"),
        ("budget = nan", r"\$.budget"),
        ('seed = "1"', r"\$.seed"),
        ("budget = 1\nexamples = 2", "not both"),
        ("level = ", "line 2"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, table, cause):
    with pytest.raises(BadInput, match=rf"pyproject\.toml.*{cause}"):
        load(tmp_path, f"[tool.forgetcheck]\n{table}\n")


def test_either_bound_on_the_search_replaces_the_other():
    assert Settings(budget=5).override({"examples": 0, "seed": None}, "flags") == Settings(examples=0)


def test_leave_to_wipe_one_target_does_not_reach_another():
    settings = Settings(target="scratch", disposable=True, options={"url": "x"}, baseline="b", seed=1)
    assert settings.for_target(None) == settings.for_target("scratch") == settings
    assert settings.for_target("production") == Settings(target="production", seed=1)
    assert Settings(disposable=True, baseline="b").for_target("any") == Settings(target="any", baseline="b")


def test_the_command_reads_the_settings_and_its_flags_win(command, tmp_path):
    assert "name a TARGET" in command("certify").stderr
    table = 'target = "gate.stores:Store"\noptions = {leaks = "cache"}\nbudget = 0\njunit = "j.xml"\n'
    load(tmp_path, f"[tool.forgetcheck]\n{table}")
    assert command("certify").returncode == 1
    assert 'failures="2"' in (tmp_path / "j.xml").read_text()
    assert command("certify", "--level=hint").returncode == 0
