"""What a comparison must disclose: what each method used, how it was tuned, what was left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report.wording import amount, counted, duration, listed, spaced
from naslib_core.store.manifest import RULES_CHANGED, MethodRecord
from naslib_core.store.tuning import TuningRecord

_MOST_FIDELITIES = 6


def _alike(facts: Mapping[str, str]) -> dict[str, list[str]]:
    """Group methods by what is said of them."""
    groups = defaultdict(list)
    for method, fact in facts.items():
        groups[fact].append(method)
    return groups


def fidelity_text(trials: Mapping[int, float]) -> str:
    """Write ``33 of its 51 trials at 12 epochs and 18 at 200``, from the trials by fidelity."""
    if not trials:
        return "no trials"
    (first, count), *rest = trials.items()
    epochs, total = counted(first, "epoch"), amount(sum(trials.values()))
    if not rest:
        return f"every trial at {epochs}"
    others = [f"{amount(n)} at {fidelity}" for fidelity, n in rest]
    if len(trials) > _MOST_FIDELITIES:
        between = amount(sum(n for _, n in rest[:-1]))
        others[:-1] = [f"{between} at {rest[0][0]} to {rest[-2][0]}"]
    return listed([f"{amount(count)} of its {total} trials at {epochs}", *others])


def fidelity_sentences(analysis: Analysis) -> list[str]:
    """Say at which fidelities each method trained."""
    sentences = []
    for used in analysis.fidelities:
        groups = _alike(
            {m: fidelity_text(used.trials[m]) for m in analysis.methods if m in used.trials}
        )
        clauses = [
            f"{listed(methods)}{' each' * (len(methods) > 1 and ' its ' in text)} made {text}"
            for text, methods in groups.items()
        ]
        everywhere = len(used.benchmarks) == len(analysis.manifest.benchmarks)
        where = "" if everywhere else f" on {listed(used.benchmarks)}"
        sentences.append(f"In a mean run{where}, {'; '.join(clauses)}.")
    if own := [
        m.label
        for m in analysis.manifest.methods
        if any("trainer" in p.needs for p in m.with_inner())
    ]:
        sentences.append(f"{listed(own)} also used the benchmark's trainer, which was charged.")
    return sentences


def measure_sentences(analysis: Analysis) -> list[str]:
    """Say which measures each method read without paying for a training."""
    access = analysis.access
    read = {m: listed(map(spaced, own.measures)) for m, own in access.items() if own.measures}
    sentences = [f"{listed(ms)} read {what} for free." for what, ms in _alike(read).items()]
    unknown = [method for method, own in access.items() if not own.recorded]
    if unknown:
        whom = "the methods" if len(unknown) == len(access) else listed(unknown)
        sentences.append(f"Which measures {whom} read for free was not recorded.")
    if access.keys() - {*read, *unknown}:
        sentences.append(f"No {'other ' * bool(sentences)}method read a measure for free.")
    return sentences


def note_sentences(methods: Iterable[MethodRecord]) -> list[str]:
    """Say what methods, and what they wrap, declare of themselves."""
    notes = {m.label: " ".join(n for p in m.with_inner() for n in p.notes) for m in methods}
    return [f"{listed(labels)}: {note}" for note, labels in _alike(notes).items() if note]


def opening_sentences(analysis: Analysis) -> list[str]:
    """Name the methods that opened a benchmark during their runs."""
    return [
        f"{method} opened a benchmark in {counted(own.opened, 'run')}, so it may have seen test "
        "values or results that it did not pay for."
        for method, own in analysis.access.items()
        if own.opened
    ]


def rule_sentences(analysis: Analysis) -> list[str]:
    """Say if the study ran under rules that let a method spend more than its budget."""
    if analysis.protocol == analysis.protocol.current():
        return []
    return [f"This study may favour methods that stop asking early: {RULES_CHANGED}."]


def tuning_sentences(analysis: Analysis) -> list[str]:
    """Quote how the methods' settings were chosen, as far as the study knows."""
    sentences = []
    declared = {
        t.method.label: by_authors(t.by_authors, t.authors_evaluations) for t in analysis.tunings
    }
    for text, methods in _alike(declared).items():
        sentences += [f"The defaults of {listed(methods)} were tuned {text}."] * bool(text)
    quoted: list[TuningRecord] = []
    for tuned in analysis.tunings:
        sentences += [_quoted(tuned.method.label, r) for r in tuned.records if r not in quoted]
        quoted += tuned.records
    overlaps = {tuned.method.label: listed(tuned.overlap) for tuned in analysis.tunings}
    return sentences + [
        f"The results of {listed(methods)} on {names} are therefore not held out."
        for names, methods in _alike(overlaps).items()
        if names
    ]


def by_authors(benchmarks: tuple[str, ...], evaluations: int) -> str:
    """Write what a method declares of the tuning of its defaults, if anything."""
    where = [f"on {listed(benchmarks)}"] * bool(benchmarks)
    return ", ".join(where + [f"with {counted(evaluations, 'evaluation')}"] * bool(evaluations))


def _quoted(label: str, record: TuningRecord) -> str:
    costs = [f"{amount(record.evaluations)} evaluations"]
    if record.train_seconds is not None:
        costs.append(f"{amount(record.train_seconds)} train seconds")
    ranges = "; ".join(f"{name}: {span}" for name, span in record.ranges.items())
    return (
        f"{label} was tuned on {listed(record.benchmarks)} over {ranges}. "
        f"Procedure: {record.procedure.rstrip('.')}. Trying "
        f"{counted(record.configurations, 'configuration')} cost "
        f"{listed([*costs, f'{duration(record.cpu_seconds)} in the method itself'])}."
    )


def left_out(analysis: Analysis) -> list[str]:
    """Say what a selection leaves out of the stored studies."""
    study = analysis.study
    methods = dict.fromkeys(m for m, _ in study.left_out if m not in study.stored_labels)
    benchmarks = dict.fromkeys(b for _, b in study.left_out if b not in study.stored_names)
    parts = [
        f"the {kind}{'s' * (len(names) > 1)} {listed(names)}"
        for kind, names in (("method", methods), ("benchmark", benchmarks))
        if names
    ]
    parts += [f"{m} on {b}" for m, b in study.left_out if m not in methods and b not in benchmarks]
    return [f"These results are a selection, which leaves out {'; '.join(parts)}."] * bool(parts)


def origin_sentences(analysis: Analysis) -> list[str]:
    """Say how the results were put together from what is stored."""
    study, sentences = analysis.study, left_out(analysis)
    if study.studies > 1:
        sentences.append(
            f"The runs come from {study.studies} studies; one that several have counts once."
        )
    names = [*study.stored_labels.items(), *study.stored_names.items()]
    if changed := [f"{shown} stands for {stored}" for shown, stored in names if shown != stored]:
        sentences.append(f"Here {listed(changed)}.")
    return sentences
