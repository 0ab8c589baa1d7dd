"""What the providers' layouts share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.hosted.images import USUAL_PIXELS, image_tokens
from ctxtui.models.framing.hosted.rules import Rules, overridden
from ctxtui.models.framing.protocol import Piece
from ctxtui.models.request_fields import Tool, at, listed, mapping, sorted_out, string
from ctxtui.transcript import Block, Kind, Request

CHARACTERS_A_TOKEN = 4
SEALED_KEYS = ("encrypted_content", "signature", "thought_signature", "data")


class HostedLayout(ABC):
    """One prompt, being laid out."""

    rewritten: tuple[Kind, ...] = ("tool_definition", "tool_call")
    """The kinds of block that the model reads in other words than those sent."""

    def __init__(self, rules: Rules, blocks: Sequence[Block], request: Request, count: CountCache) -> None:
        self.rules = overridden(overridden(rules, rules.get(request.api, {})), rules.get(request.server, {}))
        self.request = request
        self.count = count
        self.pieces: list[Piece] = []
        self._uncounted: dict[int, Sequence[str]] = {}
        """The texts whose tokens a piece still lacks, by its index. They are counted together, on every core."""
        self.tools, self.schemas, self.spoken = sorted_out(blocks)

    @abstractmethod
    def write(self) -> None: ...

    def messages(self) -> Iterator[list[Block]]:
        return (list(run) for _, run in groupby(self.spoken, key=lambda block: id(block.message)))

    def parallel(self, kind: Kind) -> dict[int, list[Block]]:
        """For each call that was made together with others, all of them; or the same for results."""
        traffic = (block for block in self.spoken if block.kind in ("tool_call", "tool_result", "user"))
        runs = (list(run) for found, run in groupby(traffic, key=lambda block: block.kind) if found == kind)
        return {block.id: run for run in runs if len(run) > 1 for block in run}

    def text(self, block: Block, text: str, exact: bool = True) -> None:
        self.stretches(Piece(block.id, 0, text, "content", exact), [text])

    def stretches(self, piece: Piece, texts: Sequence[str]) -> None:
        """A piece that has the tokens of each of these texts, besides its own."""
        self._uncounted[len(self.pieces)] = texts
        self.pieces.append(piece)

    def counted(self) -> list[Piece]:
        pieces, count = self.pieces, self.count
        count.prepare(chain.from_iterable(self._uncounted.values()))
        for index, texts in self._uncounted.items():
            block, tokens, text, form, exact = pieces[index]
            pieces[index] = Piece(block, max(0, tokens + sum(map(count, texts))), text, form, exact)
        return pieces

    def frame(self, id: int, tokens: int, text: str, exact: bool = True) -> None:
        if tokens:
            self.pieces.append(Piece(id, tokens, text, "framing", exact))

    def spelt(self, id: int, text: str) -> None:
        self.frame(id, self.count(text), text)

    def unseen(self, id: int, tokens: int, description: str, exact: bool = True) -> None:
        self.pieces.append(Piece(id, tokens, description, "unseen", exact))

    def content(self, block: Block) -> None:
        """A block that is read as it stands."""
        if block.kind == "image":
            self._image(block)
        elif block.part.opaque:
            self._opaque(block)
        else:
            self.text(block, block.text)

    def builtin_tool(self, block: Block, tool: Tool) -> None:
        """The provider writes the definition of its own tools. The longest known start of the type gives its size."""
        sizes, kind = self.rules["builtin_tools"], tool.builtin.replace("_", "").lower()
        known = max((name for name in sizes if kind.startswith(name.replace("_", ""))), key=len, default="other")
        self.unseen(block.id, sizes[known], f"the provider's definition of {tool.name}", exact=False)

    def sealed_tokens(self, raw: Any) -> int:
        """The size of encrypted reasoning or search results, going by the length of its ciphertext."""
        results = listed(at(raw, "content"))
        sealed = self.rules["sealed"] | (self.rules.get("sealed_result", {}) if results else {})
        records = [raw, *results] if raw else []
        lengths = (len(string(at(record, key))) for record in records for key in SEALED_KEYS)
        return sum(max(0, round((length - sealed["envelope"]) / sealed["characters"])) for length in lengths)

    def image_detail(self, block: Block) -> str:
        return string(at(block.part.raw, "detail") or at(block.part.raw, "image_url", "detail"))

    def _image(self, block: Block) -> None:
        pixels = block.part.pixels
        tokens = image_tokens(pixels or USUAL_PIXELS, self.rules["image"], self.image_detail(block))
        size = f"{pixels[0]}×{pixels[1]} pixels" if pixels else "unknown size"
        self.unseen(block.id, tokens, f"an image of {size}", exact=pixels is not None)

    def _opaque(self, block: Block) -> None:
        if block.text:
            self.text(block, block.text, exact=False)
        if block.kind == "document" and not block.text:
            self._file(block)
        else:
            hidden = self.sealed_tokens(block.part.raw) - self.count(block.text)
            self.unseen(block.id, max(0, hidden), "content that only the provider can read", exact=False)

    def _file(self, block: Block) -> None:
        """A file of which nothing is known is taken for one page."""
        facts, rates = mapping(block.part.data), self.rules["file"]
        if "seconds" in facts:
            tokens, size = round(facts["seconds"] * rates["second"]), f"about {facts['seconds']:.0f} s of sound"
        elif "characters" in facts:
            tokens, size = facts["characters"] // CHARACTERS_A_TOKEN, "a text file"
        else:
            tokens = facts.get("pages", 1) * rates["page"]
            size = f"a {facts['pages']}-page PDF" if "pages" in facts else "a file of unknown size"
        self.unseen(block.id, tokens, size, exact=False)


class HostedFraming(NamedTuple):
    layout: type[HostedLayout]
    rules: Rules
    additive: bool = True

    def reads_as_it_stands(self, block: Block) -> bool:
        return block.kind not in self.layout.rewritten

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        layout = self.layout(self.rules, blocks, request, count)
        layout.write()
        return layout.counted()
