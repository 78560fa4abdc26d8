format: 1
description: Stages, context, two seeds and the search, at a size that a CPU can train.
members:
  - name: minilm
    kind: encoder
    data: staged
    seeds: [0, 1]
    settings: &minilm
      model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      preprocessing: normalised
      max_length: 40
      freeze_embeddings: true
      batch_size: 32
      learning_rate: 5.0e-5
      head_epochs: 5
      dropout: 0.1
      early_epochs: 1
      epochs: 2
  - name: minilm-context
    kind: context
    data: staged
    settings:
      <<: *minilm
      k: 1
      context_length: 64
      warm_epochs: 1
rule: probabilities
search: {smallest: 2, largest: 20}
