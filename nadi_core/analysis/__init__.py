"""Scoring a system against gold labels, and finding out where and why it goes wrong.

An `Evaluation` holds one system's answers beside the gold labels, and most of the rest is functions
of it. Every macro-F1 comes from `metrics.IndicatorMatrices`.

How good is a system?
    `evaluation/`, `metrics` and `summary`. `file_evaluation` is all of `nadi evaluate`, `files/`
    reads its gold labels and predictions, and `shared_tasks/` knows NADI's submissions.
Is it better than another, and can its score be believed?
    `comparison` and `ranking`; `trust` for its confidence, and `leaks` for copied rows.
Where does it go wrong?
    `confusions`, `tags`, `selection` for the rows behind a figure, and `projection` for the map.
Why did it give that answer?
    `explanation`, `evidence` for each word's effect, `words/` and `probes/`.
Are the gold labels right?
    `audit/` finds suspects, `sheets` asks native speakers, and `verdicts/` applies what they say.
"""
