#!/usr/bin/env bash
# Runs the core's tests on Windows Python under Wine, with the libraries of QGIS's Windows installer.
# Usage: test_on_windows.sh CONDA FOLDER [pytest arguments]
set -euo pipefail
conda=$1 folder=$2
shift 2
python=$folder/python

if [ ! -e "$folder/ready" ]; then
    "$conda" create --yes --quiet -p "$python" --platform win-64 -c conda-forge python=3.12
    python3 -m pip install --quiet --target "$python/Lib/site-packages" \
        --platform win_amd64 --python-version 3.12 --only-binary=:all: \
        numpy==1.26.4 scipy==1.13.0 geopandas jinja2 matplotlib openpyxl scikit-learn \
        pytest colorama tzdata
    rm -f "$python/DLLs/_wmi.pyd" # Wine 8 cannot load it
fi

export WINEPREFIX=$folder/prefix WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml="
export WINEPATH="Z:$python;Z:$python/Library/bin"
if [ ! -e "$folder/ready" ]; then
    winecfg -v win10
    touch "$folder/ready"
fi
wine "$python/python.exe" -m pytest -q "${@:-tests/core}" </dev/null 2>&1 | cat
