"""From a new method to a two-column paper, FOLDER/main.pdf: python examples/paper.py [FOLDER]"""

import subprocess
import sys
from pathlib import Path

import naslib_core as nas


class EliteMutation(nas.Optimizer):
    """Mutates one of the best architectures so far, and trains none twice."""

    class Config(nas.Config):
        start: int = nas.component(10, off=1)
        elite: int = nas.component(3, off=1)
        retries: int = nas.component(20, off=0)

    def setup(self):
        self.losses = {}

    def propose(self):
        if len(self.losses) < self.config.start:
            return self.space.sample(self.rng)
        best = sorted(self.losses, key=self.losses.get)[: self.config.elite]
        return self.space.mutate(best[self.rng.integers(len(best))], self.rng)

    def ask(self):
        for _ in range(1 + self.config.retries):
            if (architecture := self.space.canonical(self.propose())) not in self.losses:
                break
        return nas.Trial(architecture)

    def tell(self, trial, observation):
        self.losses[trial.architecture] = observation.loss


PAPER = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}\title{Mutating the elite}\author{}\date{}
\begin{document}\maketitle\sloppy
\begin{figure*}[t]\includegraphics[width=\linewidth]{paper/curves.pdf}
\caption{Mean regret against cost, with 95\% bands.}\label{fig:curves}\end{figure*}
\section{Set-up}\input{paper/setup.tex}
\section{Results}See Figure~\ref{fig:curves} and Table~\ref{tab:results}.\input{paper/results.tex}
\section{Ablation}Table~\ref{tab:effects} switches off each part in turn.\input{paper/effects.tex}
\bibliographystyle{plain}\bibliography{paper/references}
\appendix\section{Checklist}\input{paper/checklist.tex}
\end{document}"""

if __name__ == "__main__":
    out = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/paper")
    titles = {f"nasbench-graph/{name.lower()}": name for name in ("arXiv", "CS", "Physics")}
    protocol = {"benchmarks": list(titles), "seeds": 100, "budget": nas.Budget(evaluations=100)}
    rivals = ["regularized-evolution", "local-search", "reinforce"]
    results = nas.compare([EliteMutation, *rivals], out=out / "comparison", **protocol)
    ablation = nas.ablate(EliteMutation, out=out / "ablation", baselines=False, **protocol)
    results = results.attach(ablation=ablation).rename({"EliteMutation": "Ours", **titles})
    results.report(focus="Ours", out=out)
    (out / "main.tex").write_text(PAPER)
    latex = ["pdflatex", "-interaction=batchmode", "main"]
    for command in (latex, ["bibtex", "main"], latex, latex):
        subprocess.run(command, cwd=out, check=True)
