format: 1
description: One small linear classifier a dialect, for the NLP_DI paper's test for missing dialects.
members:
  - name: binary
    kind: one-vs-rest
    settings:
      kind: linear
      settings:
        max_features: 14000
