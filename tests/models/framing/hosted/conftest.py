from functools import cache

import pytest

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.models.framing.hosted.rules import hosted_model
from ctxtui.models.token_counter import token_counter_for


@pytest.fixture(scope="session")
def lay_out():
    """Lays a prompt out for a model, and returns its blocks and pieces."""

    @cache
    def counter(name, server):
        return token_counter_for(hosted_model(name)._replace(server=server))

    def run(name, prompt):
        builder = ThreadBuilder(lambda message, part: [(part.kind, part.text, part.name)])
        builder.converse(prompt.messages)
        return builder.blocks, counter(name, prompt.request.server).lay_out(builder.blocks, prompt.request)

    return run


@pytest.fixture(scope="session")
def total(lay_out):
    return lambda name, prompt: sum(piece.tokens for piece in lay_out(name, prompt)[1])


@pytest.fixture(scope="session")
def counts(lay_out):
    """The size of each prompt: a number, or a text such as "~12" if some piece of it is marked as an estimate."""

    def count(name, prompt):
        _, pieces = lay_out(name, prompt)
        tokens = sum(piece.tokens for piece in pieces)
        return tokens if all(piece.exact for piece in pieces) else f"~{tokens}"

    return lambda name, *prompts: [count(name, prompt) for prompt in prompts]
