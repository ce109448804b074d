site_name: whyword
site_description: Find a text classifier's shortcuts, mend them, and keep them out.
strict: true
# So that the pages also open straight from the disk.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
watch: [src]

nav:
  - Start here:
      - README.md
      - getting-started.md
  - Tasks:
      - audit.md
      - live.md
      - repair.md
      - check.md
      - explaining.md
      - explore.md
      - counterfactuals.md
      - evaluating.md
      - report.md
      - long-runs.md
      - models.md
      - prompts.md
      - data.md
  # Look-up material only. tests/test_manual.py counts the words of every other page.
  - Reference:
      - commands.md
      - api.md
      - methods.md
      - audit-methods.md
      - formats.md
      - architecture.md
  - Evidence:
      - quality.md
      - choosing.md
      - performance.md
      - reproduction.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The reader's own fonts: the site loads nothing from another host.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # The source is read and never imported, so the build needs no torch.
            allow_inspection: false
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            docstring_section_style: list
            extensions: [docs/docstrings.py]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
