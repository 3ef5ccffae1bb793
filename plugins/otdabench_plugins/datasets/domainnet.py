"""DomainNet-126: the four domains and 126 classes that Saito et al. took from DomainNet."""

from otdabench.toolkit.download import Resource
from otdabench_plugins.datasets.families import FamilyDomain


def _archive(path: str, md5: str) -> tuple[Resource, ...]:
    url = f"http://csr.bu.edu/ftp/visda/2019/multi-source/{path}"
    return (Resource(path.rpartition("/")[2], (url,), f"md5:{md5}"),)


class _DomainNet(FamilyDomain):
    benchmark = "multi"
    listed_only = True
    own_archive = True


class Clipart(_DomainNet):
    """DomainNet-126 (Peng et al.; Saito et al.): 18,703 pieces of clip art."""

    name = "domainnet-126/clipart"
    version = 1
    official_rows = 18_703
    resources = _archive("groundtruth/clipart.zip", "cd0d8f2d77a4e181449b78ed62bccf1e")


class Painting(_DomainNet):
    """DomainNet-126 (Peng et al.; Saito et al.): 31,502 paintings."""

    name = "domainnet-126/painting"
    version = 1
    official_rows = 31_502
    resources = _archive("groundtruth/painting.zip", "1ae32cdb4f98fe7ab5eb0a351768abfd")


class Real(_DomainNet):
    """DomainNet-126 (Peng et al.; Saito et al.): 70,358 photos."""

    name = "domainnet-126/real"
    version = 1
    official_rows = 70_358
    resources = _archive("real.zip", "dcc47055e8935767784b7162e7c7cca6")


class Sketch(_DomainNet):
    """DomainNet-126 (Peng et al.; Saito et al.): 24,582 sketches."""

    name = "domainnet-126/sketch"
    version = 1
    official_rows = 24_582
    resources = _archive("sketch.zip", "658d8009644040ff7ce30bb2e820850f")
