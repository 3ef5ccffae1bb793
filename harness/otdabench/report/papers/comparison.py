"""Results against the papers: their numbers, and their claims."""

from otdabench.report.boards import arrange
from otdabench.report.document import Document
from otdabench.report.papers.claims import claim_blocks
from otdabench.report.papers.matching import find_matches
from otdabench.report.papers.numbers import published_blocks
from otdabench.report.tables.remarks import caveats, provenance
from otdabench.results.loading import Results


def against_papers(results: Results) -> Document:
    boards = arrange(results.cells)
    blocks = [
        *claim_blocks(boards),
        *published_blocks(find_matches(boards, results.published)),
        *caveats(results),
        *provenance(results),
    ]
    return Document(f"{results.title} against the papers", blocks)
