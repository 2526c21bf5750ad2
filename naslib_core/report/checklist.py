"""Lindauer and Hutter's fourteen practices (JMLR 2020), judged from what a study stores."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from naslib_core.analysis import provenance
from naslib_core.analysis.power import fewest_seeds
from naslib_core.analysis.scores import RANDOM_SAMPLING, RANDOM_SEARCH
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import conditions, disclosures
from naslib_core.report.wording import counted, listed, seed_text, some
from naslib_core.store.frames import StoredStudy
from naslib_core.store.manifest import seed_ranges
from naslib_core.store.selection import code_of

MET, NOT_MET, AUTHOR = "met", "not met", "author"

_BUNDLE = "naslib bundle ."

Judgement = tuple[str, str, str]


@dataclass(frozen=True)
class Item:
    """One practice. ``remedy`` is a command to run in the study's folder, or else advice."""

    number: int
    practice: str
    status: str
    evidence: str
    remedy: str


def checklist(analysis: Analysis) -> list[Item]:
    """Judge every practice."""
    return [
        Item(number, practice, *judge(analysis))
        for number, (practice, judge) in enumerate(_PRACTICES, 1)
    ]


def _protocol_flags(analysis: Analysis) -> list[str]:
    protocol = analysis.protocol
    flags = [f"--{protocol.budget.axis.replace('_', '-')}", f"{protocol.budget.limit:.15g}"]
    flags += ["--fidelity", str(protocol.fidelity)] if protocol.fidelity else []
    flags += ["--noise", protocol.noise] if protocol.noise != "run" else []
    flags += ["--workers", str(protocol.workers)] if protocol.workers > 1 else []
    flags += [word for n, most in protocol.limits.items() for word in ("--limit", f"{n}={most}")]
    if protocol.sources:
        flags += [word for name in protocol.sources for word in ("--source", name)]
        flags += ["--source-evaluations", str(protocol.source_evaluations)]
    return flags + [word for name in protocol.objectives for word in ("--objective", name)]


def _seeds(analysis: Analysis) -> int:
    return max((len(experiment.seeds) for experiment in analysis.manifest.experiments), default=1)


def _benchmark_flags(analysis: Analysis) -> list[str] | None:
    origins = [record.origin or {} for record in analysis.manifest.benchmarks]
    if any(origin.keys() != {"name"} for origin in origins):
        return None
    return [word for origin in origins for word in ("-b", origin["name"])]


def _compare(
    analysis: Analysis, methods: Sequence[str] = (), seeds: int = 0, out: str = "."
) -> str:
    """Return the command that extends or repeats the study, where names alone can."""
    records, seeds = analysis.manifest.methods, seeds or _seeds(analysis)
    benchmarks = _benchmark_flags(analysis)
    typed = all(r.label.partition(":")[0] == r.name for r in records)
    if benchmarks is None or not (methods or typed) or not isinstance(analysis.study, StoredStudy):
        change = f"methods={list(methods)}, " if methods else ""
        folder = "the same folder" if out == "." else "a new folder"
        return f"Call nas.compare as before, with {change}seeds={seeds} and {folder}."
    words = [word for label in methods or [r.label for r in records] for word in ("-m", label)]
    words += [*benchmarks, "--seeds", str(seeds), *_protocol_flags(analysis)]
    if not methods and len(analysis.manifest.experiments) < len(records) * len(benchmarks) // 2:
        words.append("--skip-unmet")
    return shlex.join(["naslib", "compare", *words, "--out", out])


def _pipeline(analysis: Analysis) -> Judgement:
    records = analysis.manifest.benchmarks
    if unknown := [b for b in records if not (b.card.pipeline or b.card.source)]:
        return (
            NOT_MET,
            f"The study has neither the pipeline nor a source of {some(b.name for b in unknown)}.",
            "Publish the training code, and give the benchmark a Card with its source.",
        )
    kept = sum(bool(b.card.pipeline) for b in records)
    parts = [f"The study stores the pipeline of {counted(kept, 'benchmark')}."] if kept else []
    if published := len(records) - kept:
        parts.append(f"The set-up names the published source of {counted(published, 'benchmark')}.")
    return MET, " ".join(parts), ""


def _method_code(analysis: Analysis) -> Judgement:
    parts = [p for method in analysis.manifest.methods for p in method.with_inner()]
    if lost := [part.label for part in parts if not (part.distribution or part.source)]:
        remedy = "Define the class in a file or a plugin, and run it afresh with --rerun LABEL."
        return NOT_MET, f"The source of {some(lost)} could not be kept.", remedy
    homes = dict.fromkeys(f"{p.distribution} {p.version}" for p in parts if p.distribution)
    evidence = [f"Methods come from {listed(homes)}."] if homes else []
    if own := dict.fromkeys(part.label for part in parts if not part.distribution):
        evidence.append(f"The study stores the source of {some(own)}.")
    return MET, " ".join(evidence), ""


def _release(analysis: Analysis) -> Judgement:
    return AUTHOR, "Only you can publish it. The bundle holds the study as it ran.", _BUNDLE


def _same_benchmark(analysis: Analysis) -> Judgement:
    for first, second in itertools.combinations(analysis.methods, 2):
        if not any({first, second} <= bench.entries.keys() for bench in analysis.benchmarks):
            return NOT_MET, f"{first} and {second} share no benchmark.", _compare(analysis)
    return MET, "Methods are compared only on benchmarks with the same fingerprint.", ""


def _ablation(analysis: Analysis) -> Judgement:
    methods = [m for m in analysis.manifest.methods if analysis.focus in (None, m.label)]
    studies = {analysis.study: "The study"}
    studies |= {attached.study: "An attached study" for attached in analysis.ablations}
    partly = ""
    for method, (study, which) in itertools.product(methods, studies.items()):
        own = dict.fromkeys(
            each.setting
            for each in provenance.variations(study.manifest)
            if code_of(each.base) == code_of(method)
        )
        left = [name for name in method.components if name not in own]
        if own and not left:
            return MET, f"{which} varies {listed(own)} of {method.label}, one at a time.", ""
        if own and not partly:
            partly = f"{which} varies {listed(own)} of {method.label}, but not {listed(left)}."
    for study, which in studies.items():
        if stems := provenance.pipeline_variants(study):
            return MET, f"{which} varies the pipeline of {listed(stems)}.", ""
    subject = next((method for method in methods if method.components), None)
    if subject is None:
        remedy = "Declare your method's parts with nas.component, and run naslib ablate."
        who = f"{analysis.focus} has no" if analysis.focus else "No method has a"
        return AUTHOR, f"{who} component to switch off.", remedy
    remedy = "Call nas.ablate on your method, and give the result to Results.attach."
    if (benchmarks := _benchmark_flags(analysis)) and subject.label.split(":")[0] == subject.name:
        words = [*benchmarks, "--seeds", str(_seeds(analysis)), *_protocol_flags(analysis)]
        remedy = shlex.join(["naslib", "ablate", subject.label, *words, "--out", "../ablation"])
    evidence = "This study switches off no component; attach an ablation with --ablation DIR."
    return NOT_MET, partly or evidence, remedy


def _one_protocol(analysis: Analysis) -> Judgement:
    used = [*disclosures.fidelity_sentences(analysis), *disclosures.measure_sentences(analysis)]
    if leaky := [b.name for b in analysis.manifest.benchmarks if b.card.searches_on_test]:
        remedy = "Use a benchmark with a validation split of its own; see naslib list benchmarks."
        return NOT_MET, " ".join([f"The search saw test data on {some(leaky)}.", *used]), remedy
    if given := conditions.leaky_sources(analysis):
        remedy = "Use sources with a validation split of their own, in a new folder."
        return NOT_MET, " ".join(given + used), remedy
    if opened := disclosures.opening_sentences(analysis):
        remedy = "Let the method use only its problem, and run it afresh with --rerun LABEL."
        return NOT_MET, " ".join(opened + used), remedy
    if changed := disclosures.rule_sentences(analysis):
        return NOT_MET, " ".join(changed + used), _compare(analysis, out="../again")
    evidence = f"Every run had {analysis.protocol.budget}, and no method was given test values"
    if unknown := [method for method, own in analysis.access.items() if not own.recorded]:
        evidence += f". Whether {some(unknown)} opened a benchmark was not recorded."
        remedy = "Check that no method opens one, or run them afresh with --rerun LABEL."
        return AUTHOR, " ".join([evidence, *used]), remedy
    return MET, " ".join([f"{evidence} or opened a benchmark during its run.", *used]), ""


def _anytime(analysis: Analysis) -> Judgement:
    blind = []
    for bench in analysis.benchmarks:
        if not bench.record.scores_every_incumbent:
            steps = analysis.trajectories(bench, "evaluations", "automl").steps.values()
            blind += [bench.name] if any(np.isnan(own.score).any() for own in steps) else []
    if blind:
        remedy = "Set scores_every_incumbent on the benchmark, or tabulate it: naslib tabulate."
        return NOT_MET, f"Only a run's last incumbent has a score on {some(blind)}.", remedy
    return MET, "The report shows the incumbent's score against cost.", ""


def _baselines(analysis: Analysis) -> Judgement:
    wanted = {RANDOM_SAMPLING: analysis.random_sampling, RANDOM_SEARCH: analysis.random_search}
    lacking = {
        name: absent
        for name, label in wanted.items()
        if (absent := [c.name for c in analysis.benchmarks if label not in c.entries])
    }
    if lacking or not analysis.benchmarks:
        evidence = " ".join(f"{name} did not run on {some(on)}." for name, on in lacking.items())
        return NOT_MET, evidence or "Nothing has run.", _compare(analysis, list(lacking))
    return MET, "Random sampling and random search ran on every benchmark.", ""


def _repeats(analysis: Analysis) -> Judgement:
    experiments = analysis.manifest.experiments
    needed = fewest_seeds(analysis.tests, analysis.hypotheses.test)
    remedy = _compare(analysis, seeds=max(_seeds(analysis), needed, 30))
    if missing := analysis.study.missing():
        return NOT_MET, f"The study lacks {counted(missing, 'run')}.", _compare(analysis)
    for experiment in experiments:
        if experiment.seed_ranges != seed_ranges(range(1, len(experiment.seeds) + 1)):
            seeds = seed_text(experiment.seed_ranges)
            return (
                NOT_MET,
                f"{experiment.method} ran the seeds {seeds}, which are not 1 to N.",
                remedy,
            )
    fewest = min(experiments, key=lambda experiment: len(experiment.seeds))
    if len(fewest.seeds) < needed:
        return (
            NOT_MET,
            f"{fewest.method} has {counted(len(fewest.seeds), 'seed')} on {fewest.benchmark}; "
            f"this study's tests can find nothing with fewer than {needed}.",
            remedy,
        )
    evidence = f"Every method ran at least the seeds 1 to {len(fewest.seeds)}."
    return MET, f"{evidence} The tables give mean and deviation, median and quartiles.", ""


def _kinds(analysis: Analysis) -> Judgement:
    records = analysis.manifest.benchmarks
    live = sum(record.kind == "live" for record in records)
    evidence = (
        f"Benchmarks: {len(records) - live} from tables or surrogates, {live} really trained."
    )
    if 0 < live < len(records):
        return MET, evidence, ""
    kind = "a table or a surrogate" if live else "a small benchmark that really trains"
    return NOT_MET, evidence, f"Add {kind} with -b; see naslib list benchmarks."


def _confounders(analysis: Analysis) -> Judgement:
    if differing := provenance.differences(analysis.environments.values()):
        named = "; ".join(f"{name} ({listed(values)})" for name, values in differing.items())
        return NOT_MET, f"Runs differ in {named}.", _compare(analysis, out="../again")
    return MET, "All runs had the same hardware, threads and library versions.", ""


def _tuning(analysis: Analysis) -> Judgement:
    tunings = analysis.tunings
    declared = [
        f"The defaults of {t.method.label} were tuned {text}."
        for t in tunings
        if (text := disclosures.by_authors(t.by_authors, t.authors_evaluations))
    ]
    if unfair := [t for t in tunings if t.overlap]:
        evidence = [f"{t.method.label} was tuned and run on {some(t.overlap)}." for t in unfair]
        remedy = "Report on other benchmarks, or pay for tuning in each run: tuned:method=(METHOD)."
        return NOT_MET, " ".join(evidence + declared), remedy
    doubts = [f"{t.method.label} ({listed(t.unexplained)})" for t in tunings if t.unexplained]
    doubts += [
        f"{t.method.label} (its defaults)"
        for t in tunings
        if t.method.settings
        and not (t.method.distribution or t.records or t.by_authors or t.unexplained)
    ]
    if doubts:
        remedy = (
            "Say how, or choose them with naslib tune and attach its record with --tuning FILE."
        )
        evidence = [f"Nothing records how these settings were chosen: {some(doubts)}."]
        return AUTHOR, " ".join(evidence + declared), remedy
    evidence = [
        "Every setting is stored, and is a default or comes from a recorded tuning.",
        *declared,
    ]
    if paying := analysis.costs.query("phase == 'tuning' and evaluations > 0")["method"].tolist():
        evidence.append(f"Tuning is charged to {some(dict.fromkeys(paying))}.")
    return MET, " ".join(evidence), ""


def _resources(analysis: Analysis) -> Judgement:
    if untimed := [record.name for record in analysis.manifest.benchmarks if not record.timed]:
        evidence = f"Costs are in evaluations only on {some(untimed)}: no times are recorded."
        return NOT_MET, evidence, "State what one training costs, or use a benchmark with times."
    return MET, "The report gives evaluations, seconds and overhead for every phase.", ""


def _set_up(analysis: Analysis) -> Judgement:
    records = analysis.manifest.benchmarks
    origins = {source.name: source.origin for b in records for source in b.sources}
    origins |= {record.name: record.origin for record in records}
    if objects := [name for name, origin in origins.items() if not origin]:
        evidence = f"A bundle cannot reopen {some(objects)}, made inside a program."
        return NOT_MET, evidence, "Register the benchmark in a plugin: naslib new-plugin DIR."
    if loose := [method.label for method in analysis.manifest.methods if not method.replays]:
        evidence = f"The seed does not fix the trials of {some(loose)}."
        return NOT_MET, evidence, "Choose settings under which the method repeats."
    evidence = "Settings, seeds, fingerprints, hardware and versions are stored."
    return MET, f"{evidence} A bundle adds pinned requirements and container recipes.", ""


_PRACTICES: tuple[tuple[str, Callable[[Analysis], Judgement]], ...] = (
    ("Release the training pipeline", _pipeline),
    ("Release the search method", _method_code),
    ("Release now, untidied", _release),
    ("Compare on the same benchmark", _same_benchmark),
    ("Ablate", _ablation),
    ("Use one protocol, and never choose on test data", _one_protocol),
    ("Show quality against compute", _anytime),
    ("Compare with random sampling and random search", _baselines),
    ("Repeat over simple, published seeds", _repeats),
    ("Use tables or surrogates, and real training too", _kinds),
    ("Control confounders", _confounders),
    ("Report settings and their tuning", _tuning),
    ("Report resources end to end", _resources),
    ("Report the whole set-up", _set_up),
)
