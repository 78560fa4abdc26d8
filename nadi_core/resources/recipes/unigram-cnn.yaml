format: 1
description: The CNN of Kim et al. (2016) over Unigram sub-words, as in the NLP_DI paper.
members:
  - name: unigram-cnn
    kind: cnn
    settings:
      pieces: unigram
      # The paper's choice for NADI 2022. train/vocabulary_sweep.py chooses one for other data.
      vocabulary: 20045
      embedding: 32
      from_contexts: false
      maps: [50, 100, 150, 200, 200, 200, 200]
      activation: tanh
      highways: 2
      dropout: 0.5
      piece_dropout: 0.0
      epochs: 10
      batch_size: 128
      learning_rate: 4.0e-3
      weight_decay: 0.01
      # The paper trains on the rows as they are. nadi's own defaults balance the labels.
      label_cap: null
      remove_prior: false
