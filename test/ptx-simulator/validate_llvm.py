"""Compiles the same IR for sm_80 and for this CPU, and prints as JSON where the results differ.

Usage: validate_llvm.py LLC CLANG
"""

import ctypes
import itertools
import json
import subprocess
import sys
import tempfile

import numpy as np
from driver import host, launch, load, reset_context

INTEGERS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64}
FLOATS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
WIDTHS = {**INTEGERS, **FLOATS}
THREADS, BLOCKS = 128, 16


def vector(element, count):
    return element if count == 1 else f"<{count} x {element}>"


def intrinsic(name, t, *operands, result=None):
    return f"%r = call {result or t} @llvm.{name}({', '.join(f'{t} {x}' for x in operands)})"


def integer_bodies(element, count):
    t, p, bits = vector(element, count), vector("i1", count), WIDTHS[element]

    def k(value):
        return value if count == 1 else f"splat({element} {value})"

    for op in "add sub mul and or xor".split():
        yield f"%r = {op} {t} %a, %b"
    for op in "shl lshr ashr".split():
        yield f"%n = and {t} %b, {k(bits - 1)}; %r = {op} {t} %a, %n"
        yield f"%x = {op} {t} %a, {k(3)}; %r = and {t} %x, {k(15)}"
    for op in "sdiv udiv srem urem".split():
        yield f"%x = and {t} %b, {k(-4)}; %y = or {t} %x, {k(2)}; %r = {op} {t} %a, %y"
        yield f"%r = {op} {t} %a, {k(7)}"
    yield f"%x = shl {t} %a, {k(2)}; %r = ashr {t} %x, {k(5)}"
    yield f"%x = mul {t} %a, %b; %r = add {t} %x, %c"
    for name in "smin smax umin umax sadd.sat usub.sat".split():
        yield intrinsic(name, t, "%a", "%b")
    for name in "ctpop bitreverse".split():
        yield intrinsic(name, t, "%a")
    for name in "ctlz cttz abs".split():
        yield f"%r = call {t} @llvm.{name}({t} %a, i1 false)"
    for name in "fshl fshr".split():
        yield intrinsic(name, t, "%a", "%b", "%c")
    for test in "eq ne slt sle sgt sge ult ule ugt uge".split():
        yield f"%p = icmp {test} {t} %a, %b; %r = select {p} %p, {t} %a, {t} %c"


def float_bodies(element, count):
    t, p = vector(element, count), vector("i1", count)
    for op in "fadd fsub fmul fdiv".split():
        yield f"%r = {op} {t} %a, %b"
    yield f"%r = fneg {t} %a"
    for name in "fabs sqrt floor ceil trunc roundeven".split():
        yield intrinsic(name, t, "%a")
    for name in "minimum maximum minimumnum maximumnum copysign".split():
        yield intrinsic(name, t, "%a", "%b")
    if WIDTHS[element] > 16:  # A CPU's 16-bit fma rounds twice.
        yield intrinsic("fma", t, "%a", "%b", "%c")
    for test in "oeq one olt ole ogt oge ord uno ueq une ult ule ugt uge".split():
        yield f"%p = fcmp {test} {t} %a, %b; %r = select {p} %p, {t} %a, {t} %c"


def cases():
    """Yields (source element, result element, elements in a vector, body)."""
    for element, bits in WIDTHS.items():
        for count in {1, max(32 // bits, 1)}:
            for body in (float_bodies if element in FLOATS else integer_bodies)(element, count):
                yield element, element, count, body
    for i, f in itertools.product(INTEGERS, FLOATS):
        for sign in "su":
            yield f, i, 1, intrinsic(f"fpto{sign}i.sat", f, "%a", result=i)
            if f != "bfloat":
                yield i, f, 1, f"%r = {sign}itofp {i} %a to {f}"
    for narrow, wide in [("half", "float"), ("half", "double"), ("bfloat", "float")]:
        yield narrow, wide, 1, f"%r = fpext {narrow} %a to {wide}"
        yield wide, narrow, 1, f"%r = fptrunc {wide} %a to {narrow}"
    yield "double", "float", 1, "%r = fptrunc double %a to float"
    for narrow, wide in itertools.combinations(INTEGERS, 2):
        for op in ("sext", "zext"):
            widen = f"%x = {op} {narrow} %a to {wide}; %y = {op} {narrow} %b to {wide}"
            yield narrow, wide, 1, f"{widen}; %r = mul {wide} %x, %y"
    for op in ("add", "sub", "mul"):
        widen = "%x = bitcast <2 x i64> %a to i128; %y = bitcast <2 x i64> %b to i128"
        yield "i64", "i64", 2, f"{widen}; %z = {op} i128 %x, %y; %r = bitcast i128 %z to <2 x i64>"
    yield "i32", "i32", 1, "%r = call i32 @wander(i32 %a, i32 %b)"


# A call, local memory, a constant table, a jump table and a loop whose length varies by lane.
CONTROL_FLOW_IR = """
@table = internal constant [4 x i32] [i32 3, i32 -5, i32 70000, i32 11]
define internal i32 @wander(i32 %a, i32 %b) noinline {
entry:
  %slots = alloca [4 x i32]
  store <4 x i32> splat(i32 9), ptr %slots, align 4
  br label %loop
loop:
  %x = phi i32 [%a, %entry], [%rest, %join]
  %total = phi i32 [%b, %entry], [%next, %join]
  %digit = and i32 %x, 7
  %low = and i32 %total, 3
  %slot = getelementptr i32, ptr %slots, i32 %low
  switch i32 %digit, label %join [i32 0, label %get i32 1, label %put i32 2, label %look
                                  i32 3, label %square i32 5, label %put]
get:
  %loaded = load i32, ptr %slot
  br label %join
put:
  store i32 %x, ptr %slot
  br label %join
look:
  %entry_address = getelementptr i32, ptr @table, i32 %low
  %found = load i32, ptr %entry_address
  br label %join
square:
  %squared = mul i32 %total, %total
  br label %join
join:
  %term = phi i32 [%x, %loop], [%loaded, %get], [1, %put], [%found, %look], [%squared, %square]
  %next = add i32 %total, %term
  %rest = lshr i32 %x, 3
  %done = icmp eq i32 %rest, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
}
"""

# LLVM calls this to round to bfloat on a CPU, and not every C runtime has it.
ROUND_TO_BFLOAT = """
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %upper = lshr i32 %bits, 16
  %odd = and i32 %upper, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %nan = fcmp uno float %x, %x
  %wide = select i1 %nan, i32 32767, i32 %rounded
  %narrow = trunc i32 %wide to i16
  %r = bitcast i16 %narrow to bfloat
  ret bfloat %r
}
"""

ON_GPU = """define ptx_kernel void @case{index}(ptr %as, ptr %bs, ptr %cs, ptr %rs) {{
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %block, {threads}
  %i = add i32 %first, %thread
  {work}
  ret void
}}
"""

ON_CPU = """define void @case{index}(ptr %as, ptr %bs, ptr %cs, ptr %rs) {{
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  {work}
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, {total}
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}
"""


def format_module(template, all_cases):
    functions = [CONTROL_FLOW_IR]
    for index, (source, result, count, body) in enumerate(all_cases):
        s, r = vector(source, count), vector(result, count)
        loads = [
            f"%{x}p = getelementptr {s}, ptr %{x}s, i32 %i; %{x} = load {s}, ptr %{x}p"
            for x in "abc"
        ]
        store = f"%rp = getelementptr {r}, ptr %rs, i32 %i; store {r} %r, ptr %rp"
        work = "; ".join([*loads, body, store]).replace("; ", "\n")
        functions.append(
            template.format(index=index, work=work, threads=THREADS, total=THREADS * BLOCKS)
        )
    return "".join(functions)


def to_bits(values, element):
    if element == "bfloat":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    size = WIDTHS[element] // 8
    return values.astype(f"f{size}").view(f"u{size}")


def is_nan(bits, element):
    if element in INTEGERS:
        return np.zeros(bits.shape, bool)
    return (bits << 1) > (to_bits(np.array([np.inf]), element) << 1)


def operands(random, element, count):
    """A mix of arbitrary bits, ordinary values and the edges of the type."""
    bits, shape = WIDTHS[element], (3, THREADS * BLOCKS * count)
    anything = random.integers(0, 1 << bits, shape, f"u{bits // 8}")
    top = 1 << bits - 1
    edges = np.array([0, 1, top - 1, top, top + 1, 2 * top - 1], anything.dtype)
    ordinary = anything >> random.integers(0, bits, shape, anything.dtype)
    if element in FLOATS:
        values = np.array([np.inf, -np.inf, 0.5, 1, -1.5, 2.5, 65520, 2**31, -(2.0**63), 2.0**64])
        edges = np.concatenate([edges, to_bits(values, element)])
        ordinary = to_bits(
            random.standard_normal(shape) * 4.0 ** random.integers(-3, 9, shape), element
        )
    return np.choose(
        random.integers(0, 3, shape), [anything, ordinary, random.choice(edges, shape)]
    )


def main(llc, clang):
    all_cases = list(cases())
    to_ptx = [llc, "-march=nvptx64", "-mcpu=sm_80"]
    ptx = subprocess.check_output(to_ptx, input=format_module(ON_GPU, all_cases), text=True)
    with tempfile.TemporaryDirectory() as directory:
        to_library = [clang, "-w", "-shared", "-fPIC", "-o", f"{directory}/cpu.so", "-xir", "-"]
        subprocess.check_output(
            to_library, input=format_module(ON_CPU, all_cases) + ROUND_TO_BFLOAT, text=True
        )
        cpu = ctypes.CDLL(f"{directory}/cpu.so")

    reset_context()
    module, random, differences = load(ptx), np.random.default_rng(0), []
    for index, (source, result, count, body) in enumerate(all_cases):
        inputs = operands(random, source, count)
        actual, expected = np.zeros((2, inputs.shape[1]), f"u{WIDTHS[result] // 8}")
        getattr(cpu, f"case{index}")(*map(host, [*inputs, expected]))
        launch(module, f"case{index}", (BLOCKS,), THREADS, [*inputs, actual])
        differs = (actual != expected) & ~(is_nan(actual, result) & is_nan(expected, result))
        for i in np.flatnonzero(differs)[:1]:
            arguments = ", ".join(f"{x:#x}" for x in inputs[:, i])
            differences.append(f"{body} on {arguments}: {actual[i]:#x}, not {expected[i]:#x}")
    print(json.dumps({"cases": len(all_cases), "differences": differences}))


with np.errstate(over="ignore"):
    main(*sys.argv[1:])
