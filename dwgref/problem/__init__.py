"""The optimisation problem, and the certificate that any answer to it carries."""

from dwgref.problem.certificate import Certificate, certify, loss_gradient
from dwgref.problem.layouts import from_alternate, from_standard, to_alternate, to_standard
from dwgref.problem.problem import Problem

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
