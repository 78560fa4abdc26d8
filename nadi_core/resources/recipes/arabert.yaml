format: 1
description: AraBERT with BERT's own classifier, as in the NLP_DI paper.
members:
  - name: arabert
    kind: encoder
    settings:
      model: aubmindlab/bert-base-arabert
      preprocessing: arabert
      head: plain
      dropout: 0.1
      epochs: 4
      batch_size: 32
      learning_rate: 2.0e-5
notes:
  Terms: The authors of aubmindlab/bert-base-arabert release it under share-alike terms.
