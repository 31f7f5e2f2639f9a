"""TCGA barcodes, which encode the patient, the tissue and the vial of a sample."""

import re
from collections.abc import Collection, Iterable

TISSUE_COLUMN = "tcga_tissue"
PATIENT_COLUMN = "tcga_patient"

# R replaces the hyphens with dots.
_BARCODE = re.compile(
    r"TCGA[-._][0-9A-Z]{2}[-._][0-9A-Z]{4}([-._]\d\d[A-Z]?([-._][0-9A-Z]+)*)?", re.IGNORECASE
)
_PATIENT_LENGTH = 12
_SAMPLE_LENGTH = 15
_VIAL_LENGTH = 16
_TISSUES_BY_CODE = {
    **dict.fromkeys(("01", "03", "05", "09"), "primary"),
    **dict.fromkeys(("02", "04", "40"), "recurrent"),
    **dict.fromkeys(("06", "07"), "metastatic"),
    **dict.fromkeys(("10", "11", "12", "13", "14"), "normal"),
}


def parse_barcode(text: str) -> str | None:
    """Return the standard spelling of `text`, or None if it is not a barcode."""
    return re.sub("[._]", "-", text.upper()) if _BARCODE.fullmatch(text) else None


def are_mostly_barcodes(texts: Collection[str]) -> bool:
    return sum(parse_barcode(text) is not None for text in texts) > len(texts) / 2


def list_barcode_prefixes(barcode: str) -> list[str]:
    """Return `barcode`, followed by the barcodes of its vial, its sample and its patient."""
    lengths = (len(barcode), _VIAL_LENGTH, _SAMPLE_LENGTH, _PATIENT_LENGTH)
    return list(dict.fromkeys(barcode[:length] for length in lengths))


def derive_barcode_columns(ids: Iterable[str]) -> dict[str, list[str]]:
    """Return the patient and the tissue of each of the `ids`, by column name."""
    patients = []
    tissues = []
    for sample_id in ids:
        barcode = parse_barcode(sample_id) or ""
        tissue_code = barcode[_PATIENT_LENGTH + 1 : _SAMPLE_LENGTH]
        patients.append(barcode[:_PATIENT_LENGTH] or sample_id)
        tissues.append(_TISSUES_BY_CODE.get(tissue_code, tissue_code))
    return {PATIENT_COLUMN: patients, TISSUE_COLUMN: tissues}
