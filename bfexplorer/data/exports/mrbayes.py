"""MrBayes files with exactly our model and priors, so that any result can be checked."""

import re
from collections.abc import Iterable, Iterator

from bfexplorer.data.exports.writing import charsets, data_block, renamings, site_ranges, with_plain_names
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS, SEPARATE, parse_models
from bfexplorer.models.substitution import SubstitutionModel

GENERATIONS = 1_000_000
STEPS = 50
_MAX_CATEGORIES = 19
_MAX_INTEGER = 2**31 - 1


def stepping_stone_file(
    gene_set: GeneSet,
    *,
    sharing: str = CONCATENATED,
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
    generations: int = GENERATIONS,
    runs: int = 2,
    seed: int | None = None,
) -> str:
    """A NEXUS file on which `mb FILE` estimates one model's marginal likelihood (Xie et al. 2011).

    For SEPARATE it analyses each gene in turn, and the estimates are to be summed. Each analysis is `runs`
    independent, unheated chains of `generations` each. Priors that MrBayes cannot express raise InputError.
    """
    if len(parse_models(sharing)) > 1:
        raise InputError(f"One MrBayes file holds one of {', '.join(MODELS)}.")
    (sharing,) = parse_models(sharing)
    if not 1000 <= generations <= _MAX_INTEGER:
        raise InputError(f"Generations must be between 1,000 and {_MAX_INTEGER:,}, not {generations:,}.")
    if not 1 <= runs <= 100:
        raise InputError(f"Runs must be between 1 and 100, not {runs}.")
    plain = with_plain_names(gene_set)
    interval = min(100, generations // (10 * (STEPS + 1)))
    sampling = (
        f"ss ngen={generations} nsteps={STEPS} nruns={runs} nchains=1 samplefreq={interval} "
        f"printfreq={generations // 10} diagnfreq={generations // 10}"
    )
    commands = model_commands(plain, sharing, SubstitutionModel.parse(model), priors)
    if seed is not None:
        number = (seed - 1) % (_MAX_INTEGER - 1) + 1
        commands.insert(0, f"set seed={number} swapseed={number};")
    if sharing == SEPARATE:
        commands.append("[The marginal likelihood of SEPARATE is the sum over these analyses.]")
        # MrBayes never lets every site be excluded, and here it would take a name such as all_2 for "all".
        others = f"{plain.genes[0].sites + 1}-." if len(plain.genes) > 1 else ""
        for name, sites in zip(plain.names, site_ranges(plain), strict=True):
            commands.append(f"include {sites};" + f" exclude {others};" * bool(others))
            commands.append(f"{sampling} filename=separate.{name};")
            others = sites
    else:
        commands.append(f"{sampling} filename={sharing};")
    return mrbayes_file(plain, commands, renamings(gene_set, plain))


def stepping_stone_files(
    gene_set: GeneSet,
    *,
    models: str | Iterable[str] = MODELS,
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
    generations: int = GENERATIONS,
    runs: int = 2,
    seed: int | None = None,
) -> dict[str, str]:
    """A whole comparison: the name and text of a `stepping_stone_file` for each of `models`."""
    return {
        f"{sharing}.nex": stepping_stone_file(
            gene_set,
            sharing=sharing,
            model=model,
            priors=priors,
            generations=generations,
            runs=runs,
            seed=seed,
        )
        for sharing in parse_models(models)
    }


def mrbayes_file(plain: GeneSet, commands: list[str], renamed: Iterable[tuple[str, str]] = ()) -> str:
    """The data, whose names must be plain already, and a block that runs `commands`."""
    comments = [f"[{new} was {_comment_text(old)}]" for old, new in renamed]
    block = [
        "  set autoclose=yes nowarnings=yes;",
        *charsets(plain),
        *(f"  {command}" for command in commands),
    ]
    return "\n".join(["#NEXUS", *comments, *data_block(plain), "begin mrbayes;", *block, "end;", ""])


def model_commands(plain: GeneSet, sharing: str, model: SubstitutionModel, priors: Priors) -> list[str]:
    """The commands that give each gene its own parameters, and share the tree as `sharing` says."""
    count = len(plain.genes)
    partitioned = count > 1 and sharing != SEPARATE
    every_gene = "applyto=(all) " * partitioned
    commands = []
    if partitioned:
        commands += [f"partition genes = {count}: {', '.join(plain.names)};", "set partition=genes;"]
    commands.append(f"lset {every_gene}{_likelihood_settings(model)};")
    parameters = dict(_parameter_priors(model, priors))
    commands += [f"prset {every_gene}{name}pr={prior};" for name, prior in parameters.items()]
    commands.append(f"prset {every_gene}topologypr=uniform brlenspr=unconstrained:{_edge_prior(priors)};")
    if partitioned:
        unlinked = [*parameters, *["brlens"] * (sharing == HETERO)]
        commands.append(f"unlink {' '.join(f'{name}=(all)' for name in unlinked)};")
        if sharing == CONCATENATED:
            shares = _call("dirichlet", *[priors.multiplier_concentration] * count)
            commands.append(
                f"prset {every_gene}ratepr={'variable' if priors.multiplier_concentration == 1 else shares};"
            )
    return commands


def _likelihood_settings(model: SubstitutionModel) -> str:
    if model.categories > _MAX_CATEGORIES:
        raise InputError(
            f"MrBayes takes at most {_MAX_CATEGORIES} rate categories, so it cannot run {model}."
        )
    rates = [["equal", "propinv"], ["gamma", "invgamma"]][model.gamma][model.invariant]
    kinds = {"JC": 1, "HKY": 2, "GTR": 6}[model.family]
    return f"nst={kinds} rates={rates}" + f" ngammacat={model.categories}" * model.gamma


def _parameter_priors(model: SubstitutionModel, priors: Priors) -> Iterator[tuple[str, str]]:
    # Left alone, nst=1 would estimate the frequencies, which is F81.
    yield "statefreq", "fixed(equal)" if model.family == "JC" else _call("dirichlet", *priors.frequencies)
    if model.family == "HKY":
        yield "tratio", _call("beta", *priors.kappa)
    if model.family == "GTR":
        yield "revmat", _call("dirichlet", *priors.exchangeabilities)
    if model.gamma:
        yield "shape", _call("exponential", priors.shape_rate)
    if model.invariant:
        if priors.invariant != (1, 1):
            raise InputError(
                "MrBayes has only a uniform prior on the proportion of invariant sites, so it cannot run "
                f"{_call('Beta', *priors.invariant)}. Use invariant=1,1."
            )
        yield "pinvar", "uniform(0,1)"


def _edge_prior(priors: Priors) -> str:
    if priors.edge_rate is not None:
        return _call("exponential", priors.edge_rate)
    # The last number is the ratio of internal to terminal edges.
    return _call("gammadir", priors.tree_length_shape, priors.tree_length_rate, priors.edge_concentration, 1)


def _call(distribution: str, *values: float) -> str:
    return f"{distribution}({','.join(f'{value:.12g}' for value in values)})"


def _comment_text(name: str) -> str:
    """A name that cannot end its comment, or start a command."""
    return re.sub(r"[^ -~]|[\[\];'\"]", lambda char: f"\\u{ord(char[0]):04x}", name)
