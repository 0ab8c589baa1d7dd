import pytest

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.hosted.families import hosted_framing, hosted_model, hosted_tokenizer

# Enough to choose the calibrated vocabulary, which every Python has.
MUCH_TEXT = 10**9


@pytest.fixture(scope="session")
def lay_out():
    """Lays a prompt out for a model, and returns its blocks and pieces."""
    counters = {}

    def run(name, prompt):
        model = hosted_model(name)
        if model.tokenizer not in counters:
            counters[model.tokenizer] = CountCache(hosted_tokenizer(model, MUCH_TEXT))
        builder = ThreadBuilder(lambda message, part: [(part.kind, part.text, part.name)])
        builder.converse(prompt.messages)
        return builder.blocks, hosted_framing(model).lay_out(builder.blocks, prompt.request, counters[model.tokenizer])

    return run


@pytest.fixture(scope="session")
def total(lay_out):
    return lambda name, prompt: sum(piece.tokens for piece in lay_out(name, prompt)[1])
