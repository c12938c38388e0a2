from bfexplorer.inference import warmup
from bfexplorer.inference.importance import adaptation


def test_the_kernels_that_a_second_worker_compiles_ahead_are_those_that_the_first_will_need(monkeypatch):
    def arguments(module, run):
        seen = set()
        for name in ("propose", "whitened_moments"):
            kernel = getattr(module, name)

            def spy(*values, kernel=kernel):
                seen.add((kernel, *map(kernel.typeof_pyval, values)))
                return kernel(*values)

            monkeypatch.setattr(module, name, spy)
        run()
        return seen

    ahead = arguments(warmup, warmup.load_proposals)
    assert len(ahead) == 2 and ahead <= arguments(adaptation, warmup.warm_up)
