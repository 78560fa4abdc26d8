"""The old place of `check_fits_sheet`."""

from nadi_core.data.formats import check_fits_sheet as check_fits_sheet
