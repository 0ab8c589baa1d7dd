import pytest

from ctxtui.analysis.cost import money
from ctxtui.models.catalogue.prices import Price, Rates


@pytest.fixture(autouse=True)
def own_prices(monkeypatch):
    """List prices change, and pictures must not."""
    prices = {"claude-sonnet-4-5": Price(Rates(3, 15, 0.3, 3.75)), "gpt-4o": Price(Rates(2.5, 10, 1.25))}
    monkeypatch.setattr(money, "_listed", prices.get)
