import math

import pytest
from hypothesis import given, settings, strategies

from gxgbench import Condition, InputError
from gxgbench.base.terms import format_implicant, format_term, get_implicant_term, join_term_names, parse_term

COLUMN_NAMES = strategies.text('*" a\n\\', max_size=5) | strategies.text()


@settings(max_examples=500)
@given(strategies.lists(COLUMN_NAMES, min_size=1, max_size=4))
def test_parse_term_inverts_join_term_names(names):
    assert parse_term(join_term_names(names)) == tuple(names)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["A", "B"], "A*B"),
        (["5'UTR", "gene 2", "chr1:5A>G"], "5'UTR*gene 2*chr1:5A>G"),
        (["A*B"], '"A*B"'),
        (["HLA-A*02:01", "B"], '"HLA-A*02:01"*B'),
        (['a"b', "C"], '"a""b"*C'),
    ],
)
def test_format_term_quotes_only_names_with_asterisk_or_double_quote(names, expected):
    assert format_term(tuple(range(len(names))), names) == expected


def test_parse_term_accepts_optional_quotes_and_surrounding_whitespace():
    assert parse_term('"A" * "B*1"') == ("A", "B*1")


@pytest.mark.parametrize("text", ['"A*B', 'A*"B', '"A"B*C', '"A"B"'])
def test_parse_term_rejects_malformed_quotes(text):
    with pytest.raises(InputError, match="must end with a double quote"):
        parse_term(text)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0, 0, "A = 0"),
        (1, 2, "A >= 1"),
        (0, 1, "A <= 1"),
        (0.5, math.inf, "A >= 0.5"),
        (-math.inf, 0.5, "A <= 0.5"),
        (0.5, 3, "0.5 <= A <= 3"),
    ],
)
def test_format_implicant_omits_redundant_bounds(low, high, expected):
    assert format_implicant((Condition(0, low, high),), ["A"]) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HLA-A*02:01", '"HLA-A*02:01" = 0 & B >= 1'),
        ("A = 1 & C", '"A = 1 & C" = 0 & B >= 1'),
        ("1 <= A", '"1 <= A" = 0 & B >= 1'),
        ("chr1:5A>G", "chr1:5A>G = 0 & B >= 1"),
        ("stage=II", "stage=II = 0 & B >= 1"),
    ],
)
def test_format_implicant_quotes_ambiguous_names(name, expected):
    assert format_implicant((Condition(0, 0, 0), Condition(1, 1, 2)), [name, "B"]) == expected


def test_get_implicant_term_returns_column_indices():
    assert get_implicant_term((Condition(2, 0, 0), Condition(5, 1, 2))) == (2, 5)
