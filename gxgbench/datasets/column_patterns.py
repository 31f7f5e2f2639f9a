"""Conventional column names, and the selection of columns by name, range or wildcard."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

import numpy as np

from gxgbench.exceptions import UnknownNameError

SAMPLE_ID = re.compile(
    r"|id|[ifp]id|unnamed: 0|row[ ._]?names?|(bcr_)?(sample|patient|subject|individual|participant)s?"
    r"([ ._-]?(id|identifier|name|title|barcode|no|number))?|barcode|(case|person|submitter)[ ._-]?id"
    r"|geo_accession",
    re.IGNORECASE,
)
GENE_ID = re.compile(
    r"hugo_symbol|(entrez|ensembl)([ ._]?gene)?([ ._]?id)?|genes?([ ._]?(id|name|symbol))?|symbol|id_ref"
    r"|(probe(set)?|snp|marker|variant|feature)([ ._]?(id|name))?|rs(id|#)|composite[ .]element[ .]ref",
    re.IGNORECASE,
)
CHROMOSOME = re.compile(r"chr(om(osome)?)?([ ._]?name)?", re.IGNORECASE)
POSITION = re.compile(
    r"(physical[ ._]?)?pos(ition)?([ ._]?\(?bp\)?)?|bp|(chrom)?start([ ._]?position)?", re.IGNORECASE
)
GENE_ANNOTATION = re.compile(
    rf"{GENE_ID.pattern}|{CHROMOSOME.pattern}|{POSITION.pattern}|name|description|end|strand|length|cytoband"
    r"|alleles?|ref|alt|counted|\(c\)m|cm|locus[ ._]?id|gene[ ._]?(bio)?type"
    r"|assembly#|center|(prot|assay|panel)lsid|qccode",  # These are the annotations of a HapMap file.
    re.IGNORECASE,
)


def match_columns(names: Sequence[str], patterns: Iterable[str]) -> np.ndarray:
    """Return a mask of the `names` that any of the `patterns` selects.

    A pattern is a name, a range `FIRST:LAST` or a wildcard such as `G.*`, in that order of precedence.
    """
    mask = np.zeros(len(names), dtype=bool)
    indices_by_name: dict[str, list[int]] = {}
    for pattern in patterns:
        if not indices_by_name:
            for index, name in enumerate(names):
                indices_by_name.setdefault(name, []).append(index)
        if pattern in indices_by_name:
            mask[indices_by_name[pattern]] = True
        elif (column_range := _parse_range(pattern, indices_by_name)) is not None:
            mask[column_range] = True
        else:
            for name, indices in indices_by_name.items():
                if fnmatch.fnmatchcase(name, pattern):
                    mask[indices] = True
    return mask


def require_matches(name_lists: Sequence[Sequence[str]], patterns: Iterable[str]) -> None:
    """Raise UnknownNameError unless each of the `patterns` selects a column in one of the `name_lists`."""
    all_names = {name for names in name_lists for name in names if name}
    for pattern in patterns:
        if pattern not in all_names and not any(
            match_columns(names, [pattern]).any() for names in name_lists
        ):
            first_name, _, last_name = pattern.partition(":")
            if first_name in all_names:
                raise UnknownNameError("column", last_name, all_names)
            raise UnknownNameError("column", first_name if last_name in all_names else pattern, all_names)


def _parse_range(pattern: str, indices_by_name: dict[str, list[int]]) -> slice | None:
    """Parse `pattern` as `FIRST:LAST`. Every colon is tried, because names such as `1:5000` contain one."""
    for colon in re.finditer(":", pattern):
        endpoints = pattern[: colon.start()], pattern[colon.end() :]
        if all(name in indices_by_name for name in endpoints):
            start, stop = sorted(indices_by_name[name][0] for name in endpoints)
            return slice(start, stop + 1)
    return None
