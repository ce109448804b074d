# The tools come from .venv, which `make lint` fills, so they have the versions that CI uses.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi, jupyter]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^src/.*\.pyi?$
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: .venv/bin/lint-imports
        language: system
        files: ^(src/.*\.py|pyproject\.toml)$
        pass_filenames: false
