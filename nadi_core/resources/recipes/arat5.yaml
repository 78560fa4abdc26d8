format: 1
description: AraT5, trained to write the label.
members:
  - name: arat5
    kind: generative
    settings:
      model: UBC-NLP/AraT5-base
      preprocessing: marbert
notes:
  Terms: Fine-tuned from UBC-NLP/AraT5-base, which its authors release for research only.
