"""Amazon product reviews as text, positive or negative, in four departments."""

import csv
import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

import otdabench as ob
from otdabench.toolkit.download import Resource, extract, find_in, install
from otdabench_plugins.datasets.csv_files import TextFormat, read_csv
from otdabench_plugins.datasets.labels import class_names, labelled_domain
from otdabench_plugins.datasets.tables import Selection
from otdabench_plugins.datasets.texts import TextDataset

_DOMAINS = ("books", "dvd", "electronics", "kitchen")
_CLASSES = ("negative", "positive")
_OFFICIAL_ROWS = 2_000


class _Reviews(TextDataset):
    """Kept as `amazon-reviews/DOMAIN.csv`, with the columns `text` and `label`."""

    resources: ClassVar[tuple[Resource, ...]] = (
        Resource(
            "domain_sentiment_data.tar.gz",
            ("https://www.cs.jhu.edu/~mdredze/datasets/sentiment/domain_sentiment_data.tar.gz",),
        ),
    )

    def files(self, data_dir: Path) -> list[Path]:
        return [data_dir / f"{self.name}.csv", *self.encoder_files()]

    def is_present(self, data_dir: Path) -> bool:
        return self.files(data_dir)[0].is_file()

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        install(self, data_dir, self.resources, _convert, archives)

    def load(self, data_dir: Path) -> ob.Domain:
        file = self.files(data_dir)[0]
        try:
            table = read_csv(file, Selection("label", (), (), "text"), TextFormat())
            assert table.labels is not None and table.texts is not None
            labels = class_names(table.labels, table.place)
        except ob.InputError as error:
            raise ob.InputError(f"{file}: {error}") from error
        notes = []
        if len(labels) != _OFFICIAL_ROWS:
            notes.append(f"{len(labels):,} reviews in place of {_OFFICIAL_ROWS:,}")
        return labelled_domain([(ob.Arrays(self.encoded(table.texts)), labels)], notes)


def _convert(files: Sequence[Path], staged: Path) -> None:
    unpacked = staged.parent / "unpacked"
    extract(files[0], unpacked, lambda name: Path(name).stem in _CLASSES)
    for domain in _DOMAINS:
        with (staged / f"{domain}.csv").open("w", encoding="utf-8", newline="") as table:
            writer = csv.writer(table)
            writer.writerow(["text", "label"])
            for label in _CLASSES:
                # The kitchen's folder is `kitchen_&_housewares`.
                reviews = list(_texts(find_in(unpacked, f"{domain}*/{label}.review")))
                if not reviews:
                    raise ValueError(f"it holds no {label} reviews of {domain}")
                writer.writerows((text, label) for text in reviews)


def _texts(file: Path) -> Iterator[str]:
    """Each review's title and text. The files look like XML, but no XML parser takes them."""
    content = file.read_text(encoding="utf-8", errors="replace")
    for review in re.findall(r"<review>(.*?)</review>", content, re.DOTALL):
        parts = re.findall(r"<(title|review_text)>(.*?)</\1>", review, re.DOTALL)
        yield "\n".join(html.unescape(text.strip()) for _, text in parts)


class Books(_Reviews):
    """Amazon reviews (Blitzer, Dredze and Pereira): 2,000 reviews of books."""

    name = "amazon-reviews/books"
    version = 1


class Dvd(_Reviews):
    """Amazon reviews (Blitzer, Dredze and Pereira): 2,000 reviews of DVDs."""

    name = "amazon-reviews/dvd"
    version = 1


class Electronics(_Reviews):
    """Amazon reviews (Blitzer, Dredze and Pereira): 2,000 reviews of electronics."""

    name = "amazon-reviews/electronics"
    version = 1


class Kitchen(_Reviews):
    """Amazon reviews (Blitzer, Dredze and Pereira): 2,000 reviews of kitchen goods."""

    name = "amazon-reviews/kitchen"
    version = 1
