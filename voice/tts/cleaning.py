"""Removes what a voice should not read out: Markdown, URLs, citations and emoji."""

import regex
from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")

_LEADING_NUMBER = regex.compile(r"^( *\d+)([.)])", regex.MULTILINE)
_UNSPOKEN = regex.compile(
    r"""
      <?\b(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)"'»“”]>?
    | \s?\[\^?\d+(?:\s*[,\-\N{EN DASH}]\s*\d+)*\]    # citations such as [1] or [2, 3]
    | \s?【[^】]{0,80}】
    | [\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\uFE0F\u20E3]\u200D?
    | \*{2,} | (?<!\S)\*(?=\w) | (?<=[^\s\d])\*(?!\w) | `  # markup opened in another sentence
    """,
    regex.VERBOSE,
)


def speakable(text: str) -> str:
    """The words to speak, or an empty string if there are none."""
    blocks = []
    # Markdown takes a leading "3." for a list marker, but it may as well be a date.
    for block in _MARKDOWN.parse(_LEADING_NUMBER.sub(r"\1\\\2", text.strip())):
        if block.type == "inline":
            parts = block.children or []
            blocks.append("".join(" " if "break" in part.type else part.content for part in parts))
        elif block.type in ("fence", "code_block"):
            blocks.append(block.content)
    lines = (" ".join(_UNSPOKEN.sub("", block).split()) for block in blocks)
    return "\n".join(line for line in lines if any(character.isalnum() for character in line))
