"""MrBayes files with exactly our model and priors, so that any result can be checked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bfexplorer.data.exports.writing import charsets, data_block, renamings, with_plain_names
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.blocks import EXCHANGEABILITIES, FREQUENCIES, INVARIANT, KAPPA, SHAPE, Block, Dirichlet
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, MODELS, MULTIPLIERS, UNLINKED, parse_models
from bfexplorer.models.substitution import GeneModels, SubstitutionModel, models_for

GENERATIONS = 1_000_000
STEPS = 50
_MAX_CATEGORIES = 19
_MAX_INTEGER = 2**31 - 1

# What MrBayes calls each block and its prior.
_BLOCKS = {
    FREQUENCIES: ("statefreq", "dirichlet"),
    KAPPA: ("tratio", "beta"),
    EXCHANGEABILITIES: ("revmat", "dirichlet"),
    SHAPE: ("shape", "exponential"),
    INVARIANT: ("pinvar", "uniform"),
}
# Its cpREV differs a little from IQ-TREE's, which is ours.
_MATRICES = {"LG": "lg", "WAG": "wag", "JTT": "jones", "mtREV": "mtrev"}


def stepping_stone_file(
    gene_set: GeneSet,
    *,
    sharing: str = CONCATENATED,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    generations: int = GENERATIONS,
    runs: int = 2,
    seed: int | None = None,
) -> str:
    """A NEXUS file on which `mb FILE` estimates one model's marginal likelihood (Xie et al. 2011).

    It analyses each of the model's parts in turn, such as each gene of SEPARATE, and the estimates are to be
    summed. The arguments are those of `stepping_stone_files`.
    """
    sharing, *others = parse_models(sharing)
    if others:
        raise InputError(f"One MrBayes file holds one of {', '.join(MODELS)}.")
    if not 1000 <= generations <= _MAX_INTEGER:
        raise InputError(f"Generations must be between 1,000 and {_MAX_INTEGER:,}, not {generations:,}.")
    if not 1 <= runs <= 100:
        raise InputError(f"Runs must be between 1 and 100, not {runs}.")
    plain = with_plain_names(gene_set)
    interval = min(100, generations // (10 * (STEPS + 1)))
    tenth = (
        generations // 10 // interval * interval
    )  # MrBayes crashes if it compares runs between two samples
    sampling = (
        f"ss ngen={generations} nsteps={STEPS} nruns={runs} nchains=1 samplefreq={interval} "
        f"printfreq={tenth} diagnfreq={tenth}"
    )
    model, parts = models_for(model, gene_set.alphabets), sharing.parts(range(len(plain.genes)))
    number = None if seed is None else (seed - 1) % (_MAX_INTEGER - 1) + 1
    analyses: list[str] = []
    for part in parts:
        genes = replace(plain, genes=tuple(plain.genes[gene] for gene in part.genes))
        commands = [f"set seed={number} swapseed={number};"] * (number is not None and not analyses)
        commands += part_commands(genes, part.edges, model, priors)
        commands.append(f"{sampling} filename={sharing}{f'.{genes.names[0]}' * (len(parts) > 1)};")
        analyses += _analysis(genes, commands)
    comments = [f"[{new} was {_comment_text(old)}]" for old, new in renamings(gene_set, plain)]
    if len(parts) > 1:
        comments.append(f"[The marginal likelihood of {sharing.upper()} is the sum over these analyses.]")
    return "\n".join(["#NEXUS", *comments, *analyses, ""])


def stepping_stone_files(
    gene_set: GeneSet,
    *,
    models: str | Iterable[str] = MODELS,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    generations: int = GENERATIONS,
    runs: int = 2,
    seed: int | None = None,
) -> dict[str, str]:
    """MrBayes files that check a comparison by stepping-stone sampling (Xie et al. 2011).

    Args:
        gene_set: The genes.
        models: The sharing models to write a file for.
        model: The substitution model; by default GTR+G for DNA and LG+G for protein.
        priors: Priors or a model that MrBayes cannot express, such as +C20, raise InputError.
        generations: Of each run.
        runs: How many independent, unheated chains each analysis has.
        seed: For MrBayes; without one it takes the time.

    Returns:
        Each file's name and text. Where a file holds several analyses, sum their estimates.
    """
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


def mrbayes_file(plain: GeneSet, commands: list[str]) -> str:
    """The data, whose names must be plain already, and a block that runs `commands`."""
    return "\n".join(["#NEXUS", *_analysis(plain, commands), ""])


def _analysis(plain: GeneSet, commands: list[str]) -> list[str]:
    """In MrBayes a data block replaces the one before, and resets the model."""
    settings = ["begin mrbayes;", "  set autoclose=yes nowarnings=yes;", *charsets(plain)]
    return [*data_block(plain), *settings, *(f"  {command}" for command in commands), "end;"]


def check_expressible(model: GeneModels, priors: Priors) -> None:
    """Raise an InputError that says why, if MrBayes cannot be given this model and these priors."""
    for each in model.models:
        if each.components > 1:
            raise InputError(f"MrBayes has no mixtures of frequency profiles, so it cannot run {each}.")
        if each.categories > _MAX_CATEGORIES:
            raise InputError(
                f"MrBayes takes at most {_MAX_CATEGORIES} rate categories, so it cannot run {each}."
            )
        if each.invariant and priors.invariant != (1, 1):
            raise InputError(
                "MrBayes has only a uniform prior on the proportion of invariant sites, so it cannot run "
                f"{INVARIANT.prior(priors)}. Use invariant=1,1."
            )


def part_commands(plain: GeneSet, edges: str, model: GeneModels, priors: Priors) -> list[str]:
    """The commands that put genes on one topology, each with its own parameters. `edges` is a treatment."""
    check_expressible(model, priors)
    count, commands = len(plain.genes), []
    if count > 1:
        commands += [f"partition genes = {count}: {', '.join(plain.names)};", "set partition=genes;"]

    def apply_to(numbers: Sequence[int]) -> str:
        return f"applyto=({'all' if len(numbers) == count else ','.join(map(str, numbers))}) " * (count > 1)

    owners: dict[tuple[str, str], list[int]] = {}
    for number, gene in enumerate(plain.genes, 1):
        for command in _gene_settings(gene, model.of(gene.alphabet), priors):
            owners.setdefault(command, []).append(number)
    commands += [f"{verb} {apply_to(numbers)}{setting};" for (verb, setting), numbers in owners.items()]
    every_gene = apply_to(range(count))
    commands.append(f"prset {every_gene}topologypr=uniform brlenspr=unconstrained:{_edge_prior(priors)};")
    if count > 1:
        unlinked = [name for block, (name, _) in _BLOCKS.items() if block in (FREQUENCIES, *model.blocks)]
        unlinked += ["brlens"] * (edges == UNLINKED)
        commands.append(f"unlink {' '.join(f'{name}=(all)' for name in unlinked)};")
        if edges == MULTIPLIERS:
            shares = _call("dirichlet", *[priors.multiplier_concentration] * count)
            commands.append(
                f"prset {every_gene}ratepr={'variable' if priors.multiplier_concentration == 1 else shares};"
            )
    return commands


def _gene_settings(gene: Gene, model: SubstitutionModel, priors: Priors) -> Iterator[tuple[str, str]]:
    """Each command, and what it sets for this gene."""
    rates = [["equal", "propinv"], ["gamma", "invgamma"]][model.gamma][model.invariant]
    rates = f"rates={rates}" + f" ngammacat={model.categories}" * model.gamma
    if model.alphabet is Alphabet.DNA:
        yield (
            "lset",
            f"nst={1 + sum(b.dimension for b in model.blocks if b in (KAPPA, EXCHANGEABILITIES))} {rates}",
        )
        if FREQUENCIES not in model.blocks:  # left alone, nst=1 would estimate them, which is F81
            yield "prset", "statefreqpr=fixed(equal)"
    elif model.frequencies or model.family not in _MATRICES:  # a named matrix keeps its own frequencies
        fixed = model.fixed_parameters(gene.states)
        yield "lset", rates
        ratios = 100 * np.divide(fixed.exchangeabilities, max(fixed.exchangeabilities))  # it refuses 1000
        yield "prset", f"aamodelpr=fixed(gtr) aarevmatpr={_call('fixed', *ratios)}"
        yield "prset", f"statefreqpr={_call('fixed', *fixed.frequencies)}"
    else:
        yield "lset", rates
        yield "prset", f"aamodelpr=fixed({_MATRICES[model.family]})"
    for block in _BLOCKS:
        if block in model.blocks:
            yield "prset", _block_prior(block, priors)


def _block_prior(block: Block, priors: Priors) -> str:
    (name, distribution), prior = _BLOCKS[block], block.prior(priors)
    numbers = prior.concentrations if isinstance(prior, Dirichlet) else (prior.rate,)
    return f"{name}pr={_call(distribution, *((0, 1) if block == INVARIANT else numbers))}"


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
