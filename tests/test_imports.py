"""The two helpers stand alone."""

import pytest

from tests.helpers import python


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("banc.Client(str.upper).discuter('a')", {"banc.grading", "banc.questions", "banc.runs", "pandas"}),
        ("banc.noter({'type': 'nombre', 'attendu': 4}, '4')", {"banc.calls", "banc.runs", "pandas"}),
    ],
)
def test_a_helper_loads_only_its_own_floor(program, unwanted):
    done = python("-c", f"import banc, sys; {program}; print(*sys.modules)")
    assert done.returncode == 0 and not unwanted & set(done.stdout.split())
