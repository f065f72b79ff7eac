# Needs Python and make. Everything else goes into $(ENV), from conda-forge, PyPI and npm.
ENV ?= $(CURDIR)/.env/qgis
PYTHON ?= python3
OWN_MAMBA := $(CURDIR)/.env/mamba/bin/micromamba
CONDA ?= $(firstword $(shell command -v micromamba; command -v mamba; command -v conda; true) $(OWN_MAMBA))
RUN = $(CONDA) run -p $(ENV) env PROJ_NETWORK=OFF QT_QPA_PLATFORM=offscreen
READY = $(ENV)/.ready
QT6 = $(ENV)/qt6
BROWSER_TOOLS = $(ENV)/playwright
# Node.js comes from conda-forge only if it is not on the PATH.
OWN_NODE := $(if $(shell command -v npm; true),,$(CURDIR)/.env/node/bin/npm)
export PATH := $(if $(OWN_NODE),$(dir $(OWN_NODE)):)$(PATH)
# Each process has its own QGIS profile, PostGIS server and scratch folders. 0 runs the tests in one.
JOBS ?= 2
PARALLEL = -n $(JOBS) --dist loadfile
DEMO = $(CURDIR)/build/demo
DOWNLOADS = resources/sample/downloads
QGIS_PROCESS = $(RUN) QGIS_CUSTOM_CONFIG_PATH=$(DEMO)/config qgis_process

.PHONY: env library test test-core test-plugin test-qt6 test-web test-windows lint zip demo bench
.PHONY: quality papers gpu desktop clean

env: $(READY)

$(OWN_MAMBA):
	$(PYTHON) -m pip install --quiet --target .env/rattler py-rattler
	PYTHONPATH=.env/rattler $(PYTHON) tools/ensure_micromamba.py .env/mamba

$(READY): environment.yml | $(filter $(OWN_MAMBA),$(CONDA))
	$(CONDA) env create --yes --quiet -p $(ENV) -f environment.yml
	touch $@

# Apart from the environment's own packages, where it cannot meet QGIS's PyQt5.
$(QT6)/.ready: $(READY)
	$(RUN) python -m pip install --quiet --upgrade --target $(QT6) PyQt6
	touch $@

$(CURDIR)/.env/node/bin/npm: | $(filter $(OWN_MAMBA),$(CONDA))
	$(CONDA) create --yes --quiet -p $(CURDIR)/.env/node -c conda-forge nodejs

# The web map's library, as package.json pins it.
library: | $(OWN_NODE)
	$(PYTHON) tools/fetch_library.py

node_modules/.ready: package-lock.json | $(OWN_NODE)
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(BROWSER_TOOLS)/.ready: $(READY)
	$(RUN) python -m pip install --quiet --upgrade --target $(BROWSER_TOOLS) playwright
	touch $@

# Separate runs, since the plugin imports the core under another name, and one Qt excludes another.
test: test-qt6 test-web test-core test-plugin

test-core: $(READY) library
	$(RUN) python -m pytest -q $(PARALLEL) -p no:pytest_qgis tests/core

test-plugin: $(READY) library
	$(RUN) python -m pytest -q $(PARALLEL) tests/plugin

# Qt 6 takes its system libraries, such as libEGL, from the environment.
test-qt6: $(QT6)/.ready
	$(RUN) PYTHONPATH=$(QT6) LD_LIBRARY_PATH=$(ENV)/lib QT_PLUGIN_PATH= \
		python -m pytest -q -p no:pytest_qgis tests/qt6

test-web: $(BROWSER_TOOLS)/.ready library
	$(RUN) PYTHONPATH=$(BROWSER_TOOLS) python tools/ensure_chromium.py
	$(RUN) PYTHONPATH=$(BROWSER_TOOLS) python -m pytest -q -p no:pytest_qgis tests/web

# Needs Wine, and micromamba as CONDA.
test-windows: library | $(filter $(OWN_MAMBA),$(CONDA))
	tools/test_on_windows.sh $(CONDA) $(CURDIR)/.env/windows

# mypy needs the plugin's folder to have the plugin's name.
lint: $(READY) node_modules/.ready
	npx --no-install biome ci
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	folder=$$(mktemp -d) && ln -s $(CURDIR) $$folder/geodemo && cd $$folder && \
	$(RUN) mypy --config-file geodemo/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache \
		geodemo/__init__.py geodemo/geodemo_cluster geodemo/processing_provider geodemo/ui; \
	status=$$?; rm -r $$folder; exit $$status

zip: library
	$(PYTHON) tools/build_zip.py

demo: $(READY) zip
	rm -rf $(DEMO)
	$(PYTHON) -m zipfile -e dist/geodemo.zip $(DEMO)/config/profiles/default/python/plugins
	$(QGIS_PROCESS) plugins enable geodemo
	$(QGIS_PROCESS) run geodemo:assemble -- INPUT=$(DOWNLOADS)/leicester_boundaries.gpkg \
		TABLES=$(DOWNLOADS)/tables OUTPUT=$(DEMO)/assembled.gpkg REPORT=$(DEMO)/assembled.html
	$(QGIS_PROCESS) run geodemo:classify -- INPUT=$(DEMO)/assembled.gpkg \
		CLUSTERS=8 LEVELS=3 OUTPUT=$(DEMO)/leicester.gpkg REPORT=$(DEMO)/leicester.html
	$(RUN) python tools/render_map.py $(DEMO)/leicester.gpkg $(DEMO)/leicester.png
	@echo "Wrote $(DEMO)/leicester.gpkg, .html and .png"

bench: $(READY) library
	$(RUN) python -m benchmarks $(ONLY)

quality: $(READY)
	$(RUN) python -m benchmarks quality

papers: $(READY)
	$(RUN) python -m benchmarks papers

# On the Python at hand, which needs CuPy, SciPy and pytest, but no QGIS.
gpu:
	$(PYTHON) -c "import cupy"
	$(PYTHON) -m pytest -q -p no:pytest_qgis tests/gpu
	$(PYTHON) -m benchmarks gpu

# Needs xvfb-run. It renews the screenshots in docs/images.
desktop: $(READY) library
	$(RUN) python tools/drive_desktop.py

clean:
	rm -rf build dist
