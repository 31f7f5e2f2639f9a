"""The `list` command."""

from tests.support.plugin_files import write_plugin

DOCUMENTED_METHOD = '''
class Documented(gxgbench.Method):
    """Selects ``size`` terms, as :class:`Other` does [1]_.

    Parameters
    ----------
    size : int
        The length of `selected_`.

    References
    ----------
    .. [1] A paper.
    """

    def __init__(self, size, rule="bic"): ...
'''
EXPECTED_DOCUMENTATION = """\
Selects size terms, as Other does [1].

Parameters:
  size : int
      The length of selected_.

References:
  [1] A paper.

Outcomes: gaussian

parameter      default
-----------  ---------
size          required
rule               bic
"""


def test_numpydoc_docstring_is_printed_as_plain_text(invoke_cli):
    path = write_plugin("plugin.py", "register_methods", "{'documented': Documented}", DOCUMENTED_METHOD)
    assert invoke_cli("list", "documented", "--plugin", path).stdout == EXPECTED_DOCUMENTATION


def test_listing_has_a_section_for_each_kind(invoke_cli):
    headings = [line for line in invoke_cli("list").stdout.splitlines() if line.isalpha()]
    assert headings == ["Methods", "Scenarios", "Metrics", "Studies", "Screens"]


def test_unknown_name_reports_broken_plugins(invoke_cli):
    result = invoke_cli("list", "custom", "--plugin", write_plugin("plugin.py", "register_methods", "1 / 0"))
    assert result.exit_code == 2
    assert "ZeroDivisionError" in result.stderr
