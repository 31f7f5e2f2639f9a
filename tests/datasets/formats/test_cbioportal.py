import numpy as np
import pytest

from gxgbench import InputError, read_data


@pytest.mark.parametrize("has_meta_files", [False, True])
def test_study_is_joined_through_sample_file(has_meta_files, write_file, tmp_path):
    prefix = "bcr" if has_meta_files else "data_clinical"
    write_file(
        "#Name\tName\n#STRING\tSTRING\n#1\t1\nPATIENT_ID\tSAMPLE_ID\nP1\tS3\nP2\tS1\nP3\tS2\nP4\tS4\n",
        f"{prefix}_sample.txt",
    )
    patient_file = write_file(
        "#Name\tName\tName\n#1\t1\t1\nPATIENT_ID\tOS_STATUS\tOS_MONTHS\n"
        "P1\t1:DECEASED\t3.5\nP2\t0:LIVING\t9\nP3\t1:DECEASED\t4\nP4\t[Not Available]\t2\n",
        f"{prefix}_patient.txt",
    )
    matrix_file = write_file(
        "Hugo_Symbol\tEntrez_Gene_Id\tS1\tS2\tS3\tS4\n"
        "A\t1\t0.1\t0.5\t0.2\t1\n\t77\t1.5\t0.5\t0.7\t1\nA\t3\t4.5\t2\t3\t1\n",
        "data_mrna.txt",
    )
    write_file("genetic_alteration_type: MRNA_EXPRESSION\ndata_filename: data_mrna.txt\n", "meta_mrna.txt")
    for level in ("sample", "patient") if has_meta_files else ():
        write_file(f"datatype: {level.upper()}_ATTRIBUTES\ndata_filename: bcr_{level}.txt\n", f"{level}.meta")
    for source, phenotypes in ((tmp_path, ()), (matrix_file, ()), (matrix_file, patient_file)):
        data = read_data(source, phenotypes=phenotypes, time="OS_MONTHS", event="OS_STATUS")
        assert data.names == ("A", "77", "A#2")
        assert data.y.tolist() == [(False, 9), (True, 4), (True, 3.5)]
        assert data.outcome_name == "OS_MONTHS, OS_STATUS"
        np.testing.assert_array_equal(data.X[:, 0], [0.1, 0.5, 0.2])
    assert read_data(tmp_path).name == tmp_path.name


def test_directory_without_study_is_rejected(tmp_path):
    with pytest.raises(InputError, match="not a cBioPortal study"):
        read_data(tmp_path)
