"""Giving records of format 1, which have only a fingerprint, their versions."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from otdabench.hashing import digest
from otdabench.results.records import Manifest, Record
from otdabench.results.versions import DIGEST, subject

SOURCE_BYTES = "format 1:{}"
"""In a later fingerprint, a plugin's code as format 1 digested it: comments and all."""

_BUILT_IN_NAMES = {
    "dataset": """
        arrays cifar10 image-folder mnist mnist-5k mnist-m modern-office31/amazon
        modern-office31/dslr modern-office31/synthetic modern-office31/webcam
        office-caltech10/amazon office-caltech10/caltech office-caltech10/dslr
        office-caltech10/webcam office31/amazon office31/dslr office31/webcam stl10 svhn svhn-gray
        uci-digits usps
    """,
    "backbone": """
        identity picnn resnet18 resnet50 small-cnn strided-cnn timm
    """,
    "generator": """
        convex-ebm fsgd identity langevin pgd source
    """,
    "solver": """
        emd emd-laplace gaussian mm-r otlin pot-emd pot-l1l2 pot-lpl1 pot-otlin pot-sinkhorn
        sinkhorn sinkhorn-l1l2 sinkhorn-lpl1 sinkhorn-unbalanced w2gn
    """,
    "baseline": """
        can cdan cdan-e dan dann fine-tune fixmatch jan linear-probe mme nearest-mean
        nearest-neighbour pt-map refined-transport rsda-dann shot skada source-only
        source-transport symnets transport-match wdgrl
    """,
}
_VERSION_1 = {"protocol"} | {
    f"{kind} {name}" for kind, names in _BUILT_IN_NAMES.items() for name in names.split()
}


def upgraded(record: Record, manifest: Manifest) -> Record:
    """The built-ins count as version 1, unless the record's own folder had seen them change."""
    if record.format > 1:
        return record
    cell, parts = record.identity, record.fingerprint
    versions = {}
    for side, data in (("source", cell.source_data), ("target", cell.target_data)):
        if value := parts.get(f"data:{getattr(cell, side)}:{digest(data.model_dump())}"):
            versions[f"{side} data"] = DIGEST + value
        if f"dataset {data.use}" in _VERSION_1:
            versions[f"dataset {data.use}"] = "1"
    for part, value in parts.items():
        match part.split(":", 2):
            case ["code", *words]:
                name = " ".join(words)
                is_first = name in _VERSION_1 and manifest.fingerprint.get(part, value) == value
                versions[name] = "1" if is_first else DIGEST + value
            case ["data", "backbone" | "generator" | "solver" | "baseline" as kind, rest] if (
                ":" in rest
            ):
                versions[f"{kind} files"] = DIGEST + value
    if "backbone files" in versions and f"backbone {cell.backbone.use}" in _VERSION_1:
        # The built-ins of format 1 discarded the head in a user's weights. Version 1 keeps it.
        versions[f"backbone {cell.backbone.use}"] = "0"
    return record.model_copy(update={"versions": versions})


def matched(records: Sequence[Record | None], others: Iterable[Record]) -> list[Record | None]:
    """The records, with each format-1 digest replaced by the version that `others` give the same
    code or rows. Format 1 digested code with its comments, and rows with their notes."""
    if all(record is None or record.format > 1 for record in records):
        return list(records)
    known: dict[Hashable, set[tuple[str, str | None]]] = defaultdict(set)
    for other in others:
        for name, version in other.versions.items() if other.format > 1 else ():
            former = other.fingerprint.get(SOURCE_BYTES.format(name))
            known[subject(name, other.identity)].add((version, former))

    def present(record: Record, name: str, own: str) -> str:
        for version, former in known.get(subject(name, record.identity), ()):
            if name in ("source data", "target data"):
                lead = f"{getattr(record.identity, name.split()[0])}: "
                notes = [note[len(lead) :] for note in record.data_notes if note.startswith(lead)]
                former = digest(version.removeprefix(DIGEST), notes)
            if own == f"{DIGEST}{former}":
                return version
        return own

    def translated(record: Record) -> Record:
        versions = {name: present(record, name, own) for name, own in record.versions.items()}
        return record.model_copy(update={"versions": versions})

    return [translated(each) if known and each and each.format == 1 else each for each in records]
