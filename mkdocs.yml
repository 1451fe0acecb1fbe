# `mkdocs build` writes the manual to build/site, and `mkdocs serve` shows it.
site_name: bench
site_dir: build/site
strict: true

# The README, the changelog and the reference results are pages too, so the site's root is the project's.
docs_dir: .
exclude_docs: |
  *
  !/README.md
  !/CHANGELOG.md
  !/docs/**
  !/reports/**
  /reports/runs/**
  !/assets/**
  !/search/**

theme:
  name: material
  font: false  # so that the pages ask no other site for anything
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - same-dir
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: false
            members_order: source
            filters: ["!^_"]

nav:
  - Start:
      - About: README.md
      - Tutorial: docs/tutorial.md
      - Glossary: docs/glossary.md
  - Data:
      - Sources: docs/data.md
      - Recordings: docs/recordings.md
      - Paradigms: docs/paradigms.md
      - Leakage and artefacts: docs/leakage.md
  - Benchmarks:
      - Models: docs/models.md
      - The adaptive decoder: docs/adaptive.md
      - Your own models: docs/extending.md
      - Protocols: docs/protocols.md
      - Statistics: docs/statistics.md
      - Reports: docs/reports.md
      - Comparing across datasets: docs/comparing.md
      - Studies: docs/studies.md
      - Explanations: docs/explain.md
  - Models in use:
      - Packaging and predicting: docs/predict.md
      - Audits: docs/audits.md
      - CI: docs/ci.md
  - Reference:
      - Python API: docs/api.md
      - Files and exit statuses: docs/formats.md
      - Performance: docs/performance.md
      - Reference results: reports/README.md
      - Architecture: docs/architecture.md
      - Changelog: CHANGELOG.md
