site_name: rir-plugin
site_dir: build/site
use_directory_urls: false # so that the pages open from disk
theme: readthedocs
exclude_docs: "*.py"
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/assembled]
          options:
            allow_inspection: false # importing every kernel would need every instruction set
            extensions: [docs/runtime_docstrings.py]
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
              returns_named_value: false
              returns_multiple_items: false
            filters: ["!^_", "!^answer$"] # that method is for the server, and its types may change
nav:
  - index.md
  - data.md
  - lists.md
  - running.md
  - live.md
  - choosing.md
  - matrices.md
  - recbole.md
  - spark.md
  - Reference:
      - reference/api.md
      - reference/api-adapters.md
      - reference/commands.md
      - reference/settings.md
      - reference/limits.md
      - reference/files.md
      - reference/glossary.md
  - method.md
  - Results:
      - results/index.md
      - results/next.md
      - results/shop.md
      - results/ranking.md
      - results/training.md
      - results/serving.md
      - results/papers.md
  - development.md
