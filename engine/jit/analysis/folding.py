"""Proves that a reducer cannot tell a key's values from their sum, their least, their greatest or their number.

The reducer itself still runs, on the folded values, so whatever else it does stays as it is. A sum is folded only if
the mappers can give nothing but integers: a float that came first would make the order of later additions matter.
"""

import ast
from collections.abc import Sequence
from types import FunctionType, MethodType

from engine.jit.analysis.reading import Reading
from engine.jit.analysis.uses import Use
from engine.jit.analysis.yields import INT, NUMBER, Inference, Kinds

_MAX_FIELDS = 16
_ANY_TUPLE = range(1, _MAX_FIELDS + 1)


def use_of(reading: Reading, parameter: int = 1) -> Use:
    """Raises Unproven unless that parameter is read in one place, and in a way that is known here."""
    if parameter >= len(reading.parameters):
        reading.refuse(reading.definition)
    name = reading.parameters[parameter]
    reads = reading.reads_of(name)
    if len(reading.binders[name]) == 1 and len(reads) == 1:
        use = _use_at(reading, reads[0])
    else:
        use = _use_as_list(reading, name, reads)
    if use is None:
        place = reading.parents[reads[0]] if reads else reading.definition
        place = reading.parents[place] if isinstance(place, ast.comprehension | ast.keyword) else place
        reading.refuse(place, f"`{name}` is not only summed, counted or given to `min` or `max`")
    return use


def _use_at(reading: Reading, values: ast.Name) -> Use | None:
    parent = reading.parents[values]
    outer = reading.parents.get(parent)
    match parent:
        case ast.For(target, source, body, []) if source is values:
            return _use_in_loop(reading, parent, target, body)
        case ast.comprehension(target, source, []) if source is values and _is_summed(reading, outer):
            return _use_by_terms(target, [outer.elt])  # type: ignore[union-attr]
        case ast.Starred() if outer and reading.resolve(getattr(outer, "func", outer)) is zip:
            return Use("sum", widths=_ANY_TUPLE) if _are_columns_summed(reading, outer) else None
        case ast.Call(function, arguments, named) if values in arguments:
            callee = reading.resolve(function)
            if reading.is_call(parent, sum):
                return Use("sum")
            if (callee is min or callee is max) and len(arguments) == 1:
                return Use(callee.__name__) if all(each.arg == "default" for each in named) else None
            if reading.is_call(parent, list) or reading.is_call(parent, tuple):
                return _use_of_list(reading, parent)
            if type(callee) in (FunctionType, MethodType) and not any(type(each) is ast.Starred for each in arguments):
                return use_of(reading.called(callee), arguments.index(values))
    return None


def _is_summed(reading: Reading, items: ast.AST | None) -> bool:
    is_plain = isinstance(items, ast.GeneratorExp | ast.ListComp) and len(items.generators) == 1
    return items is not None and is_plain and reading.is_call(reading.parents[items], sum)


def _are_columns_summed(reading: Reading, zipped: ast.AST) -> bool:
    """`map(sum, zip(*values))`, or `sum(column) for column in zip(*values)`."""
    if (
        not isinstance(zipped, ast.Call)
        or len(zipped.args) > 1
        or any(each.arg != "strict" for each in zipped.keywords)
    ):
        return False
    user = reading.parents[zipped]
    match user, reading.parents.get(user):
        case ast.Call(_, [function, _]), _:
            return reading.is_call(user, map, 2) and reading.resolve(function) is sum
        case ast.comprehension(ast.Name(column), source, []), (
            ast.GeneratorExp(ast.Call(_, [ast.Name(summed)]) as total, [_])
            | ast.ListComp(ast.Call(_, [ast.Name(summed)]) as total, [_])
        ):
            return source is zipped and summed == column and reading.is_call(total, sum)
    return False


def _use_of_list(reading: Reading, listed: ast.AST) -> Use | None:
    """`len(list(values))`, or a variable that holds that list."""
    match user := reading.parents[listed]:
        case ast.Assign([ast.Name(name)]) if len(reading.binders[name]) == 1 and name in reading.outline.locals:
            return _use_by_calls(reading, reading.reads_of(name))
    return Use(counts=True) if reading.is_call(user, len) else None


def _use_as_list(reading: Reading, name: str, reads: list[ast.Name]) -> Use | None:
    """A function that starts with `values = list(values)`."""
    match _statements(reading)[0]:
        case ast.Assign([ast.Name(target)], ast.Call(_, [ast.Name(source) as first]) as listed):
            if target == source == name and len(reading.binders[name]) == 2 and reading.is_call(listed, list):
                return _use_by_calls(reading, [each for each in reads if each is not first])
    return None


def _use_by_calls(reading: Reading, reads: list[ast.Name]) -> Use | None:
    sums, counts = ([reading.is_call(reading.parents[read], call) for read in reads] for call in (sum, len))
    if sum(sums) + sum(counts) < max(len(reads), 1):
        return None
    return Use("sum" if any(sums) else "", any(counts))


def _use_in_loop(reading: Reading, loop: ast.For, target: ast.expr, body: list[ast.stmt]) -> Use | None:
    """A loop that only adds to integers, and whose own variables are not read after it."""
    totals, terms = [], []
    for statement in body:
        match statement:
            case ast.AugAssign(ast.Name(total), ast.Add(), term):
                pass
            case ast.Assign([ast.Name(total)], ast.BinOp(ast.Name(before), ast.Add(), term)) if before == total:
                pass
            case _:
                return None
        totals.append(total)
        terms.append(term)
    inference, inside = Inference(reading), set(ast.walk(loop))
    own = {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}
    if own & set(totals) or not all(inside.issuperset(reading.reads_of(name)) for name in own):
        return None
    is_local = own <= set(reading.outline.locals)
    is_whole = all(inference.variable(total, loop) == INT for total in totals)
    return _use_by_terms(target, terms) if is_local and is_whole else None


def _use_by_terms(target: ast.expr, terms: list[ast.expr]) -> Use | None:
    """Each term is added up over the values, which are assigned to `target` in turn."""
    fields = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    names = [field.id for field in fields if isinstance(field, ast.Name)]
    if len(names) < len(fields):
        return None
    is_unpacked, counts, reads_whole, indexes = not isinstance(target, ast.Name), False, False, []
    for term in terms:
        match term:
            case ast.Constant(int()):
                counts = True
            case ast.Name(name) if name in names:
                reads_whole = True
            case ast.Subscript(ast.Name(name), ast.Constant(int(index))) if name in names and not is_unpacked:
                indexes.append(index)
            case _:
                return None
    if is_unpacked:
        return Use("sum", counts, range(len(names), len(names) + 1))
    if indexes:
        return None if reads_whole else Use("sum", counts, _ANY_TUPLE[max(indexes) :])
    return Use("sum" if reads_whole else "", counts)


def _statements(reading: Reading) -> list[ast.AST]:
    is_documented = isinstance(reading.definition, ast.FunctionDef) and ast.get_docstring(reading.definition)
    return reading.body[bool(is_documented) :] or reading.body


def only_folds(combiner: Reading, use: Use) -> bool:
    """Whether a combiner does nothing but the fold itself, as `yield key, sum(values)` does."""
    match _statements(combiner):
        case (
            [ast.Expr(ast.Yield(ast.Tuple([ast.Name(key), ast.Call(_, [ast.Name(values)], []) as call])))]
            | [ast.Return(ast.List([ast.Tuple([ast.Name(key), ast.Call(_, [ast.Name(values)], []) as call])]))]
            | [ast.List([ast.Tuple([ast.Name(key), ast.Call(_, [ast.Name(values)], []) as call])])]
        ):
            function = {Use("sum"): sum, Use("min"): min, Use("max"): max}.get(use)
            return [key, values] == combiner.parameters[:2] and bool(function) and combiner.is_call(call, function)
    return False


def check_values(use: Use, mappers: Sequence[Reading], only_integers: bool) -> None:
    """Raises Unproven unless all that these functions yield can be folded for that use."""
    widths = use.widths
    for kinds, reading, node in (value for mapper in mappers for value in Inference(mapper).values()):
        if widths is None:
            allowed: Kinds = INT if use.operation == "sum" or only_integers else NUMBER
            if not kinds <= allowed:
                reading.refuse(node, f"a value that may not be {'an integer' if allowed == INT else 'a number'}")
        for kind in kinds if widths is not None else ():
            if type(kind) is not tuple or len(kind) not in (widths or ()) or not all(field <= INT for field in kind):
                reading.refuse(node, "a value that may not be a tuple of integers like the others")
            widths = [len(kind)]
