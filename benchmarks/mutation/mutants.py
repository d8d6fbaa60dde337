"""The mistakes, and how one is put into a module that is already imported.

mutmut leaves out properties, decorated functions and constants, which here hold the certificate's
arithmetic. Starting Python afresh for each mutant would take hours.
"""

import ast
import copy
import importlib
import inspect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

_OTHER_OPERATOR = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
_OTHER_COMPARISONS = {
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
}
_OPPOSITES = [
    ("min", "max"),
    ("minimum", "maximum"),
    ("fmin", "fmax"),
    ("argmin", "argmax"),
    ("any", "all"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
]
_OTHER_NAME = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES} | {"sum": "mean"}
_DROPPED_CALLS = {"abs", "sqrt", "maximum", "minimum", "fmin", "clip", "frozen"}
_LEFT_ALONE = {"annotation", "returns", "decorator_list", "exc"}  # exc is the wording of an error


@dataclass(frozen=True, eq=False)
class Mutant:
    """The module at `path`, with one `node` of its `tree` replaced. Only `lines` can feel it."""

    name: str
    path: str
    tree: ast.Module
    node: ast.AST
    replacement: ast.AST
    lines: range

    def install(self) -> None:
        """Change the module's own functions, so that every reference to them is changed. There is no undo."""
        module = importlib.import_module(self.path.removesuffix(".py").replace("/", "."))
        tree = ast.fix_missing_locations(_replaced(self.tree, self.node, self.replacement))
        mutated = {"__name__": module.__name__}
        exec(compile(tree, module.__file__, "exec"), mutated)
        for name, new in mutated.items():
            if isinstance(new, int | float):
                setattr(module, name, new)
            elif getattr(new, "__module__", None) == module.__name__:
                _graft(getattr(module, name), new)


def mutants_of(path: str) -> Iterator[Mutant]:
    """A name holds no line number, so it outlasts edits elsewhere in the file."""
    source = Path(path).read_text("utf-8")
    tree, seen = ast.parse(source), Counter[str]()
    for node, parents in _walk(tree, ()):
        scopes = [parent for parent in parents if isinstance(parent, ast.FunctionDef | ast.ClassDef)]
        where = ".".join([Path(path).stem, *(scope.name for scope in scopes)])
        for replacement in _mistakes(node):
            shown = _context(node, parents)
            change = f"{_brief(shown)} -> {_brief(_replaced(shown, node, replacement))}"
            seen[name := f"{where}: {change}"] += 1
            name += f" #{seen[name]}" if seen[name] > 1 else ""
            lines = _lines(node, parents) or range(source.count("\n") + 1)
            yield Mutant(name, path, tree, node, replacement, lines)


def _mistakes(node: Any) -> Iterator[ast.AST]:
    if type(getattr(node, "op", None)) in _OTHER_OPERATOR:
        yield _with(node, op=_OTHER_OPERATOR[type(node.op)]())
    match node:
        case ast.BinOp(op=ast.Add() | ast.BitAnd() | ast.BitOr()):
            yield from (node.left, node.right)
        case ast.BinOp(op=ast.Sub()):
            yield node.left
        case ast.BoolOp():
            for dropped in node.values:
                kept = [value for value in node.values if value is not dropped]
                yield _with(node, values=kept) if len(kept) > 1 else kept[0]
        case ast.UnaryOp():
            yield node.operand
        case ast.Compare():
            for k, operator in enumerate(node.ops):
                for other in _OTHER_COMPARISONS[type(operator)]:
                    yield _with(node, ops=[*node.ops[:k], other(), *node.ops[k + 1 :]])
        case ast.IfExp():
            yield from (node.body, node.orelse)
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1 if value + 1 != value else value * 10)
            if value == 1:
                yield ast.Constant(value - 1)
        case ast.Attribute(attr="T"):
            yield node.value
        case ast.Attribute(attr=name) if name in _OTHER_NAME:
            yield _with(node, attr=_OTHER_NAME[name])
        case ast.Name(id=name) if name in _OTHER_NAME:
            yield _with(node, id=_OTHER_NAME[name])
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _DROPPED_CALLS:
            yield node.args[0]
        case ast.Raise() | ast.Break() | ast.AugAssign() | ast.Expr(value=ast.Call()):
            yield ast.Pass()
        case ast.Assign(targets=[ast.Subscript() | ast.Attribute()]):
            yield ast.Pass()


def _walk(node: ast.AST, parents: tuple[ast.AST, ...]) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    yield node, parents
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_wording = isinstance(child, ast.keyword) and child.arg == "repr"
            if isinstance(child, ast.AST) and field not in _LEFT_ALONE and not is_wording:
                yield from _walk(child, (*parents, node))


def _with(node: ast.AST, **fields: Any) -> ast.AST:
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def _replaced(tree: Any, node: ast.AST, replacement: ast.AST) -> Any:
    return copy.deepcopy(tree, memo={id(node): replacement})


def _context(node: ast.AST, parents: tuple[ast.AST, ...]) -> ast.AST:
    """A bare number or name says too little, so it is shown with what surrounds it."""
    for parent in reversed(parents):
        if not isinstance(node, ast.Constant | ast.Name | ast.Tuple | ast.List | ast.UnaryOp):
            break
        node = parent
    return node


def _brief(node: ast.AST) -> str:
    if isinstance(node, ast.Raise):
        return "raise"
    if isinstance(node, ast.arguments):
        return ", ".join(ast.unparse(value) for value in [*node.defaults, *node.kw_defaults] if value)
    return ast.unparse(ast.fix_missing_locations(node)).splitlines()[0]


def _lines(node: ast.AST, parents: tuple[ast.AST, ...]) -> range | None:
    """Those of its statement, which for a default is the whole function; None outside any function."""
    if not any(isinstance(parent, ast.FunctionDef) for parent in parents):
        return None
    statement = next(part for part in [node, *reversed(parents)] if isinstance(part, ast.stmt))
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)


def _graft(old: Any, new: Any) -> None:
    match inspect.unwrap(old), inspect.unwrap(new):
        case type(), type():
            for name, member in vars(new).items():
                _graft(vars(old).get(name), member)
        case property(), property():
            _graft(old.fget, new.fget)
        case cached_property(), cached_property():
            _graft(old.func, new.func)
        case function, mutated if inspect.isfunction(function):
            for part in ("__code__", "__defaults__", "__kwdefaults__"):
                setattr(function, part, getattr(mutated, part))
