# Versions are stated once, in pyproject.toml, from which pip takes the rest.
name: bfexplorer
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --editable .[notebooks]
