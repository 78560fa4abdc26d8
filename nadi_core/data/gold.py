from nadi_core.labels import LabelReader as LabelReader
