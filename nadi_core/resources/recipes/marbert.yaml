format: 1
description: The first MARBERT.
members:
  - name: marbert
    kind: encoder
    settings:
      model: UBC-NLP/MARBERT
      preprocessing: marbert
notes:
  Terms: Fine-tuned from UBC-NLP/MARBERT, which its authors release for research only.
