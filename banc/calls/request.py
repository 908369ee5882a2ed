"""What is asked and of whom: a Request, and the Contender whose settings shape it."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Protocol

from banc.calls.reply import Reply
from banc.files import digest
from banc.question import Image, Question, with_document


@dataclass(frozen=True)
class Request:
    address: str
    model: str
    system: str
    max_tokens: int | None
    extra: dict[str, Any]
    text: str
    document: str | None = field(default=None, repr=False)
    # A field from here on enters the digest only when it is filled, so adding one asks nothing again.
    history: list[str] | None = None  # user, assistant, user, assistant…
    images: tuple[Image, ...] = ()
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    version: str | None = None  # of the code or the file that answers
    id: str | None = None  # for a target that answers by id
    columns: dict[str, Any] | None = field(default=None, repr=False)  # that such a target may read
    variables: str | None = None  # a digest of what variables put in `extra`
    served: str | None = None
    # For a function that asks for it. It is no part of the digest, and a warm-up has none.
    question: Question | None = field(default=None, repr=False, compare=False)

    @cached_property  # it is read a dozen times for each answer
    def key(self) -> str:
        """The digest under which its answer is stored. Old journals depend on it, so it never changes."""
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "question"}
        parts |= {"document": document_digest(self.document), "images": [image.digest for image in self.images]}
        first = [parts.pop(name) for name in ("address", "model", "system", "max_tokens", "extra", "text", "document")]
        filled = {name: value for name, value in parts.items() if value}
        return digest(*first, filled) if filled else digest(*first)

    @property
    def prompt(self) -> str:
        """The text of the last message."""
        return with_document(self.text, self.document)


@lru_cache(maxsize=256)  # hundreds of questions may share one long document
def document_digest(text: str | None) -> str | None:
    return None if text is None else digest(text)


SYSTEM = "Tu es un assistant d'entreprise. Réponds en français, en respectant exactement le format demandé."
WARM_UP = "Quelle est la capitale de la France ? Réponds par un seul mot."
TIMEOUT_S = 300.0


class Target(Protocol):
    """What answers a Contender's requests: a server, a function or a file. Threads may share one."""

    may_cut_prompts: bool  # without saying so

    def check(self, questions: list[Question]) -> None:
        """Refuse now what would stop every call, such as a missing key."""

    def send(self, request: Request, timeout_s: float, cures: tuple[str, ...] = ()) -> Reply:
        """One attempt. A failure is a Reply too. `cures` are those that the faults of earlier attempts proposed."""

    def close(self) -> None:
        """Hang up, which also ends the calls in flight. A later call connects again."""


@dataclass(frozen=True)
class Contender:
    """A model with its settings. All but the target is stored with each answer, so it holds no secret."""

    name: str
    address: str  # a URL, or what stands for one: "embedded", "rag.py:repondre", "editeur.xlsx"
    model: str  # as the server knows it
    system: str = SYSTEM
    max_tokens: int | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    version: str | None = None  # of the code or the file that answers: a new one asks again
    variables: str | None = None  # a digest of what variables put in `extra`, keys apart
    served: str | None = None  # the model that the server names, when another has answered under these settings
    by_id: bool = False  # its answer may depend on the question's id and on the analyst's own columns
    prompt: str | None = None  # the name of the wording that it is asked
    # These shape no request.
    questions: str | None = None  # the run's copy of those that it was given in Python; None for the run's file
    heir_to: str | None = None  # see `migration.as_heir`
    entry: str = ""  # the model as typed, which names its table in banc.toml
    provider: str | None = None
    is_imported: bool = False  # its answers were made elsewhere, so nothing is called
    price: dict[str, Any] = field(default_factory=dict)  # as banc.toml or the options gave it
    is_price_given: bool = False  # by the options, so banc.toml does not change it
    timeout_s: float = TIMEOUT_S
    pause_s: float = 0.0
    concurrency: int = 1
    target: Target | None = field(default=None, repr=False, compare=False)  # None once read from a journal

    @property
    def is_server(self) -> bool:
        """Whether it can be down as a whole, which the warm-up question tells."""
        return bool(self.provider) or "://" in self.address

    @property
    def is_function(self) -> bool:
        return not (self.is_server or self.is_imported)

    @cached_property  # it is read for each line of a journal
    def key(self) -> str:
        """A digest of the settings that shape its requests."""
        return self.ask("").key

    def ask(self, text: str, **parts: Any) -> Request:
        settings = self.address, self.model, self.system, self.max_tokens, self.extra
        return Request(*settings, text, version=self.version, variables=self.variables, served=self.served, **parts)

    def request(self, question: Question) -> Request:
        return self.ask(
            question.question,
            document=question.document_text,
            history=question.historique,
            images=question.images,
            schema=question.schema,
            tools=question.outils,
            id=question.id if self.by_id or self.is_imported else None,
            columns=question.without_answer().columns if self.by_id else None,
            question=question,
        )
