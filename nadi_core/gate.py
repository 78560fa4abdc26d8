"""Which texts hold no Arabic to judge."""

from nadi_core.text import MAX_TEXT_LENGTH, Batch

EMPTY = "the text is empty"
TOO_LONG = f"the text is longer than {MAX_TEXT_LENGTH:,} characters"
NO_WORDS = "the text has no words"
OTHER_SCRIPT = "the text is not in Arabic script"
OTHER_LANGUAGE = "the text is in another language that uses Arabic script"


def reasons_to_decline(batch: Batch) -> list[str | None]:
    return [
        EMPTY if not raw.strip() else None if words else OTHER_SCRIPT
        for raw, words in zip(batch.raw, batch.normalised, strict=True)
    ]
