"""What an operator can set. Flags beat variables, which beat `automat.toml`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError

from harness.durations import parse_duration
from harness.errors import InputError
from harness.files import Frozen, explain, read_text


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it is not a URL. Write it like http://127.0.0.1:8000/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError("a URL is recorded with the run, so it may hold no login or query. Use --api-key")
    return url.rstrip("/")


AnyCase = BeforeValidator(_lower)
Provider = Annotated[Literal["anthropic", "openai", "gemini"], AnyCase]
Isolation = Annotated[Literal["auto", "bwrap", "landlock", "none"], AnyCase]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Url = Annotated[str, AfterValidator(_plain_url)]


class Options(Frozen):
    """One field for each flag, under the flag's name. A run records them, all but the key."""

    agent: str = "automat"
    agent_mode: Annotated[Literal["orchestrated", "hybrid"], AnyCase] = "orchestrated"
    max_recovery_rounds: int = Field(0, ge=0)
    stop_after: Annotated[Literal["plan", "setup", "execute"] | None, AnyCase] = None

    provider: Provider = "anthropic"
    model: str | None = None
    api_key: SecretStr | None = Field(None, exclude=True)
    base_url: Url | None = None
    openai_api: Annotated[Literal["responses", "chat"] | None, AnyCase] = None
    kimi: bool = False
    subscription: bool = False
    context_window: int | None = Field(None, ge=1000)

    judge_provider: Provider | None = None
    judge_model: str | None = None
    judge_base_url: Url | None = None
    no_judge: bool = False
    judges: int = Field(1, ge=1, le=15)
    verify: Annotated[Literal["replay", "probe"] | None, AnyCase] = None

    max_cost: float | None = Field(None, gt=0, allow_inf_nan=False)
    max_tokens: int | None = Field(None, gt=0)
    max_time: Seconds = 72 * 3600
    max_turns: int = Field(2000, gt=0)
    max_outage: Seconds = 3600
    grace: Seconds = 25

    isolation: Isolation = "auto"
    no_network: bool = False
    artifacts_root: Path = Path("artifacts")
    archive: bool = False

    @property
    def agent_name(self) -> str:
        return self.agent.partition(":")[0].lower()

    @property
    def vendor(self) -> str:
        """Whose key and URL the run uses."""
        return "kimi" if self.kimi else self.provider

    @property
    def environment(self) -> str | None:
        return self.agent.partition(":")[2] or None

    def updated(self, flags: Mapping[str, object]) -> "Options":
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        return Options.model_validate({**kept, **_checked(flags, "flag")})


def resolve_options(flags: Mapping[str, object]) -> Options:
    """Merges the three sources. A flag whose value is None was not given."""
    variables = {
        name: value for name in Options.model_fields if (value := os.environ.get(f"AUTOMAT_{name.upper()}"))
    }
    return Options.model_validate({**_from_file(), **_checked(variables, "variable")}).updated(flags)


def config_path() -> Path:
    return Path(os.environ.get("AUTOMAT_CONFIG") or "automat.toml")


def _from_file() -> dict[str, object]:
    path = config_path()
    if not path.exists() and not os.environ.get("AUTOMAT_CONFIG"):
        return {}
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f'{path}: {error}. Write one setting a line, like model = "NAME".') from None
    settings = {name.lower().replace("-", "_"): value for name, value in table.items()}
    if "api_key" in settings:
        raise InputError(f"{path}: a key does not belong in this file. Set the provider's variable instead.")
    return _checked(settings, str(path))


def _checked(values: Mapping[str, Any], source: str) -> dict[str, object]:
    """Validates one value at a time, so that an error can name the place where it was set."""
    given = {name: value for name, value in values.items() if value is not None}
    for name, value in given.items():
        spellings = {"flag": f"--{name.replace('_', '-')}", "variable": f"AUTOMAT_{name.upper()}"}
        place = spellings.get(source, f"{source}: {name}")
        if name not in Options.model_fields:
            raise InputError(f"{place}: there is no such setting. `automat --help` lists them.")
        try:
            Options.model_validate({name: value})
        except ValidationError as error:
            raise InputError(f"{place}: {explain(error).removeprefix(f'{name}: ')}.") from None
    return given
