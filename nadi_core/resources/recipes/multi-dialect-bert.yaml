format: 1
description: Multi-dialect-Arabic-BERT with BERT's own classifier, as in the NLP_DI paper.
members:
  - name: multi-dialect-bert
    kind: encoder
    settings:
      model: bashar-talafha/multi-dialect-bert-base-arabic
      preprocessing: marbert
      head: plain
      dropout: 0.1
      epochs: 4
      batch_size: 32
      learning_rate: 2.0e-5
notes:
  Terms: No licence was found for bashar-talafha/multi-dialect-bert-base-arabic.
