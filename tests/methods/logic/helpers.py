"""Builders of logic models and binned data for the tests of the logic methods."""

import ast

import numpy as np

from gxgbench_methods.base.estimator import Problem
from gxgbench_methods.logic.binarization import Binarizer
from gxgbench_methods.logic.training_data import preprocess_problem
from gxgbench_methods.logic.trees import AND, OR, encode_trees

MAX_LEAVES = 8


def parse_expression(expression):
    """Return the postfix nodes of `expression`, in the R packages' notation such as `(X1 & !X3) | X2`.

    Every column must be binary, so that it has exactly one dummy. None gives an empty tree.
    """

    def convert_node(node):
        match node:
            case ast.Name(id=name):
                return [2 * (int(name.removeprefix("X")) - 1)]
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                (literal,) = convert_node(operand)
                return [literal + 1]
            case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() as operator, right=right):
                operator_node = AND if isinstance(operator, ast.BitAnd) else OR
                return [*convert_node(left), *convert_node(right), operator_node]
        raise ValueError(f"Unsupported syntax in expression={expression!r}.")

    return convert_node(ast.parse(expression.replace("!", "~"), mode="eval").body) if expression else []


def parse_model(expressions):
    """Return the model with one tree for each of `expressions`."""
    return encode_trees([parse_expression(expression) for expression in expressions], MAX_LEAVES)


def make_binned_data(X, y, family, covariates=(), factors=()):
    """Return the binarizer and the binned data of `X` and `y`, with the default number of cut points."""
    X = np.asarray(X, dtype=float)
    covariates = np.array(covariates, dtype=int)
    genes = np.setdiff1d(np.arange(X.shape[1]), covariates)
    binarizer = Binarizer(X, genes, np.zeros(0, dtype=int), np.array(factors, dtype=int), n_cuts=3)
    _, data, _ = preprocess_problem(Problem(X, y, family, genes, covariates), binarizer)
    return binarizer, data
