name: contextlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Pinned: 0.34.1 can no longer import a model from a folder of safetensors.
  - ollama=0.24.0=cpu*
  - pip:
      - -c constraints.txt
      - -e .
