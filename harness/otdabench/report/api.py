"""What report plugins subclass. Import these names from `otdabench`."""

from otdabench.api.plugin import Plugin


class Metric(Plugin):
    kind = "metric"


class Section(Plugin):
    kind = "section"


class Figure(Plugin):
    kind = "figure"


class Format(Plugin):
    kind = "format"
