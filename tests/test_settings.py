import pytest

from esd_otel import Settings
from esd_otel.errors import InputError
from esd_otel.settings import load_settings


def test_argument_beats_variable_beats_dotenv_beats_file(tmp_path, monkeypatch):
    (tmp_path / "esd.toml").write_text('workflow = "file"\nconfig = "file"\njudge_model = "file"\nhost = "file"\n')
    (tmp_path / ".env").write_text(
        "ESD_WORKFLOW=dotenv\nESD_CONFIG=dotenv\nESD_JUDGE_MODEL=dotenv\nOTHER=1\nESD_OTHER=1"
    )
    monkeypatch.setenv("ESD_WORKFLOW", "variable")
    monkeypatch.setenv("ESD_CONFIG", "variable")
    settings = Settings(workflow="argument")
    found = settings.workflow, settings.config, settings.judge_model, settings.host
    assert found == ("argument", "variable", "dotenv", "file")


def test_nested_settings_and_lists_come_from_variables(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("\ufeffESD_LIMITS__MAX_SECONDS=8\r\n")
    monkeypatch.setenv("ESD_WORKFLOWS", '{"Triage": {"max_requests": 7}}')
    monkeypatch.setenv("ESD_UNAVAILABLE_MARKERS", "feed down, no quote")
    settings = Settings()
    assert (settings.limits.max_seconds, settings.workflows["Triage"].max_requests) == (8, 7)
    assert settings.unavailable_markers == ("feed down", "no quote")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("false_alarm_budjet = 0.01", "false_alarm_budjet: unknown key"),
        ("[workflows.triage]\nmax_seconds = -1", "workflows.triage.max_seconds"),
        ("\nlimits = ", "line 2"),
    ],
)
def test_mistake_in_the_settings_file_is_named(tmp_path, text, named):
    (tmp_path / "esd.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=named):
        load_settings()


def test_secrets_show_in_no_repr_or_error(monkeypatch):
    monkeypatch.setenv("ESD_JUDGE_API_KEY", "sk-secret")
    assert "secret" not in repr(Settings(database="postgresql://esd:secret@db/esd")).replace("SecretStr", "")
    with pytest.raises(InputError) as error:
        load_settings(port="sk-secret")
    assert "secret" not in str(error.value)
