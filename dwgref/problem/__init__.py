"""The optimisation problem, and the certificate that any answer to it carries."""

from dwgref.design.layouts import from_alternate, from_standard, to_alternate, to_standard
from dwgref.problem.certificate import Certificate, certify
from dwgref.problem.problem import Problem, loss_gradient

__all__ = [
    "Certificate",
    "Problem",
    "certify",
    "from_alternate",
    "from_standard",
    "loss_gradient",
    "to_alternate",
    "to_standard",
]
