import tracemalloc

import pytest

import gxgbench
from gxgbench.utils import memory
from gxgbench_scenarios import (
    Additive,
    Artifact,
    Declared,
    Hierarchy,
    Noise,
    Penetrance,
    Plasmode,
    Schwender1,
    Wu,
)
from tests.support.scenarios import draw_data

SIMULATED_SCENARIOS = [
    "wu",
    "noise",
    "additive",
    "artifact",
    "hierarchy",
    "penetrance",
    "schwender1",
    "schwender2",
]
GENOTYPING_ERRORS = {"missing": 0.1, "genotyping_error": 0.9}


@pytest.fixture
def set_available_memory(monkeypatch):
    return lambda byte_count: monkeypatch.setattr(memory, "get_available_memory", lambda: byte_count)


@pytest.mark.parametrize("parameter", ["n", "n_test", "p"])
@pytest.mark.parametrize("name", SIMULATED_SCENARIOS)
def test_size_beyond_memory_is_rejected(set_available_memory, name, parameter):
    set_available_memory(3e9)
    with pytest.raises(gxgbench.InputError, match=r"limit is the 3\.0 GB.* Reduce n, n_test"):
        gxgbench.simulate(f"{name}:{parameter}=10000000")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("penetrance:n=500000,p=2,prevalence=0.001,heritability=0.0001", r"3\.0 GB.* closer to prevalence"),
        ("wu:n=3,n_test=0,p=50000,mains=50000,pattern=random", r"3\.0 GB.* or mains"),
        (f"penetrance:n={10**400}", "less than or equal to 1000000000000"),
        *[(f"wu:{key}=1000000000", "equal to 100000") for key in ("mains", "pairs", "squares")],
        *[(f"hierarchy:kind=anti,{key}=1000000000", "equal to 100000") for key in ("pairs", "triples")],
        *[(f"artifact:{key}=1000000000", "equal to 100000") for key in ("mains", "pairs")],
        ("penetrance:heterogeneity=1000000000", "equal to 100"),
        ("penetrance:family=gaussian,n=10000000", r"3\.0 GB.* Reduce n, n_test or p\."),
        ("additive:mains=1000000000", "equal to 100000"),
    ],
    ids=lambda text: text[:40],
)
def test_other_size_parameter_beyond_limit_is_rejected(set_available_memory, spec, message):
    set_available_memory(3e9)
    with pytest.raises(gxgbench.InputError, match=message):
        gxgbench.simulate(spec)


@pytest.mark.parametrize(
    ("scenario_class", "parameters"), [(Plasmode, {}), (Declared, {"outcome": "y", "truth": "A*B"})]
)
def test_file_whose_copies_exceed_memory_is_rejected(
    set_available_memory, expression_file, scenario_class, parameters
):
    scenario = scenario_class(file=expression_file, **parameters)
    scenario.check_inputs()
    set_available_memory(1000)
    with pytest.raises(gxgbench.InputError, match=r"samples of . genes.* of memory"):
        scenario.check_inputs()


@pytest.mark.parametrize(
    "scenario",
    [
        Wu(n=2000, p=200, correlation="band"),
        Wu(n=2000, p=200, r2=0.8, hide="causal"),
        Wu(n=2000, p=200, genes="snp", r2=0.8, **GENOTYPING_ERRORS),
        Wu(n=3, n_test=0, p=2000, mains=2000, pattern="random"),
        Wu(n=3, n_test=0, p=2000, mains=2000, pattern="ring"),
        Noise(n=100_000, p=1, family="cox"),
        Additive(n=3, n_test=0, p=5000, mains=2000),
        Hierarchy(n=3, n_test=0, p=100, mains=100, pairs=1000, triples=1000),
        Penetrance(p=3, loci=3, prevalence=0.001, heritability=0.0001),
        Penetrance(p=12, loci=3, heterogeneity=4, prevalence=0.001, heritability=0.0001),
        Penetrance(n=100_000, p=4, heterogeneity=2, family="gaussian"),
        Artifact(kind="outliers", n=2000, p=200, r2=0.8),
        Artifact(kind="relatives", n=100_000, p=1, mains=1, family="cox"),
        Artifact(kind="structure", n=3, n_test=0, p=5000),
        *[
            Artifact(kind=kind, n=2000, p=200, r2=0.8, **GENOTYPING_ERRORS)
            for kind in ("untyped", "structure", "relatives", "polygenic", "missingness")
        ],
        Schwender1(p=200, **GENOTYPING_ERRORS),
    ],
    ids=lambda scenario: type(scenario).__name__,
)
def test_memory_estimate_exceeds_measured_peak(set_available_memory, scenario):
    scenario.check_inputs()
    tracemalloc.start()
    try:
        draw_data(scenario)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    set_available_memory(peak_bytes)
    with pytest.raises(gxgbench.InputError, match="of memory"):
        scenario.check_inputs()
