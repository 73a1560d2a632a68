"""Every setting: an argument beats an `ESD_*` variable or `.env`, which beats `esd.toml`, which beats the default."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError
from pydantic_settings import SettingsError

from esd_otel.errors import InputError, field_problems
from esd_otel.settings.fields import Limits, Price, Settings
from esd_otel.settings.mistakes import remark_on, warn_of_ignored_variables

__all__ = ["Limits", "Price", "Settings", "checked_settings", "load_settings"]


def load_settings(**arguments: Any) -> Settings:
    """`checked_settings`, after a warning for each variable that sets nothing."""
    warn_of_ignored_variables()
    return checked_settings(**arguments)


def checked_settings(**arguments: Any) -> Settings:
    """Settings with the arguments that are not None applied, or an `InputError` that names the wrong field."""
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        problem = field_problems(error, lambda wrong: remark_on(wrong, given))
    except (SettingsError, UnicodeError, OSError) as error:
        problem = f"{error}. Check the ESD_* variables, .env and esd.toml"
    raise InputError(f"Bad setting: {problem}.")
