format: 1
members:
  - name: finished
    kind: encoder
    settings: &tiny {model: base, head_size: 16, epochs: 3, learning_rate: 0.01}
  - {name: stopped, kind: encoder, seeds: [1], settings: *tiny}
