from hypothesis import given
from hypothesis import strategies as st

from gxgbench.study.spec_parser import expand_specs, format_spec

SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(10**9), 10**9)
    | st.floats(allow_nan=False)
    | st.text("a1.,|=[]\"' \\é")
)


@given(st.dictionaries(st.sampled_from(["a", "b_c", "lambda"]), SCALARS | st.lists(SCALARS, max_size=3)))
def test_spec_round_trip_preserves_params(params):
    (spec,) = expand_specs(format_spec("method", params))
    assert spec.params == params


def test_grid_expands_and_list_does_not():
    labels = [spec.label for spec in expand_specs("wu: case=1|2, ranks=[1,2], rate=.5|1e-3")]
    assert labels == [f"wu:case={case},ranks=[1,2],rate={rate}" for case in (1, 2) for rate in (0.5, 0.001)]
