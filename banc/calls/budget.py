"""The cap on what one invocation may spend."""

from collections.abc import Iterable
from dataclasses import dataclass

from banc.calls.endpoint import Endpoint
from banc.calls.prices import estimated_cost
from banc.errors import BancError, check_number


class CapReached(Exception):
    """No further call may be sent."""


@dataclass
class Budget:
    money: float | None = None
    max_calls: int | None = None
    calls: int = 0
    spent: float = 0.0
    _noted: tuple[int, float] = (0, 0.0)

    def __post_init__(self) -> None:
        check_number("budget", self.money, 0, optional=True)
        check_number("max_calls", self.max_calls, 0, whole=True, optional=True)

    def allow_call(self, expected_cost: float) -> None:
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise CapReached("max_calls is reached")
        if self.money is not None and self.spent + expected_cost > self.money * (1 + 1e-9):
            raise CapReached("the next call would go over the budget")
        self.calls += 1

    def since_last_noted(self) -> dict[str, float]:
        """For a journal's next record, so that its records add up to all that was spent."""
        (calls, spent), self._noted = self._noted, (self.calls, self.spent)
        return {"calls": self.calls - calls, "spent": self.spent - spent}


def check_prices(endpoints: Iterable[Endpoint]) -> None:
    """A budget can be kept only if every price is known, in one currency."""
    currencies = set()
    for endpoint in endpoints:
        cost, currency = estimated_cost(endpoint, 1000, 100)
        if cost is None:
            raise BancError(
                f"A budget cannot be kept: no price is known for {endpoint.name}. Give it `input_price`, "
                f'`output_price` and `currency` under [models."{endpoint.name}"] in banc.toml, or use max_calls.'
            )
        if cost:
            currencies.add(str(currency))
    if len(currencies) > 1:
        raise BancError(
            f"One budget cannot cover prices in {' and '.join(sorted(currencies))}: "
            "state them all in one currency in banc.toml, or use max_calls."
        )
