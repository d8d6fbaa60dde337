# The public names. Type checkers read this file, and so does the lazy loader.

from . import baselines as baselines
from . import conformance as conformance
from . import convex as convex
from . import datasets as datasets
from . import penalties as penalties
from . import plots as plots
from . import problem as problem
from . import reference as reference
from .analysis.fit import fit as fit
from .analysis.network import Network as Network
from .analysis.network import load as load
from .analysis.placebo import placebo as placebo
from .analysis.subjects.fit import fit_subjects as fit_subjects
from .classical.criteria import order_criteria as order_criteria
from .classical.geweke import geweke as geweke
from .classical.granger import granger_test as granger_test
from .classical.granger import granger_tests as granger_tests
from .conformance.laws.check import check_penalty as check_penalty
from .conformance.run import verify as verify
from .graphs.metrics import roc_curve as roc_curve
from .graphs.metrics import score_graph as score_graph
from .problem.certificate import Certificate as Certificate
from .problem.certificate import certify as certify
from .problem.problem import Problem as Problem
from .process.var import VARProcess as VARProcess
from .runtime.errors import ConvergenceWarning as ConvergenceWarning
from .runtime.errors import SolverError as SolverError
from .selection.refit import refit as refit
from .solvers.solution import Solution as Solution
from .solvers.solve import solve as solve
from .solvers.solve import solve_path as solve_path
from .solvers.witness import incoherence as incoherence
from .solvers.witness import primal_dual_witness as primal_dual_witness

__version__: str
from .series.reading import read_table as read_table
