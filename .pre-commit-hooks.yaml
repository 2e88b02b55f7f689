# A change to one file, or its deletion, can break another: both hooks check the whole project.
- id: nifra
  name: nifra check
  description: Whole-app lints, and pyright against the project's own environment.
  entry: nifra check
  language: python
  pass_filenames: false
  always_run: true

- id: nifra-lints
  name: nifra check --lints-only
  description: Whole-app lints alone; needs neither node nor the project's environment.
  entry: nifra check --lints-only
  language: python
  pass_filenames: false
  always_run: true
