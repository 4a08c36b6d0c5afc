"""Which model to call, where, and with which key."""

import os
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from harness.errors import InputError
from harness.files import explain
from harness.options import Options, Url

Wire = Literal["anthropic", "responses", "chat", "gemini"]


@dataclass(frozen=True)
class Vendor:
    key_variables: tuple[str, ...]
    url_variable: str
    url: str
    default_model: str


VENDORS = {
    "anthropic": Vendor(
        ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "claude-opus-5-5"
    ),
    "openai": Vendor(("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1", "gpt-6.2-sol"),
    "gemini": Vendor(
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "gemini-3.8-flash",
    ),
    "kimi": Vendor(
        ("KIMI_API_KEY", "MOONSHOT_API_KEY"), "KIMI_BASE_URL", "https://api.moonshot.ai/anthropic", "kimi-k3"
    ),
}
# What a local server gets, since the SDK insists on a key.
_NO_KEY = "no-key"


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str
    wire: Wire
    key: str = field(repr=False)
    context_window: int | None = None

    @property
    def key_variable(self) -> str:
        return VENDORS[self.provider].key_variables[0]


def agent_endpoint(options: Options) -> Endpoint:
    key = _NO_KEY if options.subscription else _given_key(options)
    endpoint = _endpoint(options, options.vendor, options.model, options.base_url, key)
    if endpoint is None:
        raise InputError(
            f"There is no key for {options.vendor}. Set {VENDORS[options.vendor].key_variables[0]} or "
            "pass --api-key. To try AutoMat with no key, run `automat demo`."
        )
    return replace(endpoint, context_window=options.context_window)


def judge_endpoint(options: Options) -> Endpoint | None:
    """Anthropic where it has a key, else the run's own provider. None where no judge can be had."""
    if options.no_judge:
        return None
    provider = options.judge_provider or ("anthropic" if environment_key("anthropic") else options.vendor)
    url, model, key = options.judge_base_url, options.judge_model, None
    if provider == options.vendor:
        # The run's key was given for the run's URL, so the two go together.
        url, key = url or options.base_url, _given_key(options)
        has_one_model = provider != "anthropic" or is_foreign(provider, _url(provider, url))
        model = model or (options.model if has_one_model else None)
    endpoint = _endpoint(options, provider, model, url, key)
    if endpoint is None and names_a_judge(options):
        raise InputError(
            f"There is no key for the judge on {provider}. Set {VENDORS[provider].key_variables[0]}, "
            "or pass --no-judge."
        )
    return endpoint


def names_a_judge(options: Options) -> bool:
    return bool(options.judge_provider or options.judge_model or options.judge_base_url)


def environment_key(provider: str) -> str | None:
    keys = (os.environ.get(name, "").strip() for name in VENDORS[provider].key_variables)
    return next(filter(None, keys), None)


def known_secrets(options: Options) -> tuple[str, ...]:
    """Every key within this process's reach, used or not. None may reach the disk or a command."""
    endings = ("_API_KEY", "_AUTH_TOKEN", "_SERVICE_TOKEN", "HF_TOKEN")
    keys = [value.strip() for name, value in os.environ.items() if name.endswith(endings)]
    # A shorter "key" is a placeholder for a local server, and removing it would garble ordinary words.
    return tuple({key for key in (*keys, _given_key(options) or "") if len(key) >= 12})


def _given_key(options: Options) -> str | None:
    return options.api_key.get_secret_value().strip() if options.api_key else None


def is_foreign(provider: str, url: str) -> bool:
    host, own = urlsplit(url).hostname or "", urlsplit(VENDORS[provider].url).hostname
    return host != own and not host.endswith(f".{own}")


def _url(provider: str, given: str | None) -> str:
    vendor = VENDORS[provider]
    try:
        return given or TypeAdapter(Url).validate_python(os.environ.get(vendor.url_variable) or vendor.url)
    except ValidationError as error:
        raise InputError(f"{vendor.url_variable}: {explain(error)}.") from None


def _endpoint(
    options: Options, provider: str, model: str | None, url: str | None, key: str | None
) -> Endpoint | None:
    url = _url(provider, url)
    is_local = provider == "openai" and is_foreign(provider, url)
    key = key or environment_key(provider) or (_NO_KEY if is_local else None)
    if key is None:
        return None
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The key for {provider} holds a character that no key has. Copy it again.")
    wires: dict[str, Wire] = {
        "anthropic": "anthropic",
        "kimi": "anthropic",
        "gemini": "gemini",
        "openai": options.openai_api or ("chat" if is_local else "responses"),
    }
    return Endpoint(provider, model or VENDORS[provider].default_model, url, wires[provider], key)
