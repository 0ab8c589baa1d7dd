"""Decides whether earlier thinking is in a prompt: by the usage where that can tell, else by the request.

Where neither tells, the last answer that the usage gave stands, and at first the model's own rule.
"""

from typing import NamedTuple

from ctxtui.models.model import Model
from ctxtui.transcript import Request

# An agent logs these models' thoughts, but in the logs seen did not send them back even within a turn.
NOT_SENT_BACK = ("gemini-1", "gemini-2")
CLEAR_MARGIN = 3


class ThinkingEvidence(NamedTuple):
    """What a reported prompt says about some thinking."""

    gap: int
    """The reported prompt less the expected one, which includes the thinking."""
    size: int
    tolerance: float
    """By how much the expected prompt may be wrong."""

    @property
    def can_tell(self) -> bool:
        return self.size > self.tolerance

    @property
    def favours_keeping(self) -> bool:
        return abs(self.gap) < abs(self.gap + self.size)

    @property
    def is_clear(self) -> bool:
        """Whether the prompt is just what it would be with the thinking or without it, and the two are far apart."""
        is_close = min(abs(self.gap), abs(self.gap + self.size)) <= self.tolerance
        return is_close and self.size > CLEAR_MARGIN * self.tolerance


class ThinkingRule(NamedTuple):
    """Whether a reply's thinking is in the prompts that follow."""

    across_turns: bool
    is_sent_back: bool
    """Whether agents send a reply's thinking back to this model."""
    within_turn: bool | None = None
    """None until the usage has shown it."""

    def keeps_latest(self, request: Request) -> bool:
        """Whether the last reply's thinking counts. A recorded request shows for itself that it was sent back."""
        return (self.is_sent_back or bool(request.body)) if self.within_turn is None else self.within_turn

    def at_new_turn(self, request: Request, evidence: ThinkingEvidence | None) -> "ThinkingRule":
        if evidence and evidence.can_tell:
            return self._replace(across_turns=evidence.favours_keeping)
        asked = _asks_to_keep(request)
        return self if asked is None else self._replace(across_turns=asked)

    def after_reply(self, evidence: ThinkingEvidence | None) -> "ThinkingRule":
        # Most providers need a turn's own thinking back, so a gap with some other cause must not pass for its loss.
        if evidence and evidence.is_clear:
            return self._replace(within_turn=evidence.favours_keeping)
        return self


def first_rule(model: Model) -> ThinkingRule:
    return ThinkingRule(across_turns=model.keeps_thinking, is_sent_back=not model.name.startswith(NOT_SENT_BACK))


def _asks_to_keep(request: Request) -> bool | None:
    """What OpenAI's `reasoning.context` or Anthropic's or Z.ai's `clear_thinking` says of earlier turns."""
    if request.keeps_thinking:
        return True
    thinking = request.body.get("thinking")
    if isinstance(thinking, dict) and thinking.get("clear_thinking") is False:
        return True
    reasoning, management = request.body.get("reasoning"), request.body.get("context_management")
    if isinstance(reasoning, dict) and reasoning.get("context") in ("all_turns", "current_turn"):
        return bool(reasoning["context"] == "all_turns")
    edits = management.get("edits") if isinstance(management, dict) else None
    for edit in edits if isinstance(edits, list) else ():
        is_for_thinking = isinstance(edit, dict) and str(edit.get("type")).startswith("clear_thinking")
        if is_for_thinking and edit.get("keep") in ("all", {"type": "all"}):
            return True
    return None
