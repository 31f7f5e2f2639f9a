"""Fits and scoring targets as bytes: a compressed JSON header, then little-endian floats. No pickle."""

import json
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gxgbench.base.fit_result import Fit, TermEffects
from gxgbench.base.metric import Outcomes
from gxgbench.base.outcomes import survival
from gxgbench.base.scenario import Truth
from gxgbench.base.scoring_target import ScoringTarget
from gxgbench.base.terms import Condition, Implicant

_HEADER_LENGTH = struct.Struct("<I")
_FLOAT_TYPE = np.dtype("<f8")


def encode_fit(fit: Fit) -> bytes:
    ranks = {term: rank for rank, term in enumerate(fit.ranking)}
    header = {
        "selected": fit.selected,
        "ranking": fit.ranking,
        "path": [[ranks[term] for term in model] for model in fit.path],
        "effects": list(fit.effects.items()),
        "importances": list(fit.importances.items()),
        "implicants": list(fit.implicants.items()),
        "converged": fit.converged,
        "tuning": fit.tuning,
        "details": fit.details,
    }
    path_effects = np.array([effect for model in fit.path for effect in model.values()])
    return _pack_blob(header, [path_effects, fit.predictions])


def decode_fit(blob: bytes) -> Fit:
    header, (path_effects, predictions) = _unpack_blob(blob)
    ranking = [tuple(term) for term in header["ranking"]]
    effects = iter(path_effects.tolist())
    return Fit(
        selected=[tuple(term) for term in header["selected"]],
        ranking=ranking,
        path=[{ranking[rank]: next(effects) for rank in model} for model in header["path"]],
        effects=_decode_term_effects(header["effects"]),
        importances=_decode_term_effects(header["importances"]),
        implicants={_decode_implicant(conditions): value for conditions, value in header["implicants"]},
        predictions=predictions,
        converged=header["converged"],
        tuning=header["tuning"],
        details=header["details"],
    )


def encode_target(target: ScoringTarget) -> bytes:
    truth = target.truth
    header = {
        "family": target.outcomes.family,
        "names": target.names,
        "notes": list(target.notes),
        "checksum": target.checksum,
        "scaled_checksum": target.scaled_checksum,
        "truth": truth
        and [truth.terms, list(truth.effects.items()), truth.implicants, list(truth.proxies.items())],
    }
    arrays = [target.outcomes.y_train, target.outcomes.y]
    if target.outcomes.family == "cox":
        arrays = [None if y is None else y[field] for y in arrays for field in ("event", "time")]
    return _pack_blob(header, arrays)


def decode_target(blob: bytes) -> ScoringTarget:
    header, arrays = _unpack_blob(blob)
    if header["family"] == "cox":
        train_event, train_time, test_event, test_time = arrays
        y_train = survival(train_event, train_time)
        y_test = None if test_event is None else survival(test_event, test_time)
    else:
        y_train, y_test = arrays
    truth = None
    if header["truth"]:
        terms, effects, implicants, proxies = header["truth"]
        truth = Truth(
            terms, _decode_term_effects(effects), list(map(_decode_implicant, implicants)), dict(proxies)
        )
    outcomes = Outcomes(header["family"], y_test, y_train)
    checksums = header["checksum"], header.get("scaled_checksum", ())
    return ScoringTarget(truth, outcomes, header["names"], header["notes"], *checksums)


def is_same_target(first_blob: bytes | None, second_blob: bytes | None) -> bool:
    """Return whether two serialized targets both exist and come from the same data."""
    if first_blob is None or second_blob is None:
        return False
    return first_blob == second_blob or decode_target(first_blob).has_same_data(decode_target(second_blob))


def _decode_term_effects(items: list[list[Any]]) -> TermEffects:
    return {tuple(term): value for term, value in items}


def _decode_implicant(conditions: list[list[Any]]) -> Implicant:
    return tuple(Condition(*condition) for condition in conditions)


def _pack_blob(header: dict[str, Any], arrays: Sequence[np.ndarray | None]) -> bytes:
    header["lengths"] = [None if array is None else len(array) for array in arrays]
    header_text = json.dumps(header, separators=(",", ":"), default=lambda value: value.tolist())
    header_bytes = zlib.compress(header_text.encode(), zlib.Z_BEST_SPEED)
    array_bytes = (array.astype(_FLOAT_TYPE).tobytes() for array in arrays if array is not None)
    return b"".join([_HEADER_LENGTH.pack(len(header_bytes)), header_bytes, *array_bytes])


def _unpack_blob(blob: bytes) -> tuple[dict[str, Any], list[Any]]:
    offset = _HEADER_LENGTH.size + _HEADER_LENGTH.unpack_from(blob)[0]
    header = json.loads(zlib.decompress(blob[_HEADER_LENGTH.size : offset]))
    arrays = []
    for length in header["lengths"]:
        arrays.append(None if length is None else np.frombuffer(blob, _FLOAT_TYPE, length, offset))
        offset += _FLOAT_TYPE.itemsize * (length or 0)
    return header, arrays
