"""What everything.py times: each feature, as it is called through each interface."""

from dataclasses import dataclass, field

THEORY = "V=-3-1.5*phi**2-0.2*phi**3-0.5*phi**4+0.17*phi**6"
PHI_M = 0.93


@dataclass(frozen=True)
class Feature:
    """In each text, {n} is the size of the input, and {engine} an engine."""

    title: str
    small: int
    command: str | None = None  # what follows `holohybrid`
    python: str | None = None
    julia: str | None = None
    peers: dict[str, str] = field(default_factory=dict)  # Python, under the name of its package
    engines: tuple[str, ...] = ("builtin",)
    cold: bool = False
    repeats: int = 2  # of a call

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.small, 10 * self.small) if self.small else (0,)


BOTH = ("builtin", "julia")
FEATURES = {
    "help": Feature("`--help`", 0, "--help"),
    "direct": Feature(
        "Direct, {} states",
        400,
        f"direct phiM={PHI_M} --points {{n}} --engine {{engine}} --out out",
        f"holohybrid.direct('phiM={PHI_M}', points={{n}}, engine='{{engine}}')",
        f"curve(Family({PHI_M}); points = {{n}}, derivatives = true)",
        engines=BOTH,
        cold=True,
        repeats=5,
    ),
    "branes": Feature(
        "T and S alone, {} horizons",
        40,
        python="choose('{engine}').branes(V, np.linspace(0.1, 1.6, {n}), tolerance=1e-10)",
        julia=f"curve(Family({PHI_M}), range(0.1, 1.6, {{n}}); tolerance = 1e-10)",
        peers={
            "scipy": f"[peers.scipy_brane({PHI_M}, x, 1e-10) for x in np.linspace(0.1, 1.6, {{n}})]"
        },
        engines=BOTH,
        repeats=20,
    ),
    "digits": Feature(
        "25 digits, {} states",
        10,
        f"direct phiM={PHI_M} --points {{n}} --digits 25 --out out",
        f"holohybrid.direct('phiM={PHI_M}', points={{n}}, digits=25)",
        engines=("julia",),
    ),
    "shoot": Feature(
        "Shooting, {} clean rows",
        300,
        "inverse clean{n}.csv --method shoot --engine {engine} --out out",
        "holohybrid.inverse('clean{n}.csv', method='shoot', engine='{engine}')",
        engines=BOTH,
        cold=True,
    ),
    "noisy": Feature(
        "Shooting with bands, {} noisy rows in MeV",
        50,
        "inverse noisy{n}.csv --method shoot --engine {engine} --out out",
        "holohybrid.inverse('noisy{n}.csv', method='shoot', engine='{engine}')",
    ),
    "network": Feature(
        "The network alone, {} rows",
        300,
        "inverse clean{n}.csv --no-refine --engine {engine} --out out",
        "holohybrid.inverse('clean{n}.csv', refine=False, engine='{engine}')",
        repeats=1,
    ),
    "paper": Feature(
        "The paper's recipe, {} steps",
        10,
        python="[paper_preset.steppers('cpu')[0](0.0) for _ in range({n})]",
        peers={"neurodiffeq": "[paper_preset.steppers('cpu')[1](0.0) for _ in range({n})]"},
        repeats=1,
    ),
    "scaling": Feature(
        "Scaling, {} points",
        150,
        "scaling scaling{n}.dat --out out",
        "holohybrid.scaling('scaling{n}.dat')",
    ),
    "sweep": Feature(
        "A sweep of {} direct jobs",
        8,
        "sweep direct phiM=0.7:1.05:{n} --engine {engine} --out out",
        "assert holohybrid.sweep('direct', 'phiM=0.7:1.05:{n}', engine='{engine}').succeeded",
        engines=BOTH,
        repeats=1,
    ),
    "validate": Feature(
        "Validation, {} rows",
        300,
        "validate run{n} --engine {engine}",
        "holohybrid.validate('run{n}', engine='{engine}')",
        engines=BOTH,
        repeats=5,
    ),
    "export": Feature(
        "Export, {} rows",
        1000,
        "export run300 --points {n}",
        "holohybrid.export('run300', points={n})",
        repeats=5,
    ),
    "load": Feature(
        "Load a run, and take V at {} points",
        100_000,
        python="holohybrid.load('run300')(np.linspace(0, 1.5, {n}))",
        julia='load_potential("run300").(range(0, 1.5, {n}))',
        peers={"scipy": "peers.scipy_spline('run300/potential.csv')(np.linspace(0, 1.5, {n}))"},
        repeats=5,
    ),
}
SETUP = "import gc, holohybrid, numpy as np; gc.enable()"  # timeit disables the collector
PREPARATIONS = {  # by a word of the call; they are not timed
    "choose(": "from holohybrid.engines import choose; "
    f"from holohybrid.potentials.family import family; V = family({PHI_M})",
    "peers.": "import peers",
    "paper_preset.": "import paper_preset; [step(0.0) for step in paper_preset.steppers('cpu')]",
    "refine=False": "import torch; holohybrid.direct('phiM=1', engine='builtin')",
}
