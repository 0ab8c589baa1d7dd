"""Finds where a program gives a variable its own value if the environment has none.

Setting such a variable would take the program's calls, and its key, away from the address that it chose. The code is
searched as text, in any language, so a fallback that is not plainly harmless counts as another address.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

DOTENV_FILES = (".env", ".env.local", ".env.development", ".env.production", ".env.test", ".gemini/.env")
CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".rb", ".sh")
LIBRARY_FOLDERS = ("node_modules", "site-packages", "__pycache__")
LIBRARY_MARKS = {"pyvenv.cfg", "conda-meta"}
# The program waits for the search.
MOST_FOLDERS, MOST_IN_FOLDER, MOST_FILES, MOST_BYTES, MOST_BYTES_OF_FILE = 500, 500, 1_000, 4_000_000, 100_000
# One that is longer, as in a minified file, is in doubt.
LONGEST_STATEMENT = 2_000

COMMENT = r'"""[\s\S]*?"""|(?<!\S)(?:#|//|/\*+)\s.*'
# Tests name the variable too, and these give it no fallback.
TEST_CODE = r"setenv\(|stubEnv\(|^\s*(?:assert|expect)\b"
# A text, or a name with what it looks up. A keyword argument's name is neither.
VALUE = r"""\s*(?:Field\(\s*)?(?P<value>f?["'`][^"'`\n]*|[\w.$/:-]++(?![ \t]*=)(?:[(\[]\s*["']\w+)?)"""
BEFORE_FALLBACK = r"\bor\b|\|\|=?|\?\?=?"
BROKEN_EXPRESSION = rf"\n[ \t]*({BEFORE_FALLBACK}|else |[?:] )|({BEFORE_FALLBACK})\s*\n"
NO_VALUE = ("", "None", "null", "undefined", "nil", "...", "Field")


class Project:
    """The files around a command. An agent's working folder is not its code, so only its .env files are read."""

    def __init__(self, command: Sequence[str], variables: Sequence[str], *, has_code: bool) -> None:
        self._scripts = [Path(word).absolute() for word in command if has_code and word.endswith(CODE_SUFFIXES)]
        self._folders = [*(script.parent for script in self._scripts), Path.cwd()]
        self._variables, self._has_code = variables, has_code

    def find_fallback(self, names: Sequence[str], addresses: Collection[str]) -> tuple[str, Path] | None:
        """One of the variables, and a file that may give it a value other than the provider's own `addresses`."""
        for file, text in self._texts.items():
            for name in names:
                values = _dotenv_values(name, text) if file.name.startswith(".env") else _fallbacks(name, text)
                if not all(_is_harmless(value, names, addresses) for value in values):
                    return name, file
        return None

    @cached_property
    def _texts(self) -> dict[Path, str]:
        """Only of the files that may name a variable."""
        above = dict.fromkeys(folder for start in self._folders for folder in (start, *start.parents))
        files = [*(str(folder / name) for folder in above for name in DOTENV_FILES), *map(str, self._scripts)]
        if self._has_code:
            files += islice(_code_files(self._folders), MOST_FILES)
        # A pattern that starts with one fixed character is several times as fast.
        endings = (f"{word.partition('_')[2]}(?<={word})" for word in ("env_prefix", *self._variables))
        words = re.compile(f"_(?:{'|'.join(endings)})".lower().encode())
        texts, room = {}, MOST_BYTES
        for file in filter(os.path.isfile, dict.fromkeys(files)):
            with suppress(OSError), open(file, "rb") as opened:  # noqa: PTH123
                data = opened.read(min(room, MOST_BYTES_OF_FILE))
                room -= len(data)
                if words.search(data.lower()):
                    texts[Path(file)] = data.decode("utf-8-sig", "replace")
        return texts


def _code_files(starts: Sequence[Path]) -> Iterator[str]:
    """The nearest first."""
    folders = list(dict.fromkeys(map(str, starts)))
    for folder in islice(folders, MOST_FOLDERS):
        with suppress(OSError), os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in islice(listing, MOST_IN_FOLDER)}
            for name, entry in sorted(entries.items()) if LIBRARY_MARKS.isdisjoint(entries) else ():
                if name.endswith(CODE_SUFFIXES):
                    yield entry.path
                elif entry.is_dir() and not name.startswith(".") and name not in LIBRARY_FOLDERS:
                    folders.append(entry.path)


def _dotenv_values(name: str, text: str) -> list[str]:
    return re.findall(rf"(?m)^[ \t]*(?:export +)?{name}[ \t]*=[ \t]*[\"']?([^\s\"'#]*)", text)


def _fallbacks(name: str, text: str) -> Iterator[str]:
    """Each value that the code may use in the variable's place, with a constant replaced by its text."""
    # pydantic-settings matches a field to a variable in any case, and after a prefix.
    prefixes = ["", *re.findall(r"env_prefix\W+(\w+)", text)]
    spellings = {name.removeprefix(prefix.upper()) for prefix in prefixes}
    upper, word = text.upper(), f"(?i:{'|'.join(spellings)})"
    if not any(spelling in upper for spelling in spellings):
        return
    code = re.sub(BROKEN_EXPRESSION, r" \1\2 ", re.sub(COMMENT, "", text))
    mention = rf"""["']{word}["']|(?:\.|\$\{{){word}\b|(?:^|[{{,])\s*{word}\s*[:=]"""
    leads = [
        rf"""{word}["']\s*,(?!\s*["'][A-Z_]+["'])""",  # getenv("NAME", value)
        rf"""(?:{word}["']\]|\.{word}|\{{[\w\s,]*{word})\s*=""",  # environ["NAME"] = value, {NAME = value}
        rf"{word}(?::[-=]|\s*:[^=\n]+=)",  # ${NAME:-value}, name: str = value
        rf"{BEFORE_FALLBACK}|\belse\b|\s\?\s.{{,200}}\s:|\bdefault\s*[=(:]",
    ]
    other_argument = rf"[,(](?![^,]*(?:default|{word}))\s*\w+\s*[=:][^,]*"
    for statement in _statements(code.split("\n"), mention):
        if len(statement) > LONGEST_STATEMENT:
            yield statement
            continue
        found = [*re.finditer(rf"(?:{'|'.join(leads)}){VALUE}", re.sub(other_argument, "", statement))]
        found += re.finditer(r"""(?P<value>["'`]https?://[^"'`\n]*)""", statement)
        if kept := re.match(r"\s*(?:(?:const|let|var) )?([\w.]+)[^=\n(]*=[^=]", statement):
            # As in `url = getenv(…)`, and later `url or …` or `if not url: url = …`.
            alias = re.escape(kept[1])
            later = rf"\b{alias}\s*(?:{BEFORE_FALLBACK})|\bif\b.{{,40}}\b{alias}\b.{{,40}}?\s*\b{alias}\s*="
            found += re.finditer(rf"(?:{later}){VALUE}", code)
        for each in found:
            constant = re.search(rf"(?m)^[\w ]*\b{re.escape(each['value'])}\s*(?::[^=\n]*)?={VALUE}", code)
            yield re.sub(r"""^f?["'`]""", "", (constant or each)["value"])


def _statements(lines: Sequence[str], pattern: str) -> Iterator[str]:
    """Each line that matches, with the more indented ones that follow it."""

    def indent(number: int) -> int:
        return len(lines[number]) - len(lines[number].lstrip())

    for number in (number for number, line in enumerate(lines) if re.search(pattern, line)):
        # An argument such as alias="NAME" has its default on another line of the same call.
        is_argument = re.match(r"\s*(?:\w*alias|env\w*)\s*[=:]|\s*[\w.]*[(\[]?[\"']\w+[\"'][)\]]?,?\s*$", lines[number])
        outer = (above for above in range(number, -1, -1) if indent(above) < indent(number))
        start = next(outer, number) if is_argument else number
        end = next((below for below in range(start + 1, len(lines)) if indent(below) <= indent(start)), len(lines))
        if not re.search(TEST_CODE, statement := "\n".join(lines[start:end])):
            yield statement


def _is_harmless(value: str, names: Sequence[str], addresses: Collection[str]) -> bool:
    """It is nothing, the provider's own address, or the variable again."""
    address = value.rstrip("/").replace("//localhost:", "//127.0.0.1:")
    return value in NO_VALUE or address in addresses or value.upper().endswith(tuple(names))
