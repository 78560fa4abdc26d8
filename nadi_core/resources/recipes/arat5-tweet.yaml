format: 1
description: AraT5 pretrained on tweets, trained to write the label.
members:
  - name: arat5-tweet
    kind: generative
    settings:
      model: UBC-NLP/AraT5-tweet-base
      preprocessing: marbert
notes:
  Terms: The authors of UBC-NLP/AraT5-tweet-base release it for research only.
