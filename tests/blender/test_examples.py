"""Every example scene holds its own figures."""

import pytest
from bl_ext.user_default.piavatar.examples.gallery import EXAMPLES


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_shows_what_it_should(name):
    figures = EXAMPLES[name].run()
    assert figures
    assert [str(figure) for figure in figures if not figure.holds] == []
