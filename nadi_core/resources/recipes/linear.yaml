format: 1
description: One linear member, which trains in seconds on a CPU.
members:
  - name: linear
    kind: linear
