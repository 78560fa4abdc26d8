format: 1
description: AraT5, trained to write the label.
members:
  - name: arat5
    kind: generative
    settings:
      model: UBC-NLP/AraT5-base
      preprocessing: marbert
notes:
  Terms: The authors of UBC-NLP/AraT5-base release it for research only.
