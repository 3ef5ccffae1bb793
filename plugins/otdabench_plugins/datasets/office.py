"""Photos of 31 kinds of office object, in several domains."""

from otdabench.toolkit.download import Resource, drive_url
from otdabench_plugins.datasets.families import FamilyDomain


class _Office31(FamilyDomain):
    benchmark = "office"
    official_side = 300
    resources = (
        Resource(
            "domain_adaptation_images.tar.gz",
            (drive_url("0B4IapRTv9pJ1WGZVd1VDMmhwdlE", "0-gNMHVtZfRAyO_t2_WrOunA"),),
            "md5:1b536d114869a5a8aa4580b89e9758fb",
        ),
    )


class Office31Amazon(_Office31):
    """Office-31 (Saenko, Kulis, Fritz and Darrell): 2,817 product photos from a web shop."""

    name = "office31/amazon"
    version = 1
    official_rows = 2_817


class Office31Dslr(_Office31):
    """Office-31 (Saenko, Kulis, Fritz and Darrell): 498 photos from an SLR camera."""

    name = "office31/dslr"
    version = 1
    official_rows = 498
    official_side = 1_000


class Office31Webcam(_Office31):
    """Office-31 (Saenko, Kulis, Fritz and Darrell): 795 photos from a webcam."""

    name = "office31/webcam"
    version = 1
    official_rows = 795


class _ModernOffice31(FamilyDomain):
    official_side = 300
    resources = (
        Resource(
            "Modern-Office-31.zip",
            (drive_url("1p7ecv9kP3YbmdiY49vSjTaG0Aw51n26x"),),
            "sha256:da02da26ec456def6af39d32c794070cb51a3b5696489172f70f69f2da2f1a63",
        ),
    )


class ModernAmazon(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): Office-31's product photos, 834 replaced."""

    name = "modern-office31/amazon"
    version = 1
    official_rows = 2_817


class ModernDslr(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): Office-31's 498 SLR photos."""

    name = "modern-office31/dslr"
    version = 1
    official_rows = 498
    official_side = 1_000


class ModernSynthetic(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): 3,100 rendered pictures."""

    name = "modern-office31/synthetic"
    version = 1
    official_rows = 3_100
    official_side = 0  # Not known.


class ModernWebcam(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): Office-31's 795 webcam photos."""

    name = "modern-office31/webcam"
    version = 1
    official_rows = 795
