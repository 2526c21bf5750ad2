"""What a study's methods met beside the budget: limits, side tables, scores and sources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from naslib_core.analysis.study_analysis import Analysis
from naslib_core.benchmark import Card
from naslib_core.benchmark.limits import Limit
from naslib_core.report.wording import amount, counted, listed, spaced, unit_of
from naslib_core.store.manifest import BenchmarkRecord, Protocol
from naslib_core.store.same_data import scores_used

_KINDS = {
    "recorded": "Every method searched only the architectures within the limit on {}, a cost that "
    "is known beforehand and was free to look up.",
    "costly": "Each proposal's {} was measured before training, and one over the limit was "
    "neither trained nor charged.",
    "trained": "A training that broke the limit on {} was charged, and could not be the answer.",
}


def in_brief(protocol: Protocol) -> str:
    """Write the limits and sources as clauses that follow the budget."""
    clauses = [f"{spaced(name)} at most {_bound(most)}" for name, most in protocol.limits.items()]
    if protocol.sources:
        size = counted(protocol.source_evaluations, "result")
        several = len(protocol.sources) > 1
        where = "each source other than the benchmark itself" if several else protocol.sources[0]
        clauses.append(f"up to {size} from {where}")
    return "".join(f", {clause}" for clause in clauses)


def _bound(most: float | str) -> str:
    return most if isinstance(most, str) else f"{most:,.12g}"


def _limit(limit: Limit, record: BenchmarkRecord, protocol: Protocol) -> str:
    given = protocol.limits[limit.measure]
    exact = not isinstance(given, str) or limit.at_most >= 1e4
    most = _bound(limit.at_most) if exact else f"{limit.at_most:.4g}"
    unit = unit_of(limit.measure, record)
    text = f"{spaced(limit.measure)} to {most}{f' {unit}' * bool(unit)}"
    return f"{text} (the {given[1:]}% quantile)" if isinstance(given, str) else text


def _by_benchmark(analysis: Analysis, facts: Iterable[tuple[str, str]]) -> list[str]:
    """Say each fact once, naming its benchmarks unless it holds for all."""
    alike = defaultdict(list)
    for name, fact in facts:
        alike[fact].append(name)
    return [
        fact[0].upper() + fact[1:]
        if len(names) == len(analysis.manifest.benchmarks)
        else f"On {listed(names)}, {fact}"
        for fact, names in alike.items()
    ]


def limit_sentences(analysis: Analysis) -> list[str]:
    """Say what was limited, what that left, and how each limit bound the methods."""
    if not analysis.protocol.limits:
        return []
    facts, kinds = [], defaultdict[str, dict[str, None]](dict)
    for record in analysis.manifest.benchmarks:
        fact = f"we limited {listed(_limit(n, record, analysis.protocol) for n in record.limits)}"
        if record.feasible is not None:
            of = "" if record.size is None else f" of {record.size:,}"
            fact += f", which left {record.feasible:,}{of} architectures"
        if record.pooled:
            fact += (
                "; feasible architectures were rare, so random ones were not uniform draws but "
                "mutants of a fixed pool"
            )
        facts.append((record.name, f"{fact}."))
        for limit in record.limits:
            kinds[limit.kind][spaced(limit.measure)] = None
    return [
        *_by_benchmark(analysis, facts),
        *(_KINDS[kind].format(listed(names)) for kind, names in kinds.items()),
        "A missing cost counted as over the limit, and any regret is against the best feasible "
        "architecture.",
    ]


def score_sentences(analysis: Analysis) -> list[str]:
    """Say which zero-cost scores each method used, and whether they were recorded or computed."""
    manifest, users = analysis.manifest, defaultdict[tuple[str, str], list[str]](list)
    for experiment in manifest.experiments:
        recorded, computed = scores_used(manifest, experiment)
        parts = [f"recorded values of {listed(recorded)}"] * bool(recorded)
        parts += [f"computed values of {listed(computed)}"] * bool(computed)
        if parts:
            users[experiment.benchmark, " and ".join(parts)].append(experiment.method)
    facts = [(name, f"the runs of {listed(ms)} used {what}.") for (name, what), ms in users.items()]
    sentences = _by_benchmark(analysis, facts)
    return sentences + ["Each zero-cost score was charged to the budget."] * bool(sentences)


def source_sentences(analysis: Analysis) -> list[str]:
    """Say what every run was given from other benchmarks, what that had cost, and who read it."""
    if not analysis.protocol.sources:
        return []
    seconds = analysis.runs.groupby("benchmark")["source_train_seconds"].mean()
    facts = []
    for record in analysis.manifest.benchmarks:
        given = listed(f"{s.evaluations:,} from {s.name}" for s in record.sources)
        cost = counted(sum(s.evaluations for s in record.sources), "full training")
        if (took := seconds.get(record.name, 0.0)) > 0:
            cost += f" ({amount(took)} train seconds)"
        fact = f"every run was given validation results, {given}, which had cost {cost}"
        facts.append((record.name, f"{fact} beside the budget."))
    readers = [method for method, own in analysis.access.items() if own.read_sources]
    return [
        *_by_benchmark(analysis, facts),
        f"All methods got the same for a seed, and {listed(readers) or 'none'} read them.",
        *leaky_sources(analysis),
    ]


def leaky_sources(analysis: Analysis) -> list[str]:
    """Name the sources whose validation values come from test data."""
    sources = (source for record in analysis.manifest.benchmarks for source in record.sources)
    names = dict.fromkeys(source.name for source in sources if source.card.searches_on_test)
    return [f"The results given from {listed(names)} are of test data."] * bool(names)


def further_cards(record: BenchmarkRecord) -> list[Card]:
    """Return the cards of a benchmark's side tables and sources, which a paper must credit."""
    return [*(side.card for side in record.side_tables), *(each.card for each in record.sources)]
