format: 1
description: The first MARBERT.
members:
  - name: marbert
    kind: encoder
    settings:
      model: UBC-NLP/MARBERT
      preprocessing: marbert
notes:
  Terms: The authors of UBC-NLP/MARBERT release it for research only.
