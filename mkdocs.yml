site_name: vnm_bayes
strict: true
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
hooks: [.mkdocs/hooks.py]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocs-jupyter:
      include_source: true
      no_prompt: true
      markdown_cell_processor: mkdocs
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            extensions: [.mkdocs/defaults.py]
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            members_order: source
            show_source: false
            show_bases: false
nav:
  - Get started:
      - Overview: index.md
      - notebooks/1-quick-start.ipynb
  - Fit one person:
      - fitting.md
      - uncertainty.md
      - comparing.md
      - rivals.md
      - "Notebook: MLE and posterior": notebooks/2-mle-and-posterior.ipynb
  - Read your files: [files.md, recipes.md]
  - Analyse a study:
      - studies.md
      - "Notebook: a real study": notebooks/7-analysing-a-study.ipynb
  - Advise a client:
      - questions.md
      - portfolios.md
      - "Notebook: portfolios": notebooks/3-portfolios.ipynb
      - "Notebook: question designs": notebooks/4-question-design.ipynb
  - Teach:
      - teaching.md
      - A short course:
          - notebooks/6-course/1-choice-noise.ipynb
          - notebooks/6-course/2-the-mle.ipynb
          - notebooks/6-course/3-the-posterior.ipynb
          - notebooks/6-course/4-which-interval.ipynb
          - notebooks/6-course/5-your-class.ipynb
      - Solutions:
          - notebooks/6-course/solutions/1-choice-noise.ipynb
          - notebooks/6-course/solutions/2-the-mle.ipynb
          - notebooks/6-course/solutions/3-the-posterior.ipynb
          - notebooks/6-course/solutions/4-which-interval.ipynb
          - notebooks/6-course/solutions/5-your-class.ipynb
  - Extend:
      - extending.md
      - "Notebook: the model in PyMC": notebooks/8-the-model-in-pymc.ipynb
      - contributing.md
  - Look things up:
      - reference.md
      - methods.md
      - measurements.md
      - paper.md
      - reproduction.md
      - "Notebook: the paper's experiments": notebooks/5-the-papers-experiments.ipynb
