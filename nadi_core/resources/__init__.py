"""What ships beside the code: the model, the recipes, the labels and the sample."""

from pathlib import Path

SHIPPED_MODEL = Path(__file__).parent / "model"
SHIPPED_LEXICON = Path(__file__).parent / "lexicon"
SHIPPED_HABITS = Path(__file__).parent / "typing_habits.safetensors"
# The templates, strings, style sheets and scripts of the app and of the HTML reports.
WEB = Path(__file__).parent / "web"
