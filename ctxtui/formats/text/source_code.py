"""Tells source code from a conversation, since its comments, fields and strings can look like labels."""

import re
from itertools import islice

# A line that only a program would hold.
CODE = r"""(?x)
    \#!/ | \#[ ]?(?:include|define|pragma|ifn?def)\b | /[/*] | <\?php | [rfb]?(?:\"\"\"|''')
    | (?:import|package|use|using)[ ]+[\w.]+(?:[ ]as[ ]\w+|(?:,[ ]?[\w.]+)*)$ | from[ ]+[\w.]+[ ]+import[ ]
    | (?:import|require|require_relative)[ ].*["']$ | (?:module|class)[ ]+[A-Z][\w:]*(?:[ ]<[ ][\w:]+)?$
    | (?:async[ ])?(?:def|fn|func|function|class)[ ]+\w+(?:[(<]|:$) | @[\w.]+(?:\(.*)?$
    | (?:(?:export|const|let|var|val|local)[ ]+)*[\w.]+(?:\[[^\]]*\])?(?::[ ]?[\w.\[\], |]+?)?[ ]?[:+?]?=[ ]?[^=\s]
    | [\w.]+\((?:.*\))?$ | .*(?:[)\]\w][ ]?\{|[)\]}"'];)$ | [)\]}]+[;,]?$
"""
STRUCTURE = r"(?m)^(?:import|from \S+ import|package|(?:async )?(?:def|func|function)|class|require) "
LINES_SAMPLED = 200
LONGEST_LINE = 300


def is_source_code(text: str) -> bool:
    """Whether the text opens with code, after any comments, and goes on with more; or is mostly code."""
    is_code = _lines_of_code(text)
    return sum(is_code) > 1 and (is_code[0] or sum(is_code) > len(is_code) / 2)


def is_program(text: str) -> bool:
    """Whether it is source code with more to it than a value that was printed or assigned."""
    return re.search(STRUCTURE, text[:8192]) is not None and is_source_code(text)


def opens_with_code(text: str) -> bool:
    return any(_lines_of_code(text, 1))


def _lines_of_code(text: str, count: int = LINES_SAMPLED) -> list[bool]:
    """For each of the first lines that are no comment and in no fence, whether it is code."""
    found: list[bool] = []
    is_fenced = False
    for match in islice(re.finditer(r"\S.*", text), 4 * LINES_SAMPLED):
        line = match[0].rstrip()
        is_code = len(line) < LONGEST_LINE and not is_fenced and re.match(CODE, line) is not None
        if line.startswith("```"):
            is_fenced = not is_fenced
        if is_code or not line.startswith("#"):
            found.append(is_code)
        if len(found) == count:
            break
    return found
