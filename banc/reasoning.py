"""Tell a model's reasoning from its answer, when both come as one text."""

import re

_NAMES = "think|thinking|thought"
_TAG = re.compile(rf"(?P<opening><(?:{_NAMES})>|<\|channel>)|</(?:{_NAMES})>|<channel\|>", re.IGNORECASE)
# Some gateways drop Gemma's markers and leave the channel's name alone on the first line.
_BARE_MARKER = re.compile(r"\s*thought\n")


def answer_spans(text: str) -> list[tuple[int, int]]:
    """Where the answer lies: outside the blocks, after a closing tag that nothing opened, nowhere if one stays open."""
    marker = _BARE_MARKER.match(text)
    spans: list[tuple[int, int]] = []
    start, inside = marker.end() if marker else 0, False
    for tag in _TAG.finditer(text):
        if tag["opening"]:
            if not inside:
                spans.append((start, tag.start()))
            inside = True
        else:
            if not inside:
                spans.clear()
            start, inside = tag.end(), False
    return [] if inside else [*spans, (start, len(text))]


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning and the answer, both without tags or outer spaces."""
    if "<" not in text and not _BARE_MARKER.match(text):
        return "", text.strip()
    reasoning, answer, last_end = "", "", 0
    for start, end in answer_spans(text):
        reasoning += text[last_end:start]
        answer += text[start:end]
        last_end = end
    reasoning += text[last_end:]
    return _TAG.sub("", reasoning).strip(), answer.strip()
