"""The built-in baselines."""

import otdabench as ob
from otdabench_plugins.baselines.adamatch import AdaMatch
from otdabench_plugins.baselines.can import Can
from otdabench_plugins.baselines.cdan import Cdan, CdanE
from otdabench_plugins.baselines.controls import LinearProbe, NearestMean, NearestNeighbour
from otdabench_plugins.baselines.dan import Dan
from otdabench_plugins.baselines.dann import Dann
from otdabench_plugins.baselines.deepjdot import DeepJdot
from otdabench_plugins.baselines.fine_tune import FineTune
from otdabench_plugins.baselines.fixmatch import FixMatch
from otdabench_plugins.baselines.iwan import Iwan
from otdabench_plugins.baselines.jan import Jan
from otdabench_plugins.baselines.label_propagation import LabelPropagation
from otdabench_plugins.baselines.mcc import Mcc
from otdabench_plugins.baselines.mme import Mme
from otdabench_plugins.baselines.osbp import Osbp
from otdabench_plugins.baselines.pt_map import PtMap
from otdabench_plugins.baselines.refined_transport import RefinedTransport
from otdabench_plugins.baselines.rsda import RsdaDann
from otdabench_plugins.baselines.shot import Shot
from otdabench_plugins.baselines.skada_estimators import Skada
from otdabench_plugins.baselines.source_only import SourceOnly
from otdabench_plugins.baselines.source_transport import SourceTransport
from otdabench_plugins.baselines.spl import Spl
from otdabench_plugins.baselines.symnets import SymNets
from otdabench_plugins.baselines.transport_match import TransportMatch
from otdabench_plugins.baselines.wdgrl import Wdgrl


@ob.hookimpl
def otdabench_baselines() -> list[type[ob.Baseline]]:
    return [
        SourceOnly,
        NearestNeighbour,
        NearestMean,
        LinearProbe,
        SourceTransport,
        Skada,
        Spl,
        LabelPropagation,
        RefinedTransport,
        FineTune,
        Dann,
        Cdan,
        CdanE,
        Dan,
        Jan,
        Wdgrl,
        RsdaDann,
        SymNets,
        Can,
        Mcc,
        DeepJdot,
        AdaMatch,
        Iwan,
        Osbp,
        Shot,
        Mme,
        FixMatch,
        PtMap,
        TransportMatch,
    ]
