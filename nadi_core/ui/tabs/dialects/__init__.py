"""The Dialects tab: a set's shares, a sample to correct them by, and how its groups differ."""

from nadi_core.ui.tab import Tab
from nadi_core.ui.tabs.dialects.labelling import clear_labels, draw_sheet, import_sheet, set_label
from nadi_core.ui.tabs.dialects.view import download, view

TAB = Tab(
    "dialects",
    view,
    actions=[download, set_label, clear_labels, draw_sheet, import_sheet],
    script="dialects",
)
