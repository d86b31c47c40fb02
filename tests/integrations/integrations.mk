# Tests with other RL frameworks, Ray, and the oldest Gymnasium and PettingZoo, in an environment of their own.
PYTHON ?= python3
INTEGRATIONS := .venv-integrations

.PHONY: test-integrations
test-integrations: $(INTEGRATIONS)/installed
	$(INTEGRATIONS)/bin/python -m pytest -m integration tests/integrations

$(INTEGRATIONS)/installed: pyproject.toml constraints.txt tests/integrations/requirements.txt tests/integrations/oldest.txt
	$(PYTHON) -m venv $(INTEGRATIONS)
	$(INTEGRATIONS)/bin/python -m pip install -q -c constraints.txt -r tests/integrations/requirements.txt -e ".[train]"
	rm -rf $(INTEGRATIONS)/oldest
	$(INTEGRATIONS)/bin/python -m pip install -q --no-deps --target $(INTEGRATIONS)/oldest -r tests/integrations/oldest.txt
	touch $@
