site_name: naslib-core
site_description: Fair, fast and repeatable neural architecture search
use_directory_urls: false
strict: true

theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy, toc.integrate]

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., spaces, optimizers, plugins]
          options:
            docstring_options: {returns_multiple_items: false}
            docstring_section_style: list
            filters: ["!^_", "!^(absent_side_tables|arrays|clip|inherits|not_an_architecture|obstacle|op_settings|open_pipeline|origin|plain_op|read_test|require_device|seconds_of|side_tables|trainer_factory|training_on)$"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorial-compare.md
      - tutorial-search.md
      - tutorial-plugin.md
      - coming-from-naslib.md
      - coming-from-nni.md
      - coming-from-optuna.md
  - How-to guides:
      - Compare:
          - studies.md
          - data.md
          - limits.md
          - transfer.md
          - predictors.md
      - Publish:
          - results.md
          - report.md
          - tuning-and-ablation.md
          - verifying.md
      - Search and train:
          - searching.md
          - own-models.md
          - training.md
          - weight-sharing.md
      - Extend:
          - writing-a-method.md
          - writing-a-space.md
          - writing-a-benchmark.md
          - surrogates.md
          - plugins.md
  - Explanations:
      - statistics.md
      - graph-bo.md
      - architecture.md
  - Measurements:
      - leaderboard.md
      - search-quality.md
      - reproduction.md
      - training-results.md
      - performance.md
  - Reference:
      - methods.md
      - benchmarks.md
      - spaces.md
      - glossary.md
      - upgrading.md
      - Python API:
          - api-core.md
          - api-torch.md
          - api-plugins.md
