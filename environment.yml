# QGIS and everything the tests, the demo and the benchmarks need. `make env` builds it.
name: geodemo
channels:
  - conda-forge
dependencies:
  - qgis=3.44
  - python=3.12
  - sqlite>=3.45  # older builds clash with libsqlite, and `import qgis` fails
  - numba
  - scipy
  - matplotlib-base
  - pillow
  - postgis  # the tests start a server of their own
  - pyarrow  # this and shapely come with QGIS for Windows, and speed up large runs
  - shapely
  - pip
  - pip:
      - dask[distributed]
      - geopandas
      - libpysal
      - mypy
      - openpyxl
      - pandas
      - pygeoda
      - pytest
      - pytest-qgis
      - pytest-xdist
      - ruff
      - scikit-fuzzy
      - scikit-learn
      - scipy-stubs
