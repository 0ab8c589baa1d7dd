import pytest

from ctxtui.models.catalogue.prices import Period, Price, PriceHistory, Rates
from ctxtui.profiling import billing


@pytest.fixture(autouse=True)
def own_prices(monkeypatch):
    """List prices change, and pictures must not."""
    prices = {"claude-sonnet-4-5": Price(Rates(3, 15, 0.3, 3.75)), "gpt-4o": Price(Rates(2.5, 10, 1.25))}
    histories = {name: PriceHistory([Period(price)]) for name, price in prices.items()}
    monkeypatch.setattr(billing, "prices_of", lambda name, server: histories.get(name))
