site_name: vnm_bayes
strict: true
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [tables, pymdownx.superfences]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocs-jupyter:
      include_requirejs: false
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            members_order: source
            show_source: false
            show_bases: false
nav:
  - index.md
  - Guides: [fitting.md, files.md, recipes.md, uncertainty.md, comparing.md, studies.md, rivals.md, extending.md, portfolios.md, questions.md]
  - Notebooks:
      - notebooks/1-quick-start.ipynb
      - notebooks/2-mle-and-posterior.ipynb
      - notebooks/3-portfolios.ipynb
      - notebooks/4-question-design.ipynb
      - notebooks/5-the-papers-experiments.ipynb
      - notebooks/6-a-lesson-on-choice-noise.ipynb
      - notebooks/7-analysing-a-study.ipynb
      - notebooks/8-the-model-in-pymc.ipynb
  - Background: [methods.md, measurements.md, paper.md, reproduction.md]
  - reference.md
  - contributing.md
