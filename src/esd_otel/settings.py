"""Every setting: an argument beats an `ESD_*` variable or `.env`, which beats `esd.toml`, which beats the default."""

from __future__ import annotations

import logging
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError
from pydantic_core import ErrorDetails, from_json
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from esd_otel.errors import InputError, field_problems
from esd_otel.model import Confidence

# Kubernetes gives every pod such variables for each Service, and a Service may be called `esd` or `esd-metrics`.
_SERVICE_LINK = re.compile(r"_service_(host|port)|_port_\d+_(tcp|udp|sctp)|_port=(tcp|udp|sctp)://")


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return from_json(value) if value.startswith("[") else [part.strip() for part in value.split(",") if part.strip()]


_Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
_Count = Annotated[int, Field(gt=0)]
_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Port = Annotated[int, Field(ge=0, le=65535)]


class Limits(BaseModel):
    """A run is a shortcut when it meets all four."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    max_seconds: _Seconds = Field(default=20, description="Faster than this")
    max_requests: _Count = Field(default=5, description="At most this many LLM requests")
    max_tokens: _Count = Field(default=15_000, description="Fewer tokens than this")
    min_confidence: Annotated[Confidence, BeforeValidator(_lower)] = Field(
        default="high", description="At least this confident"
    )


class Price(BaseModel):
    """US dollars per million tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


class Settings(BaseSettings):
    """How esd-otel behaves. The docs' settings reference lists every field."""

    model_config = SettingsConfigDict(
        env_prefix="ESD_",
        env_nested_delimiter="__",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        dotenv_filtering="only_existing",
        hide_input_in_errors=True,
        extra="forbid",
        frozen=True,
    )

    # Detection
    workflow: str | None = Field(default=None, description="Workflow of runs that name none")
    config: str | None = Field(default=None, description="Config of runs that name none")
    limits: Limits = Field(default=Limits(), description="The starting rule, used until a baseline forms")
    workflows: dict[str, Limits] = Field(default={}, description="Limits pinned by workflow; they beat its baseline")
    false_alarm_budget: float = Field(
        default=0.01, gt=0, le=0.2, description="Share of normal runs that a baseline may flag"
    )
    baseline: str | None = Field(default=None, description="A baseline file, or the URL of `esd serve`")
    baseline_refresh_seconds: _Seconds = Field(default=60, description="How often an app fetches that URL")
    unavailable_markers: _Names = Field(default=(), description="More phrases that mean a specialist had no data")
    validate_claims: bool = Field(default=True, description="Check answers against evidence")
    checks: _Names = Field(default=(), description="Checks of your own, each `module:function`")
    quote_text: bool = Field(default=True, description="Let findings in logs and span attributes quote users' text")
    prices: dict[str, Price] = Field(default={}, description="Prices by model, which beat the price library's")

    # Inside the app
    enabled: bool = Field(default=True, description="The off switch")
    capture_content: bool = Field(default=True, description="Put answers and specialists' text on our spans")
    metrics_port: _Port | None = Field(default=None, description="Serve Prometheus metrics on this port")
    metrics_host: str = Field(default="127.0.0.1", description="The address for that port")
    max_label_values: _Count = Field(default=100, description="Distinct values per metric label")
    max_open_runs: _Count = Field(default=2_000, description="Unfinished runs held at once")
    max_run_age_seconds: _Seconds = Field(default=3_600, description="How long an unfinished run is held")
    max_spans_per_run: _Count = Field(default=10_000, description="Spans kept per run, in the app and the server")
    max_text_chars: _Count = Field(default=200_000, description="Characters kept per text, in the app and the server")

    # Model-based checkers
    nli_model: str = Field(
        default="MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", description="A Hugging Face name or a local folder"
    )
    judge_model: str | None = Field(default=None, description="The judge's model")
    judge_base_url: str | None = Field(default=None, description="Its OpenAI-compatible endpoint")
    judge_api_key: SecretStr | None = Field(default=None, description="Its key")
    judge_timeout_seconds: _Seconds = Field(default=60, description="Time allowed for one reply")
    judge_concurrency: _Count = Field(default=4, description="Requests to the judge at once")
    judge_max_chars: _Count = Field(default=200_000, description="Largest source plus response sent to the judge")

    # The server
    host: str = Field(default="127.0.0.1", description="The address to bind")
    port: _Port = Field(default=4318, description="Port for OTLP/HTTP, pages, API and metrics")
    grpc_port: _Port | None = Field(default=None, description="Port for OTLP/gRPC")
    database: str = Field(default="sqlite:///esd.db", repr=False, description="A SQLAlchemy URL")
    ingest_token: SecretStr | None = Field(default=None, description="Token to send traces")
    review_token: SecretStr | None = Field(default=None, description="Token to read and review")
    allowed_hosts: _Names = Field(default=(), description="More names accepted in the Host header")
    trace_url: str | None = Field(default=None, description="Link to your trace backend, with `{trace_id}` in it")
    quiet_seconds: _Seconds = Field(default=3, description="Silence after a root before its run is assessed")
    incomplete_after_seconds: _Seconds = Field(default=600, description="Silence before a rootless run is closed")
    retention_days: _Seconds = Field(default=30, description="How long recommendations are kept")
    store_text: bool = Field(default=True, description="Store prompt and answer text")
    max_body_bytes: _Count = Field(default=32 * 2**20, description="Largest request, after decompression")
    max_pending_traces: _Count = Field(default=50_000, description="Backlog at which senders are told to wait")
    second_opinion: Annotated[Literal["nli", "judge", "off"] | None, BeforeValidator(_lower)] = Field(
        default=None, description="Checker for second opinions; by default the judge or `nli`, if its model is set"
    )
    second_opinion_sample: float = Field(default=0.02, ge=0, le=1, description="Share of low-risk runs that get one")
    second_opinions_per_day: int = Field(default=500, ge=0, description="Daily budget, in checks")
    judge_usd_per_day: _Dollars = Field(default=5, description="Daily budget, in dollars")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        variables = cast(EnvSettingsSource, env_settings)
        variables.env_vars = _without_service_links(variables.env_vars)
        return init_settings, variables, dotenv_settings, InitSettingsSource(settings_cls, _read_settings_file())


_TABLES: dict[str, type[BaseModel]] = {"limits": Limits, "workflows": Limits, "prices": Price}


class Ignored(NamedTuple):
    """An `ESD_*` variable that sets nothing."""

    seen: str
    fix: str | None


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
        problem = field_problems(error, lambda wrong: f" ({_origin(wrong, given)}{_key_meant(wrong)})")
    except (SettingsError, UnicodeError, OSError) as error:
        problem = f"{error}. Check the ESD_* variables, .env and esd.toml"
    raise InputError(f"Bad setting: {problem}.")


def warn_of_ignored_variables() -> None:
    # The `esd eval` that started this process has warned already.
    if "_ESD_REPLAYING" not in os.environ:
        for ignored in ignored_variables():
            _warn_once(" ".join(filter(None, ignored)))


def ignored_variables() -> Iterator[Ignored]:
    for place, variables in variable_names().items():
        for name in (variable.removeprefix("esd_") for variable in variables if variable.startswith("esd_")):
            if name == "settings_file":
                if place == ".env" and "ESD_SETTINGS_FILE" not in os.environ:
                    yield Ignored("ESD_SETTINGS_FILE is not read from .env.", "Set it in the environment.")
            elif not _is_setting(name):
                # A line of .env with `:` for `=` has its value in its name.
                shown = re.sub(r"(?s)[^\w-].*", "...", name).upper()
                meant = _variable_meant(name)
                seen = f"ESD_{shown} in {place} is not a setting, and is ignored."
                yield Ignored(seen, meant and f"Did you mean ESD_{meant.upper()}?")


def variable_names() -> dict[str, list[str]]:
    """In lower case, by where they are set; the place that wins comes first."""
    names = {"the environment": list(_without_service_links(EnvSettingsSource(Settings).env_vars)), ".env": []}
    # Loading the settings reports a file that cannot be read.
    with suppress(OSError, ValueError):
        names[".env"] = list(DotEnvSettingsSource(Settings).env_vars)
    return names


def _without_service_links(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    return {
        name: value
        for name, value in variables.items()
        if not _SERVICE_LINK.search(f"{name}={(value or '')[: len('sctp://')]}")
    }


@cache
def _warn_once(message: str) -> None:
    with suppress(Exception):
        logging.getLogger("esd_otel").warning("esd-otel: %s", message)


def _is_setting(name: str) -> bool:
    return name in Settings.model_fields or name.partition("__")[0] in _TABLES


def _variable_meant(name: str) -> str | None:
    known = [*Settings.model_fields, "settings_file", *(f"limits__{key}" for key in Limits.model_fields)]
    if keys := re.fullmatch(r"[a-z]+(__\w+)", name):
        known += [table + keys[1] for table in _TABLES]
    return _closest(re.split(r"[^\w-]", name)[0], known)


def _key_meant(problem: ErrorDetails) -> str:
    *table, key = map(str, problem["loc"])
    meant = None
    if problem["type"] == "extra_forbidden":
        meant = _closest(key, (_TABLES[table[0]] if table else Settings).model_fields)
    elif not table and isinstance(problem["input"], dict):
        meant = _closest(key, _TABLES)
    return f"; did you mean `{meant}`?" if meant else ""


def _closest(name: str, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(name.lower(), known, n=1, cutoff=0.7)), None)


def _origin(problem: ErrorDetails, arguments: Collection[str]) -> str:
    path = [str(part) for part in problem["loc"]]
    if path[0] in arguments:
        return "given as an argument"
    for place, variables in variable_names().items():
        for name in ("__".join(path[:depth]).lower() for depth in range(len(path), 0, -1)):
            if _is_setting(name) and f"esd_{name}" in variables:
                return f"ESD_{name.upper()} in {place}"
    in_file = path[0] in _read_settings_file()
    return f"in {_settings_file()}" if in_file else f"in an ESD_{path[0].upper()}__* variable"


def _settings_file() -> Path:
    return Path(os.environ.get("ESD_SETTINGS_FILE") or "esd.toml")


def _read_settings_file() -> dict[str, Any]:
    path = _settings_file()
    if not os.environ.get("ESD_SETTINGS_FILE") and not path.exists():
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
