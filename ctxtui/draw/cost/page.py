"""What the pages about a length are drawn from."""

from typing import NamedTuple

from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, clickable
from ctxtui.draw.text import plain
from ctxtui.ledger.call_window import CallWindow
from ctxtui.models.architecture import Architecture
from ctxtui.models.model import Model

CHOOSE = "choose_stand_in"


class PageInput(NamedTuple):
    call: CallWindow
    tokens: int
    rough: bool
    """`tokens` is the size of an estimated prompt."""
    stand_in: Model | None

    @property
    def model(self) -> Model:
        """The one whose layers are used."""
        return self.stand_in or self.call.profile.model

    @property
    def architecture(self) -> Architecture | None:
        return self.model.architecture

    @property
    def reach(self) -> int:
        """How far a chart over length goes."""
        return max(self.tokens, self.call.window or 0)


def stand_in_for(model: Model, chosen: Model | None) -> Model | None:
    """A model whose own layers are known needs none."""
    return chosen if chosen and chosen.architecture and not model.architecture else None


def whose_layers(subject: PageInput, palette: Palette) -> list[Line]:
    """The caption of a page whose figures come from a model's layers."""
    name, key = plain(subject.model.name), Span("b", palette.text, effect="bold")
    if subject.stand_in:
        notice = Span(f"stand-in: {name}", palette.documents, effect="bold")
        own = Span(f", not {plain(subject.call.profile.model.name)}", palette.documents)
        change = [Span(" · ", palette.muted), key, Span(" changes it", palette.muted)]
        lines = [[notice, own, *change], [notice, *change], [notice]]
    elif subject.architecture:
        return [[Span(f"from the layers of {name}", palette.muted)]]
    else:
        lines = [[Span("layers not published · ", palette.muted), key, Span(" picks a stand-in", palette.muted)]]
    return [clickable(line, CHOOSE) for line in lines]
