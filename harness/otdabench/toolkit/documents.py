"""YAML files whose errors name their line, read as suites are."""

from otdabench.suite.document import Node as Node
from otdabench.suite.document import read_document as read_document
