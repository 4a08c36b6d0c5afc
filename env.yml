# conda env create -f env.yml && conda activate automat
name: automat
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - bubblewrap
  - pip
  - pip:
      - -r requirements.txt
      - -e .
