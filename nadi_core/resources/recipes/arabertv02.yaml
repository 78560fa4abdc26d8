format: 1
description: AraBERT v0.2, base.
members:
  - name: arabertv02
    kind: encoder
    settings:
      model: aubmindlab/bert-base-arabertv02
      preprocessing: arabert
notes:
  Terms: The authors of aubmindlab/bert-base-arabertv02 release it under share-alike terms.
