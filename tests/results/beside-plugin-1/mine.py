import otdabench as ob


class Mine(ob.Baseline):
    name = "mine"

    def fit(self, episode):
        return lambda rows: episode.model.logits(rows.features).argmax(dim=1)


@ob.hookimpl
def otdabench_baselines():
    return [Mine]
