"""What a model costs and how much it can read, from the table that genai-prices ships."""

from functools import cache
from typing import TYPE_CHECKING

from harness.runs.events import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_PRICE_LISTS = {"gemini": "google", "kimi": "moonshotai"}


@cache
def _listing(provider: str, model: str) -> "PriceCalculation | None":
    import genai_prices

    try:
        usage = genai_prices.Usage(input_tokens=1)
        return genai_prices.calc_price(usage, model, provider_id=_PRICE_LISTS.get(provider, provider))
    except LookupError:
        return None


def has_price(provider: str, model: str) -> bool:
    return _listing(provider, model) is not None


def context_window(provider: str, model: str) -> int | None:
    listing = _listing(provider, model)
    return listing.model.context_window if listing else None


def priced(usage: Usage, provider: str, model: str) -> Usage:
    import genai_prices

    cost = None
    if listing := _listing(provider, model):
        tokens = genai_prices.Usage(
            # Some servers count cached tokens beside the input and not within it.
            input_tokens=max(usage.input_tokens, usage.cached_input_tokens + usage.cache_write_tokens),
            cache_read_tokens=usage.cached_input_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        cost = float(listing.model.calc_price(tokens, listing.provider).total_price)
    return usage.model_copy(update={"cost_usd": cost})
