#!/bin/sh
# Usage: reports/real-data/reproduce.sh DATA_DIRECTORY [luad|skcm|asthma|asthma-adjusted]...
# Results are stored in results/real-data, so a second run computes only the missing tasks.
# The environment variables SPLITS and JOBS set the split count and the worker count.
set -eu
script_directory=$(cd "$(dirname "$0")" && pwd)
data_directory=$(cd "${1:?The first argument must be the data directory}" && pwd)
shift
all_studies="luad skcm asthma asthma-adjusted"
studies=${*:-$all_studies}
mkdir -p results/real-data
cd results/real-data
# Reports record their commands. The symbolic link keeps machine-specific paths out of them.
ln -sfn "$data_directory" data

run_analysis() {
    output_directory=$1
    shift
    gxgbench fit "$@" -j "${JOBS:-1}" -o "$output_directory"
    gxgbench compare "$@" -r "${SPLITS:-10}" -j "${JOBS:-1}" -o "$output_directory"
    gxgbench report "$output_directory"
}

for study in $studies; do
    case $study in
    luad)
        run_analysis luad data/tcga_luad/luad.csv.gz --time month --event status --id sample --genes SLC25A13:FXYD1 \
            --where race.demographic=white --where tcga_tissue=primary --one-per tcga_patient \
            -m ptensor -m aplasso -m hierlasso -m sprinter -m glinternet -m iform -m hierbayes \
            -m glinternet:tuning=cv,refit=false
        ;;
    skcm)
        run_analysis skcm data/tcga_skcm/skcm.csv.gz --outcome logBreslow --id sample --drop age --drop gender \
            -m ptensor -m aplasso -m hiernet -m glinternet -m iform -m hierbayes \
            -m glinternet:tuning=cv,refit=false
        ;;
    asthma)
        run_analysis asthma data/asthma/asthma.csv.gz --outcome casecontrol --qc genica \
            --where 'country!=Belgium,Estonia' --drop age:smoke \
            -m logicfs -m logicreg -m mclogic -m boost -m epistasis -m mdr -m aplasso -m glinternet \
            -m hierbayes
        ;;
    asthma-adjusted)
        run_analysis asthma-adjusted data/asthma/asthma.csv.gz --outcome casecontrol --qc genica \
            --where 'country!=Belgium,Estonia' --covariate country --covariate gender --covariate age \
            --covariate bmi --covariate smoke -m epistasis -m aplasso -m glinternet
        ;;
    *)
        echo "Unknown study '$study': choose luad, skcm, asthma or asthma-adjusted." >&2
        exit 2
        ;;
    esac
done

if [ "$studies" = "$all_studies" ]; then
    python "$script_directory/../write_summary.py" $studies -o "$script_directory/summary.csv"
fi
