"""VisDA-2017: twelve classes, rendered and photographed. Its archives have no known checksum."""

from otdabench.toolkit.download import Resource
from otdabench_plugins.datasets.families import FamilyDomain

_SITE = "http://csr.bu.edu/ftp/visda17/clf"


class Synthetic(FamilyDomain):
    """VisDA-2017 (Peng et al.): 152,397 renderings, its training set."""

    name = "visda/synthetic"
    version = 1
    official_rows = 152_397
    folder = "train"
    own_archive = True
    resources = (Resource("train.tar", (f"{_SITE}/train.tar",)),)


class Real(FamilyDomain):
    """VisDA-2017 (Peng et al.): 55,388 photos, its validation set."""

    name = "visda/real"
    version = 1
    official_rows = 55_388
    folder = "validation"
    own_archive = True
    resources = (Resource("validation.tar", (f"{_SITE}/validation.tar",)),)
