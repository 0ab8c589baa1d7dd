"""Finds a phrase in the session's conversation, and selects its matches in turn."""

from weakref import WeakKeyDictionary

from ctxtui.analysis.find import Match, positions
from ctxtui.analysis.inspector import Inspector
from ctxtui.draw import captions
from ctxtui.tui.session import Session, StatusMessage
from ctxtui.tui.state import Search

_last_found: WeakKeyDictionary[Inspector, tuple[str, list[Match]]] = WeakKeyDictionary()
"""A phrase and its matches, so that going to the next does not search all the text again."""


def start_search(session: Session, phrase: str) -> None:
    session.state.search, session.state.selected = Search(phrase.strip()), None
    next_match(session, 1)


def next_match(session: Session, direction: int) -> None:
    """Select the match after or before the selected block, and say when it entered and left."""
    profile, phrase = session.profile, session.state.search.phrase
    matches = _matches(session.inspector, phrase) if phrase else []
    if not matches:
        session.status = StatusMessage("That phrase is in no block." if phrase else "/ finds a phrase.")
        return
    ids = [match.block for match in matches]
    current = profile.recorded_id(session.block.id) if session.block else -1
    index = (ids.index(current) + direction) % len(ids) if current in ids else 0
    match = matches[index]
    session.show_block(match.holder.id if match.holder.held_by(session.call.number) else match.block)
    session.state.search = Search(
        phrase, session.state.selected, tuple((stay.first, stay.last) for stay in match.stays)
    )
    place = positions(profile, [match], session.call.number)[0]
    story = f"{index + 1} of {len(ids)}: block {profile.sized.number(match.block)} {captions.phrase_story(match)}"
    session.status = StatusMessage(story, f"{captions.whereabouts(place)}: {match.excerpt}" if place else match.excerpt)


def _matches(inspector: Inspector, phrase: str) -> list[Match]:
    if inspector not in _last_found or _last_found[inspector][0] != phrase:
        _last_found[inspector] = phrase, inspector.find(phrase)
    return _last_found[inspector][1]
