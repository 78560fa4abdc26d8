format: 1
description: XLM-R, the multilingual baseline.
members:
  - name: xlm-r
    kind: encoder
    settings:
      model: FacebookAI/xlm-roberta-base
      preprocessing: none
