"""The rule of each type of question."""

from banc import config
from banc.errors import BancError
from banc.grading.rule import Rule
from banc.grading.rules import abstention, contient, date, json, juge, liste, nombre, outil, own, regex, sql

RULES: dict[str, Rule] = {
    "contient": contient.RULE,
    "liste": liste.RULE,
    "nombre": nombre.RULE,
    "json": json.RULE,
    "regex": regex.RULE,
    "date": date.RULE,
    "sql": sql.RULE,
    "outil": outil.RULE,
    "juge": juge.RULE,
    "abstention": abstention.RULE,
}


def known_rules() -> dict[str, Rule]:
    """The built-in rules, and those of the project's banc.toml. Like `type`, their names ignore case."""
    references = {name.lower(): reference for name, reference in config.setting("types").items()}
    if taken := sorted(references.keys() & RULES.keys()):
        raise BancError(f"banc.toml: `{taken[0]}` is a built-in type: give yours another name under [types].")
    return RULES | {name: own.rule(reference) for name, reference in references.items()}


def rule_for(type_name: str) -> Rule:
    """Never raises, so that a run opens in a project that lacks its rule."""
    try:
        return RULES.get(type_name) or known_rules()[type_name]
    except BancError as error:
        return own.unavailable(str(error))
    except KeyError:
        return own.unavailable(f"This project has no type `{type_name}`: declare it under [types] in banc.toml.")
