# PYTHON chooses the interpreter that `make setup` builds on. ARGS goes to pytest or to the demo.
PYTHON ?= python3
VENV ?= .venv
GAZEBO ?= .venv-gazebo
REALTIME ?= build/realtime
ISOLATED ?= scripts/isolated

# A sourced ROS must not reach into these environments, which have an rclpy of their own.
unexport PYTHONPATH PYTHONHOME LD_LIBRARY_PATH AMENT_PREFIX_PATH ROS_DISTRO _ROS_WHEELS_BOOTSTRAP_COMPLETE
# uv compiles nothing as it installs, so each process would do it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup test demo lint docs setup-gazebo test-gazebo setup-realtime test-realtime lint-realtime

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1|\2/p' Makefile | awk -F'|' '{printf "%-19s %s\n", $$1, $$2}'

setup: $(VENV)/.ready ## Make .venv, with the package and ROS wheels in it

test: setup ## Run the tests that need no Gazebo
	$(ISOLATED) 5000 $(VENV)/bin/python -m pytest -m "not gazebo" $(ARGS)

demo: setup ## Watch three real nodes learn a simulated arm
	$(ISOLATED) 900 $(VENV)/bin/python -m probdyn_ros.nodes.demo $(ARGS)

lint: setup ## Run ruff on all code, and mypy on the source
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

docs: setup ## Write the tables of settings in docs/, and config/default.yaml
	$(VENV)/bin/python scripts/generate_docs.py

setup-gazebo: $(GAZEBO)/.ready ## Make .venv-gazebo, with Gazebo Harmonic from conda-forge (3 GB)

test-gazebo: setup-gazebo ## Run the tests that need Gazebo
	$(GAZEBO)/bin/python -c "import rclpy, gz.sim8"
	CONDA_PREFIX="$(abspath $(GAZEBO))" PATH="$(abspath $(GAZEBO))/bin:$$PATH" \
		$(ISOLATED) 3600 $(GAZEBO)/bin/python -m pytest -m gazebo $(ARGS)

setup-realtime: setup ## Install the Debian packages that the C++ core needs, and configure its build
	scripts/debian-packages cmake g++ libeigen3-dev liburdfdom-headers-dev nlohmann-json3-dev clang-format clang-tidy
	cmake -S probdyn_controllers/core -B $(REALTIME) -Wno-dev --log-level=ERROR -DPROBDYN_TESTS=ON \
		-DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_PREFIX_PATH="$$($(VENV)/bin/python -m cmeel cmake 2>/dev/null)"

test-realtime: setup-realtime ## Build the C++ core with warnings as errors, and test it
	cmake --build $(REALTIME) --parallel 2
	PROBDYN_REALTIME=$(REALTIME) $(VENV)/bin/python -m pytest -m realtime test/realtime test/control $(ARGS)

lint-realtime: setup-realtime ## Run clang-format on all C++, and clang-tidy on the core
	clang-format --dry-run --Werror $$(find probdyn_controllers -name '*.[ch]pp')
	clang-tidy --quiet -p $(REALTIME) probdyn_controllers/core/src/*.cpp

$(VENV)/.ready: setup.py
	scripts/make-environment $(VENV) $(PYTHON) --editable ".[ros,test,lint]"
	touch $@

$(GAZEBO)/bin/gz:
	@command -v micromamba >/dev/null || { echo "Gazebo comes from conda-forge: install micromamba" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(abspath $(GAZEBO))" --override-channels --channel conda-forge \
		python=3.11 pip gz-sim8-python gz-math7-python

$(GAZEBO)/.ready: setup.py | $(GAZEBO)/bin/gz
	scripts/make-environment $(GAZEBO) $(GAZEBO)/bin/python --editable ".[ros,all]" pytest psutil threadpoolctl
	touch $@
