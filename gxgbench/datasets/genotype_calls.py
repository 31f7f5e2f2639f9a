"""Decoding of genotypes that are written as text, such as `AG`, `0|1`, or a parent's letter in a cross."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from gxgbench.datasets.raw_table import RawTable, convert_to_slice
from gxgbench.datasets.read_log import ReadLog
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count

type _Calls = Mapping[str, tuple[str, str]]
"""The two alleles of each string that is a genotype."""

_DIPLOID_CALL = re.compile(r"([ACGTBDI])[/|_: -]?([ACGTBDI])|([0-4])[/| ]([0-4])", re.IGNORECASE)
_LETTER_PAIR = re.compile(r"([A-Z])[/|_: -]?([A-Z])", re.IGNORECASE)
_NO_CALL = re.compile(r"([-.?0N])[/|_: ]?\1|[0NU]|-9|no ?call|NC|undetermined|unknown", re.IGNORECASE)
_HETEROZYGOTE = re.compile(r"H|het(ero(zyg(ous|ote))?)?", re.IGNORECASE)
_IUPAC_ALLELES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
_NUCLEOTIDES = ("A", "C", "G", "T")
_NON_GENETIC_LABELS = {"y", "yes", "no", "f", "female", "pos", "positive", "+", "high", "present"}
_MIN_MARKER_COUNT = 3
_MIN_MARKER_FRACTION = 0.7


def decode_calls(table: RawTable, columns: np.ndarray, log: ReadLog) -> None:
    """Replace the calls in those `columns` that are genotypes with allele counts, and annotate them.

    A single letter can be a clinical label, so such a coding is used only if most columns have it.
    """
    if not columns.size:
        return
    cell_counts = np.bincount(table.string_codes[:, convert_to_slice(columns)].ravel(order="K"))
    text_counts = Counter[str]()
    for code in np.flatnonzero(cell_counts[1:]) + 1:
        text_counts[table.string_pool[code]] += int(cell_counts[code])

    diploid_calls = _collect_calls(text_counts, _parse_diploid_call)
    codings = [diploid_calls]
    if len({text.upper() for text in text_counts}.intersection(_NUCLEOTIDES)) > 1:
        codings.append(_collect_calls(text_counts, _parse_nucleotide_call))
    codings.append(_infer_parental_calls(text_counts))
    calls = max(codings, key=lambda coding: sum(text_counts[text] for text in coding))
    if calls is not diploid_calls:
        min_count = max(_MIN_MARKER_COUNT, _MIN_MARKER_FRACTION * len(table.names))
        marker_columns = _decode_columns(table, columns, calls, min_count)
        columns = np.setdiff1d(columns, marker_columns)
        if marker_columns.size:
            log.add_note(
                f"Read {format_count(len(marker_columns), 'column')} as haploid or inbred genotypes, with 0 "
                "and 2 for the two alleles and 1 for a heterozygote."
            )
    if diploid_calls:
        _decode_columns(table, columns, diploid_calls)


def _collect_calls(texts: Counter[str], parse_call: Callable[[str], tuple[str, str] | None]) -> _Calls:
    return {text: alleles for text in texts if (alleles := parse_call(text))}


def _parse_diploid_call(text: str) -> tuple[str, str] | None:
    match = _DIPLOID_CALL.fullmatch(text)
    if match is None or text == "0 0":  # That is PLINK's missing call.
        return None
    return match[1] or match[3], match[2] or match[4]


def _parse_nucleotide_call(text: str) -> tuple[str, str] | None:
    """Parse a diploid call, one nucleotide as a homozygote, or the IUPAC code of a heterozygote."""
    letter = text.upper()
    alleles = letter * 2 if letter in _NUCLEOTIDES else _IUPAC_ALLELES.get(letter)
    return (alleles[0], alleles[1]) if alleles else _parse_diploid_call(text)


def _infer_parental_calls(text_counts: Counter[str]) -> _Calls:
    """Take the two most frequent homozygous labels for the parents of a cross, as in A/H/B or LL/LC/CC."""
    letter_pairs = {text: match.groups() for text in text_counts if (match := _LETTER_PAIR.fullmatch(text))}
    doubled_letters = {first for first, second in letter_pairs.values() if first == second}
    parent_counts = Counter[str]()
    parents_by_text = {}
    for text, count in text_counts.items():
        letters = letter_pairs.get(text, ())
        is_heterozygote = len(set(letters)) == 2 and not doubled_letters.isdisjoint(letters)
        if not is_heterozygote and not _HETEROZYGOTE.fullmatch(text) and not _NO_CALL.fullmatch(text):
            parents_by_text[text] = letters[0] if len(set(letters)) == 1 else text
            parent_counts[parents_by_text[text]] += count
    parents = [parent for parent, _ in parent_counts.most_common(2)]
    heterozygotes = [text for text in text_counts if _HETEROZYGOTE.fullmatch(text)]
    if len(parents) == 1 and heterozygotes:  # A backcross has no homozygote of the second parent.
        parents.append(f"not {parents[0]}")
    if len(parents) < 2 or any(parent.lower() in _NON_GENETIC_LABELS for parent in parents):
        return {}
    heterozygotes += [text for text, letters in letter_pairs.items() if set(letters) == set(parents)]
    calls = {text: (parent, parent) for text, parent in parents_by_text.items() if parent in parents}
    return calls | dict.fromkeys(heterozygotes, (parents[0], parents[1]))


def _classify_cells(table: RawTable, columns: np.ndarray, calls: _Calls) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks over the cells of `columns`: the `calls`, and those that are not missing either."""
    is_call = np.array([text in calls for text in table.string_pool])
    is_no_call = np.array([not text or bool(_NO_CALL.fullmatch(text)) for text in table.string_pool])
    selector = convert_to_slice(columns)
    codes = table.string_codes[:, selector]
    is_number = (codes == 0) & ~np.isnan(table.numbers[:, selector])
    return is_call[codes], (~is_call & ~is_no_call)[codes] | is_number


def _decode_columns(table: RawTable, columns: np.ndarray, calls: _Calls, min_count: float = 1) -> np.ndarray:
    """Decode and return those `columns` that are mostly `calls`, unless there are fewer than `min_count`.

    The alphabetically later allele is counted.
    """
    call_mask, invalid_mask = _classify_cells(table, columns, calls)
    is_genotype = call_mask.sum(axis=0) > invalid_mask.sum(axis=0)
    if is_genotype.sum() < min_count:
        return columns[:0]
    invalid_mask &= is_genotype
    if invalid_mask.any():
        index, row = np.argwhere(invalid_mask.T)[0]
        option = format_option("gene_na", table.get_texts(columns[index])[row])
        problem = f"is not a genotype. Correct it, or declare it missing with {option}."
        raise table.create_cell_error(row, columns[index], problem)

    @functools.cache
    def create_decoder(codes: tuple[int, ...]) -> tuple[list[str], np.ndarray]:
        """Return the sorted alleles of a column with the string `codes`, and the count for each code."""
        pairs = _get_allele_pairs(table, codes, calls)
        alleles = sorted({allele for pair in pairs.values() for allele in pair})
        counts_by_code = np.full(max(codes) + 1, np.nan)
        counts_by_code[list(pairs)] = [pair.count(alleles[-1]) for pair in pairs.values()]
        return alleles, counts_by_code

    genotype_columns = columns[is_genotype]
    allele_lists = []
    for column in genotype_columns.tolist():
        codes = table.string_codes[:, column]
        alleles, counts_by_code = create_decoder(tuple(np.bincount(codes).nonzero()[0].tolist()))
        if len(alleles) > 2:
            raise _create_third_allele_error(table, column, calls)
        table.numbers[:, column] = counts_by_code[codes]
        allele_lists.append(alleles)
    table.annotations["is_snp"][genotype_columns] = True
    table.annotations["other_allele"][genotype_columns] = [alleles[0] for alleles in allele_lists]
    table.annotations["counted_allele"][genotype_columns] = [alleles[-1] for alleles in allele_lists]
    return genotype_columns


def _get_allele_pairs(table: RawTable, codes: Iterable[int], calls: _Calls) -> dict[int, tuple[str, ...]]:
    """Return the alleles of those `codes` that are `calls`. Case matters only in the coding AA/Aa/aa."""
    pairs = {code: calls[table.string_pool[code]] for code in codes if table.string_pool[code] in calls}
    is_case_sensitive = len({allele.upper() for pair in pairs.values() for allele in pair}) == 1
    return {
        code: tuple(allele if is_case_sensitive or len(allele) > 1 else allele.upper() for allele in pair)
        for code, pair in pairs.items()
    }


def _create_third_allele_error(table: RawTable, column: int, calls: _Calls) -> InputError:
    """Name the first cell of `column` that has the rarest allele."""
    codes = table.string_codes[:, column].tolist()
    pairs = _get_allele_pairs(table, set(codes), calls)
    rarest_allele, _ = Counter(allele for code in codes for allele in pairs.get(code, ())).most_common()[-1]
    row = next(row for row, code in enumerate(codes) if rarest_allele in pairs.get(code, ()))
    option = format_option("drop", table.names[column])
    return table.create_cell_error(row, column, f"has a third allele. Correct it, or pass {option}.")
