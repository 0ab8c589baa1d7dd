"""Makes a transcript's text safe to print. Every path to a terminal goes through here."""

import re

PICTURES = {chr(code): chr(0x2400 + code) for code in range(32)} | {"\x7f": "␡"}
# Controls, and the characters that reorder text or take no room. Joiners stay: emoji and some scripts need them.
UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb"
    "\ufffe\uffff\U000e0000-\U000e007f]"
)


def plain(text: str) -> str:
    """One line in which every character shows, and none commands the terminal."""
    return UNSAFE.sub(lambda match: PICTURES.get(match[0]) or f"‹U+{ord(match[0]):04X}›", text)
