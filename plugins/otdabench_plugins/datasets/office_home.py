"""Office-Home: 65 kinds of everyday object, in four domains."""

from otdabench.toolkit.download import Resource, drive_url
from otdabench_plugins.datasets.families import FamilyDomain


class _OfficeHome(FamilyDomain):
    benchmark = "office_home"
    resources = (
        Resource(
            "OfficeHomeDataset_10072016.zip",
            (drive_url("0B81rNlvomiwed0V1YUxQdC1uOTg", "0-2SNWq0CDAuWOBRRBL7ZZsw"),),
            "md5:b1c14819770c4448fd5b6d931031c91c",
        ),
    )


class Art(_OfficeHome):
    """Office-Home (Venkateswara et al.): 2,427 paintings and sketches."""

    name = "office-home/art"
    version = 1
    official_rows = 2_427
    folder = "Art"


class Clipart(_OfficeHome):
    """Office-Home (Venkateswara et al.): 4,365 pieces of clip art."""

    name = "office-home/clipart"
    version = 1
    official_rows = 4_365
    folder = "Clipart"


class Product(_OfficeHome):
    """Office-Home (Venkateswara et al.): 4,439 product photos without a background."""

    name = "office-home/product"
    version = 1
    official_rows = 4_439
    folder = "Product"


class RealWorld(_OfficeHome):
    """Office-Home (Venkateswara et al.): 4,357 camera photos."""

    name = "office-home/real-world"
    version = 1
    official_rows = 4_357
    folder = "Real World"
    listed_as = "Real"
