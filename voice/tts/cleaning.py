"""Removes what a voice should not read out: Markdown, URLs, citations and emoji."""

import regex
from markdown_it import MarkdownIt

from voice.languages import has_words

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_MARKDOWN.disable("reference")  # It would swallow a line such as "[Pause]: breathe".

# Markdown takes the dot of "3. Mai" for a list marker, and the star of "3*4" for emphasis.
_NOT_MARKUP = regex.compile(r"(?<=^ *\d+)[.)]|(?<=\w)\*(?=\w)", regex.MULTILINE)
# Line breaks, table cells and the German gender star.
_SEPARATORS = regex.compile(r"<br\s*/?>|\||(?<=\p{L})\*(?=\p{L})")
_UNSPOKEN = regex.compile(
    r"""
      <?\b(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)"'»“”]>?
    | \s?\[\^?\d+(?:\s*[,\-\N{EN DASH}]\s*\d+)*\]    # citations such as [1] or [2, 3]
    | \s?\[\^\w+\] | </?(?:b|i|u|p|em|strong)> | \b_(?=\p{L}) | (?<!\w)_\b
    | \s?【[^】]{0,80}】
    | [\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\uFE0F\u20E3]\u200D?
    | \*{2,} | (?<!\S)\*(?=\w) | (?<=[^\s\d])\*(?!\w) | `  # markup opened in another sentence
    """,
    regex.VERBOSE,
)


def speakable(text: str) -> str:
    """The words to speak, or an empty string if there are none."""
    blocks = []
    for block in _MARKDOWN.parse(_NOT_MARKUP.sub(r"\\\g<0>", text.strip())):
        if block.type == "inline":
            parts = block.children or []
            blocks.append("".join(" " if "break" in part.type else part.content for part in parts))
        elif block.type in ("fence", "code_block"):
            blocks.append(block.content)
    lines = (" ".join(_UNSPOKEN.sub("", _SEPARATORS.sub(" ", block)).split()) for block in blocks)
    return "\n".join(filter(has_words, lines))
