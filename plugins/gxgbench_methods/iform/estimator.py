"""The iFORM and iFORT estimators, which differ in when terms become candidates for forward selection."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.model_selection import CandidateSet
from gxgbench_methods.base.parameters import generate_constructor
from gxgbench_methods.base.path_estimator import PathMethod
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.iform.forward_selection import ForwardSelection


@generate_constructor
class IFORM(PathMethod):
    """iFORM: forward selection in which a product becomes a candidate once its parents are in the model.

    The method of Hao and Zhang (2014). Each step adds the candidate with the largest score statistic and
    refits the model without a penalty. The tuning rule selects one step.

    Parameters
    ----------
    squares : bool, default=True
        Whether the squares of genes are candidates.
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share. See `PathMethod`.

    Attributes
    ----------
    selected_ : list of tuple of int
        The selected terms.
    effects_ : dict
        The effect of each selected term, on the scale of the data.
    path_ : list of dict
        The standardized effects of the nested models with 0, 1, 2, ... terms.
    converged_ : bool
        Whether every fit converged.
    """

    squares: bool = True

    def _get_candidate_set(self) -> CandidateSet:
        return CandidateSet("strong", self.squares)

    def _iterate_path(self, design: Design, grid: Sequence[int] | None) -> Iterator[PathStep]:
        """Yield the step for each model size in `grid`, or every step if `grid` is None."""
        steps = self._generate_steps(design)
        if grid is None:
            yield from steps
            return
        step = next(steps)
        for size in grid:
            while len(step.terms) < size and (next_step := next(steps, None)):
                step = next_step
            yield step

    def _generate_steps(self, design: Design) -> Iterator[PathStep]:
        """Yield the nested models on `design`, starting with the null model."""
        selection = ForwardSelection(design)
        yield selection.current_step
        selection.add_candidates(_list_main_effects(design))
        yield from self._generate_hierarchical_steps(selection)

    def _generate_hierarchical_steps(self, selection: ForwardSelection) -> Iterator[PathStep]:
        """Yield the steps of `selection`, adding the products of each entering gene to its candidates."""
        for step in selection.generate_steps():
            yield step
            new_term = step.terms[-1]
            if len(new_term) == 1:
                parent_terms = step.terms if self.squares else step.terms[:-1]
                selection.add_candidates(
                    tuple(sorted(new_term + term)) for term in parent_terms if len(term) == 1
                )


@generate_constructor
class IFORT(IFORM):
    """iFORT: forward selection of main effects, and then of the products of the selected genes.

    The two-stage method of Hao and Zhang (2014). An information criterion ends the first stage, and the
    tuning rule selects one step of the whole path.

    Parameters
    ----------
    squares : bool, default=True
        Whether the squares of the selected genes are candidates.
    family, covariates, ties, tuning, gamma, refit, folds, screened_out, random_state
        The parameters that all path methods share. See `PathMethod`.

    Attributes
    ----------
    selected_, effects_, path_, converged_
        See `IFORM`.
    """

    def _generate_steps(self, design: Design) -> Iterator[PathStep]:
        main_effect_steps = self._select_main_effects(design)
        yield from main_effect_steps

        selected_terms = main_effect_steps[-1].terms
        selection = ForwardSelection(design, main_effect_steps[-1])
        genes = sorted(gene for (gene,) in selected_terms)
        generate_pairs = combinations_with_replacement if self.squares else combinations
        selection.add_candidates(generate_pairs(genes, 2))
        yield from selection.generate_steps()

        # iFORT ends here. The path continues as in iFORM, so that the metrics at fixed sizes are defined.
        selection.add_candidates(term for term in _list_main_effects(design) if term not in selected_terms)
        for step in self._generate_hierarchical_steps(selection):
            yield replace(step, eligible=False)

    def _select_main_effects(self, design: Design) -> list[PathStep]:
        """Return the first stage on `design`, from the null model to the one that the criterion selects."""
        selection = ForwardSelection(design)
        selection.add_candidates(_list_main_effects(design))
        criterion = self._build_criterion(design)
        steps = [selection.current_step]
        for step in selection.generate_steps():
            criterion.evaluate_step(step)
            steps.append(step)
            if criterion.exceeds_max_model_size(step):
                break
        return steps[: len(criterion.best_step.terms) + 1]


def _list_main_effects(design: Design) -> list[Term]:
    return [(gene,) for gene in range(design.p)]
