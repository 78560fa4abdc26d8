format: 1
description: AraBERT v0.2, large, with further pretraining on tweets.
members:
  - name: arabertv02-twitter
    kind: encoder
    settings:
      model: aubmindlab/bert-large-arabertv02-twitter
      preprocessing: arabert-twitter
      max_length: 64
notes:
  Terms: The authors of aubmindlab/bert-large-arabertv02-twitter release it under share-alike terms.
