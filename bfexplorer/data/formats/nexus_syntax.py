"""NEXUS as blocks, commands and words (Maddison, Swofford & Maddison 1997). Newick shares its quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bfexplorer.data.limits import MAX_COMMANDS, MAX_NESTING, check_limit
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

# Every repeat is possessive, so no input makes these patterns backtrack.
# An apostrophe inside a word, as in 5'UTR, opens nothing.
QUOTED = r"""'(?<![\w']')(?:[^']++|'')*+'|"(?<!\w")[^"\n]*+\""""
COMMENT = r"\[(?:[^\[\]]++|" * (MAX_NESTING - 1) + r"\[[^\[\]]*+\]" + r")*+\]" * (MAX_NESTING - 1)

_STATEMENT = re.compile(rf"""(?:[^;\['"]++|{COMMENT}|{QUOTED}|(?<=[\w'])'|")*+""")
_PADDING = re.compile(rf"(?:[\s;\x1a]++|{COMMENT}|(?i:#nexus)|#[^\n]*+)*+")
_COMMENT = re.compile(COMMENT)
_QUOTED_OR_COMMENT = re.compile(f"{QUOTED}|{COMMENT}")
_WORD = re.compile(rf"{QUOTED}|[=,:()]|[^\s=,:()]++")
_KEYWORD = re.compile(r"\w*+")
_BEGIN = re.compile(r"(?i)\bbegin\s++\w++\s*+\Z")
_UNFINISHED = re.compile(r"(?i)(charset|charpartition|partition|exset)\s[^=\n]*+=")
_MAX_WORDS = 2_000_000


@dataclass(frozen=True)
class Command:
    """`block`, `keyword` are in lower case; `text` follows the keyword, without comments."""

    block: str
    keyword: str
    text: str
    line: int
    complete: bool  # False if the file ends before the semicolon


def is_nexus(text: str) -> bool:
    start = _skip_padding(text, 0)
    head = text[start : start + 2000]
    return bool(
        re.match(r"(?i)\s*+#nexus", text)
        or re.match(r"(?i)begin\s+\w+\s*;", head)
        or re.match(r"(?i)([^\n]*+\n){1,5}\s*+#nexus\s", head)  # below a title
    )


def statements(source: Source) -> Iterator[tuple[int, str, bool]]:
    """The line and text of each piece between semicolons, and whether its semicolon is there."""
    text, position, line = source.text, 0, 1
    while (start := _skip_padding(text, position)) < len(text):
        line += text.count("\n", position, start)
        end = _end(_STATEMENT, text, start)
        closer = text[end : end + 1]
        if closer in ("[", "'") and text.find(";", end) >= 0:
            where = source.at(line + text.count("\n", start, end))
            if closer == "'":
                raise InputError(f"{where}: this quote is never closed. Add the closing '.")
            raise InputError(
                f"{where}: this comment lacks its ']', or is nested past the limit of {MAX_NESTING}."
            )
        yield line, without_comments(text[start:end]), closer == ";"
        if closer != ";":
            return
        line += text.count("\n", start, end)
        position = end
        checkpoint()


def commands(source: Source) -> Iterator[Command]:
    block, count = "", 0
    for line, text, complete in statements(source):
        # Like PAUP* and MrBayes, pass over remarks between blocks.
        if not block and (begin := _BEGIN.search(text)) and not _UNFINISHED.match(text):
            line, text = line + text.count("\n", 0, begin.start()), begin[0]
        split = _end(_KEYWORD, text, 0)
        keyword, text = text[:split].lower(), text[split:]
        count += keyword not in ("tree", "utree")
        check_limit(count, MAX_COMMANDS, "commands", source.name)
        if keyword == "begin":
            block = text.strip().lower()
        yield Command(block, keyword, text, line, complete)
        if keyword in ("end", "endblock"):
            block = ""


def words(text: str, where: str) -> list[str]:
    """Words and punctuation. Quotes are kept, so that a quoted comma is not taken for punctuation."""
    found = []
    for match in _WORD.finditer(text):
        found.append(match[0])
        if len(found) > _MAX_WORDS:
            raise InputError(f"{where}: this command is longer than the limit of {_MAX_WORDS:,} words.")
    return found


def unquote(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        return word[1:-1].replace("''", "'") if word[0] == "'" else word[1:-1]
    return word


def settings(text: str, where: str) -> dict[str, str]:
    """The `name=value` pairs of a command, by lower-case name. A name alone has the value ''."""
    found, tokens = {}, words(text, where)
    for index, word in enumerate(tokens):
        if word != "=" and (index == 0 or tokens[index - 1] != "="):
            after = tokens[index + 1 : index + 3]
            found[word.lower()] = unquote(after[1]) if len(after) == 2 and after[0] == "=" else ""
    return found


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _skip_padding(text: str, start: int) -> int:
    return _end(_PADDING, text, start)


def without_comments(text: str) -> str:
    if "[" not in text:
        return text
    check_limit(sum(map(text.count, "['\"")), _MAX_WORDS, "comments and quotes", "A NEXUS command or tree")
    if "'" not in text and '"' not in text and "\n" not in text:
        return _COMMENT.sub(" ", text)
    # A CR for each line of a comment keeps line numbers right without ending a row of the matrix.
    return _QUOTED_OR_COMMENT.sub(
        lambda match: " " + "\r" * match[0].count("\n") if match[0][0] == "[" else match[0], text
    )
