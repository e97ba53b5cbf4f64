"""Each scope opens its own sections of the console, and no others."""

import pytest

from gateway.console.menu import section_at


@pytest.mark.parametrize(
    ("path", "scope"),
    [
        ("", "records"),
        ("/usage", "usage"),
        ("/usage.csv", "usage"),
        ("/review/{id}/undo", "review"),
        ("/keys/{id}/revoke", "manage"),
        ("/reviewers", "records"),
        ("/decisions/review", "records"),
    ],
)
def test_a_path_is_guarded_by_its_sections_scope_or_else_by_records(path, scope):
    assert section_at(path).scope == scope
