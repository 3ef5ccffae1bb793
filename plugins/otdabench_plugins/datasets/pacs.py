"""PACS: seven classes in four styles."""

from otdabench.toolkit.download import Resource, drive_url
from otdabench_plugins.datasets.families import FamilyDomain


class _Pacs(FamilyDomain):
    official_side = 227
    official_suffix = (".jpg", ".png")
    resources = (
        Resource(
            "PACS.zip",
            (drive_url("1JFr8f805nMUelQWWmfnJR3y4_SYoN5Pd"),),
            "md5:fd5db817f7cdafeef3bfd525aaf9b42e",
        ),
    )


class ArtPainting(_Pacs):
    """PACS (Li, Yang, Song and Hospedales): 2,048 paintings."""

    name = "pacs/art-painting"
    version = 1
    official_rows = 2_048
    folder = "art_painting"


class Cartoon(_Pacs):
    """PACS (Li, Yang, Song and Hospedales): 2,344 cartoons."""

    name = "pacs/cartoon"
    version = 1
    official_rows = 2_344


class Photo(_Pacs):
    """PACS (Li, Yang, Song and Hospedales): 1,670 photos."""

    name = "pacs/photo"
    version = 1
    official_rows = 1_670


class Sketch(_Pacs):
    """PACS (Li, Yang, Song and Hospedales): 3,929 sketches."""

    name = "pacs/sketch"
    version = 1
    official_rows = 3_929
