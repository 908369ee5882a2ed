"""`json`: the answer's object holds each expected key, with the expected value."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from banc.grading.reading.passages import final_block, own_answer
from banc.grading.rule import Rule, Verdict, failure
from banc.grading.values.objects import compare, field_names, find_objects
from banc.language import _
from banc.question import Question

_EITHER = re.compile(r"\}[\s`]+o[ur][\s`:]+(?:json\s+)?\{", re.I)  # {…} ou {…}


def faults(question: Question) -> Iterator[str]:
    if not isinstance(question.attendu, dict) or not question.attendu:
        yield '`attendu` must be an object with at least one key, as in {"ville": "Tours"}'
    elif question.schema is not None:
        if not isinstance(question.schema, dict) or not question.schema.keys() & {"type", "properties", "$ref"}:
            yield '`schema` must be true, or a JSON Schema such as {"type": "object", "properties": {…}}'
        elif isinstance(properties := question.schema.get("properties"), dict):
            for key in (key for key in question.attendu if key not in properties):
                yield f"`schema` leaves out the expected key `{key}`: add it to its `properties`"


def grade(question: Question, answer: str) -> Verdict:
    text = own_answer(question.question, answer, lambda part: any(find_objects(part)))
    objects = list(find_objects(text))
    if not objects:
        return failure(_("No JSON object in the answer decodes."), parts=field_names(question.attendu))
    verdicts = {block: compare(question.attendu, value) for block, value in dict(objects).items()}
    # An object that has none of the expected keys is about something else.
    blocks = [block for block, _value in objects if verdicts[block].value] or list(verdicts)
    block, is_clear = final_block(question.question, text, blocks)
    verdict = verdicts[block]
    contested = not is_clear and any(verdicts[other].ok != verdict.ok for other in blocks)
    if contested and _EITHER.search(text):
        return replace(failure(_("The answer offers several objects."), parts=verdict.parts), found=True)
    return replace(verdict, format_ok=verdict.ok and block == answer, doubtful=verdict.doubtful or contested)


def reference(question: Question) -> str:
    return json.dumps(question.attendu, ensure_ascii=False)


RULE = Rule(
    "object",
    faults,
    grade,
    reference,
    keys={"schema": "object"},
    shown=reference,
    parts=lambda question: field_names(question.attendu),
)
