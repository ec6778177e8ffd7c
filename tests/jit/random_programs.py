"""A seeded generator of mappers and of their inputs.

Expressions are made for a wanted type, so that most records get through. Now and then one has another type.
"""

import random

WORDS = [
    "a",
    "the",
    "Cat",
    "DOG",
    "x1",
    "12",
    "-7",
    "0",
    "3.5",
    "1e3",
    "NA",
    "",
    "-",
    "007",
    "42",
    "it's",
    "(b)",
    "2.675",
]
ODD_WORDS = [
    *(
        "é",
        "ΟΔΟΣ",
        "İ",
        "straße",
        "日本語",
        "😀",
        "“q”",
        "a—b",
        "a\xa0b",
        "\u2003",
        "\x1f",
        "\x00",
        "\x01",
        "\t",
        "٣٤",
        "²",
    ),
    *("9223372036854775807", "-9223372036854775808", "9223372036854775808", str(2**70), "9007199254740993"),
    *("3037000500", "1_0", "+5", "nan", "inf", "-0.0", "1e308", "5e-324", "0.1", "1e22", ".5", "5.", "0x1f", "x" * 70),
]
PRELUDE = """\
import math, string
STOP = {"the", "a", "é", 12, (1, "a")}
NAMES = ["the", "Cat", "12"]
RATES = {"a": 1, "Cat": 2.5, "12": None, 0: "zero", "the": (1, 2), "x1": [1, 2]}
LIMIT, SCALE, MARK, PAIR = 10, 0.25, ",", (3, "b")
def clean(text, lower=True):
    return text.strip(string.punctuation).lower() if lower else text
def number(text):
    try:
        return int(text)
    except ValueError:
        return None
def pieces(text):
    for piece in text.split(","):
        if piece == "NA":
            return
        yield piece
"""
# In a form, {s} stands for a str, {i} an int, {f} a float, {b} a bool, {l} a list of str, {n} a list of int,
# {t} a tuple, {y} bytes, {d} a dict and {a} anything. {v} is a fresh loop variable.
FORMS = {
    "s": """{s}.lower() ; {s}.upper() ; {s}.strip() ; {s}.lstrip() ; {s}.rstrip('a.é') ; {s}.strip({s}) ; {s}.title()
        {s} + {s} ; {s} * ({i} % 4) ; {s}[{i}] ; {s}[{i}:] ; {s}[:{i}] ; {s}[{i}:{i}] ; {s}[::-1] ; {s}[{i}:{i}:{i}]
        {l}[{i}] ; {l}[0] ; {l}[-1] ; {s}.join({l}) ; {s}.replace({s}, {s}) ; str({a}) ; repr({a}) ; clean({s})
        clean({s}, lower={b}) ; '%s-%d' % ({a}, {i}) ; '%05d|%.2f%%' % ({i}, {f}) ; '%s' % {a} ; '%5s' % ({s},)
        '{{}}:{{:.1f}}'.format({a}, {f}) ; '{{1}}{{0!r}}{{k:03d}}'.format({a}, {s}, k={i}) ; format({f}, '.0f')
        f\"\"\"{{ {a} }}/{{ {i} :04d}}/{{ {f} :.3f}}\"\"\" ; {s}.partition({s})[{i} % 3] ; {s}.rpartition(' ')[2]
        {s}.removeprefix({s}) ; {s}.removesuffix('a') ; chr({i}) ; min({s}, {s}) ; max({l}, key=len) ; {s}.zfill(4)
        {s} or {s} ; {y}.decode('utf-8', 'replace') ; next((w for w in {l} if {b}), 'none') ; MARK ; {l}.pop()""",
    "i": """{i} + {i} ; {i} - {i} ; {i} * {i} ; {i} // {i} ; {i} % {i} ; -{i} ; abs({i}) ; {i} ** 2 ; {i} & {i} ; ~{i}
        {i} | {b} ; {i} ^ {i} ; {i} << ({i} % 70) ; {i} >> {i} ; len({s}) ; len({l}) ; len({d}) ; int({s}) ; int({f})
        {s}.find({s}) ; {s}.find({s}, {i}) ; {s}.rfind({s}) ; {s}.count({s}) ; {s}.index({s}) ; ord({s}[0]) ; LIMIT
        round({f}) ; sum({n}) ; sum(len(w) for w in {l}) ; max({n}) ; min({n}, default=0) ; max({i}, {i}, {i}) ; {y}[0]
        {n}[{i}] ; divmod({i}, {i})[1] ; {b} + {b} ; math.floor({f}) ; {l}.count({s}) ; len(set({l})) ; PAIR[0]
        number({s}) or 0 ; {d}.get({s}, 0) ; {d}[{s}] ; sum(1 for w in {l} if w) ; int({y})""",
    "f": """float({s}) ; float({i}) ; {f} + {f} ; {f} - {i} ; {f} * {f} ; {f} / {f} ; {i} / {i} ; {f} // {f} ; -{f}
        {f} % {f} ; abs({f}) ; round({f}, {i} % 5) ; {f} ** 2 ; {f} ** 0.5 ; SCALE ; math.sqrt({f}) ; max({f}, {i})
        min({f}, {f}) ; sum([{f}, {i}, {f}]) ; sum(x * 0.1 for x in {n})""",
    "b": """{i} < {i} ; {i} == {i} ; {f} <= {i} ; {f} != {f} ; {s} == {s} ; {s} != 'the' ; {s} > {s} ; {a} == {a}
        {i} < {i} <= {i} ; {t} < {t} ; {l} == {l} ; {s} in {s} ; {a} in STOP ; {s} not in NAMES ; {a} in RATES
        {s} in ('a', 'NA', '') ; {a} in {{1, 'a', 2.5}} ; {s} in {l} ; {a} in {t} ; {s} in {d} ; not {a} ; bool({a})
        {b} and {b} ; {b} or {b} ; {b} & {b} ; {a} is None ; {a} is not True ; {s}.isdigit() ; {s}.isalpha()
        {s}.isalnum()
        {s}.isupper() ; {s}.islower() ; {s}.isspace() ; {s}.startswith({s}) ; {s}.endswith(('a', {s})) ; {y} < {y}
        any(w.isdigit() for w in {l}) ; all({n}) ; isinstance({a}, (int, str)) ; isinstance({a}, list)""",
    "l": """{s}.split() ; {s}.split(',') ; {s}.split(MARK) ; {s}.split({s}) ; {s}.split(' ', {i}) ; {s}.split(None, {i})
        {s}.rsplit(',', 1) ; {l}[{i}:] ; {l}[:{i}] ; {l}[{i}:{i}] ; {l}[::2] ; {l} + {l} ; [{s}, {s}] ; sorted({l})
        sorted({l}, key=len, reverse={b}) ; list({s}) ; [w.lower() for w in {l} if {b}] ; list(pieces({s})) ; [{s}] * 2
        list(map(str.upper, {l})) ; list(filter(None, {l})) ; list(reversed({l})) ; sorted(set({l})) ; list({d})
        [a + b for a, b in zip({l}, {l})] ; [*{l}, {s}] ; NAMES[1:] ; [c for w in {l} for c in w[:2]]""",
    "n": """[len(w) for w in {l}] ; list(map(int, {l})) ; list(range({i} % 9)) ; list(range({i} % 7, -3, -2))
        list({y})
        [{i}, {i}] ; sorted({n}) ; [i for i, w in enumerate({l}, {i}) if w] ; list({d}.values()) ; {n}[1:]""",
    "t": """({a}, {a}) ; ({i}, {s}) ; tuple({l}) ; {t} + {t} ; {t}[1:] ; ({s},) ; PAIR ; divmod({i}, 7)
        {s}.partition(',')""",
    "y": "{s}.encode('utf-8', 'surrogatepass') ; {y}.lower() ; {y}.strip() ; {y}[1:] ; {y} + b'\\xff' ; {y}.split()[0]",
    "d": "{{w: len(w) for w in {l}}} ; {{{s}: {i}, 'a': 1}} ; dict(zip({l}, {n}))",
    "a": """{s} ; {s} ; {i} ; {i} ; {f} ; {b} ; {t} ; {l} ; {y} ; None ; number({s}) ; RATES.get({s}) ; RATES[{s}] ; {d}
        {a} if {b} else {a} ; {a} or {a} ; {a} and {a} ; {t}[{i}] ; {a} + {a} ; {a} * 2 ; {a} - {a}""",
}
FORMS = {kind: [form.strip() for form in forms.replace("\n", " ; ").split(" ; ")] for kind, forms in FORMS.items()}
LEAVES = {
    "s": ["line", "line", "'a'", "','", "' '", "''", "'é'", "'12'", "'the'"],
    "i": ["0", "1", "1", "2", "3", "-1", "-2", "7", "offset", "4611686018427387904"],
    "f": ["0.5", "2.0", "-1.5", "0.1", "1e16", "0.0"],
    "b": ["True", "False", "len(line) % 2 == 0"],
    "l": ["line.split()", "line.split(',')"],
    "n": ["[3, 1, 2]"],
    "t": ["(1, 'a')"],
    "y": ["b'a B'"],
    "d": ["{'a': 1}"],
    "a": ["None", "line", "1"],
}
HANDLERS = ["ValueError", "(IndexError, KeyError)", "Exception", "ArithmeticError", "TypeError as error", ""]


class _Writer:
    def __init__(self, rng):
        self.rng, self.lines, self.names = rng, [], {kind: [] for kind in FORMS}
        self.count = 0

    def __getitem__(self, kind):
        """One expression of that kind, for `format_map`."""
        rng = self.rng
        if rng.random() < 0.02:
            kind = rng.choice(list(FORMS))
        if self.budget <= 0 or rng.random() < 0.25:
            return f"({rng.choice(self.names[kind] * 6 + LEAVES[kind])})"
        self.budget -= 1
        form = rng.choice(FORMS[kind])
        if form.startswith('f"""'):  # Before Python 3.12 an f-string cannot hold a backslash or its own quotes.
            budget, self.budget = self.budget, 0
            text, self.budget = form.format_map(self), budget
            return text
        return f"({form.format_map(self)})"

    def expression(self, form, budget=3):
        self.budget = self.rng.randint(1, budget)
        return form.format_map(self)

    def variable(self, kind):
        if self.names[kind] and self.rng.random() < 0.4:
            return self.rng.choice(self.names[kind])
        self.count += 1
        self.names[kind].append(f"{kind}{self.count}")
        return self.names[kind][-1]

    def block(self, depth, in_loop=False, most=2):
        for _ in range(self.rng.randint(1, most)):
            self.statement(depth, in_loop)

    def statement(self, depth, in_loop):
        rng, names, expression = self.rng, self.names, self.expression

        def write(text):
            self.lines.append("    " * depth + text)

        def nested(header, loop=in_loop):
            write(header)
            before = {kind: list(each) for kind, each in names.items()}
            self.block(depth + 1, loop)
            if rng.random() < 0.9:  # Otherwise a later statement may read a variable that is unbound.
                names.update(before)

        choice = rng.randrange(22 if depth < 3 else 14)
        if choice < 4:
            kind = rng.choice("ssiifllnbtda")
            value = expression(f"{{{kind}}}")
            write(f"{self.variable(kind)} = {value}")
        elif choice < 8:
            write(self.give(expression(rng.choice(["{s}", "{i}", "{t}", "{f}", "{b}"]), 2), expression("{a}")))
        elif choice == 8:
            kind = rng.choice("sifla")
            target = rng.choice(names[kind] or ["line" if kind == "s" else "total"])
            write(f"{target} += {expression('{' + (kind if names[kind] or kind == 's' else 'i') + '}')}")
        elif choice == 9:
            value = expression(rng.choice(["{l}[:2]", "{l}", "{s}.partition(' ')[::2]", "map(str.strip, {l})"]))
            first, second = self.variable("s"), self.variable("s")
            write(rng.choice([f"{first}, {second}", f"{first}, *{self.variable('l')}, {second}"]) + f" = {value}")
        elif choice == 10 and names["l"]:
            changes = [".append({s})", ".extend({l})", ".sort()", ".reverse()", "[{i}] = {a}", ".insert({i}, {s})"]
            write(rng.choice(names["l"]) + expression(rng.choice([*changes, ".remove({s})", ".pop({i})"]), 2))
        elif choice == 10 and names["d"]:
            changes = ["[{s}] = {i}", "[{s}] += 1", ".pop({s}, None)", ".setdefault({a}, 0)"]
            write(rng.choice(names["d"]) + expression(rng.choice(changes), 2))
        elif choice < 12:
            write(expression(rng.choice(["context.increment('G', {s}[:1], {i} % 9)", "context.write('x', {s}, {a})"])))
        elif choice < 14:
            leave = rng.choice(["continue", "break"] if in_loop else [self.leave])
            write(f"if {expression('{b}')}: {leave}")
        elif choice < 16:
            nested(f"if {expression(rng.choice(['{b}', '{a}']))}:")
            if rng.random() < 0.5:
                nested("else:")
        elif choice < 18:
            kind, source = rng.choice(
                [("s", "{l}"), ("s", "{l}"), ("i", "{n}"), ("s", "pieces({s})"), ("s", "{s}[:5]")]
            )
            source = expression(source)
            nested(f"for {self.variable(kind)} in {source}:", True)
            if rng.random() < 0.1:
                nested("else:")
        elif choice == 18:
            nested(f"while (turns := turns + 1) < 5 and {expression('{b}')}:", True)
        else:
            nested("try:")
            nested(f"except {rng.choice(HANDLERS)}:")
            for clause in ("else:", "finally:"):
                if rng.random() < 0.2:
                    nested(clause)

    def mapper(self, name):
        returns_list = self.rng.random() < 0.15
        self.give = ("pairs.append(({}, {}))" if returns_list else "yield {}, {}").format
        self.leave = "return pairs" if returns_list else "return"
        self.lines += [f"def {name}(offset, line, context):", f"    total = turns = 0{'; pairs = []' * returns_list}"]
        self.block(1, most=3)
        values = ", ".join(["total", *(name for names in self.names.values() for name in names[-1:])])
        self.lines += [f"    {self.give('line[:2]', f'({values})')}", f"    {self.leave}", ""]
        return "\n".join(self.lines)


def program(seed):
    """The source of a module whose `MAPPERS` is a chain, and the lines to give it."""
    rng = random.Random(seed)
    source = _Writer(rng).mapper("mapper")
    chain = "mapper"
    if rng.random() < 0.1:
        chain = "lambda k, v, context: [(k, w) for w in v.split(',')[:3]], mapper"
    lines = []
    for _ in range(24):
        words = WORDS + ODD_WORDS if rng.random() < 0.4 else WORDS
        lines.append(rng.choice(" ,").join(rng.choices(words, k=rng.choice([1, 1, 1, 2, 3, 5]))))
    return f"{source}\nMAPPERS = [{chain}]\n", lines
