import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { getExamplePath, createWorkingDirectory } from "../support/commands.js";

const { path, python, runFailingCommand, tilejit, write } = createWorkingDirectory();
const matmul = getExamplePath("matmul");
const createCopySource = (shape, index) =>
  `kernel copy<T>(x: Tensor<T, [${shape}]>, out y: Tensor<T, [${shape}]>) { y[${index}] = x[${index}] }`;
write("copy.tile", createCopySource("R, C", ":, :"));
write("scalar.tile", createCopySource("", ""));

describe("run", () => {
  test("multiplies a Fortran-order file by a big-endian one", () => {
    python(`r = np.random.default_rng(0)
np.save("a.npy", np.asfortranarray(r.random((5, 7), "f4")))
np.save("b.npy", r.random((7, 3), "f4").astype(">f4"))`);
    tilejit("run", matmul, "a=a.npy", "b=b.npy", "c=new/c.npy");
    python(
      `np.testing.assert_allclose(np.load("new/c.npy"), np.load("a.npy") @ np.load("b.npy"), 1e-5)`,
    );
  });

  test.each(["?", "i1", "u1", ">i2", "u2", "i4", ">u4", ">i8", "u8", "f2", ">f2", "f4", ">f8"])(
    "round-trips NumPy's %s",
    (code) => {
      python(`np.save("x.npy", (np.arange(6).reshape(2, 3) * 7).astype("${code}"))`);
      tilejit(
        "run",
        "copy.tile",
        "x=x.npy",
        "y=y.npy",
        ...(code === "u2" ? ["--type", "T=u16"] : []),
      );
      python(`x, y = np.load("x.npy"), np.load("y.npy")
assert y.dtype == x.dtype.newbyteorder("=") and y.shape == x.shape and (x == y).all(), y`);
    },
  );

  test.each([
    ["scalar.tile", "np.float32(2.5)"],
    ["copy.tile", "np.zeros((0, 3), 'f4')"],
  ])("%s accepts %s", (file, value) => {
    python(`np.save("x.npy", ${value})`);
    tilejit("run", file, "x=x.npy", "y=y.npy");
    python(`np.testing.assert_array_equal(np.load("y.npy"), np.load("x.npy"), strict=True)`);
  });

  test("prints an output that has no file", () => {
    python(`np.save("x.npy", np.array([[1, 2], [3, 4]], "f4"))`);
    expect(tilejit("run", matmul, "a=x.npy", "b=x.npy")).toMatch("[[ 7. 10.]\n [15. 22.]]");
  });

  test("takes a const parameter from --size, and rejects an unknown or repeated name", () => {
    write(
      "sign.tile",
      "kernel k(out y: Tensor<f32, []>, const neg: bool = false) { y[] = neg ? -1 : 1 }",
    );
    expect(tilejit("run", "sign.tile", "--size", "neg=true")).toBe("y =\n-1.0\n");
    expect(runFailingCommand("run", "sign.tile", "--size", "Q=3")).toMatch(/no parameter Q/);
    expect(runFailingCommand("run", "sign.tile", "neg=false", "--size", "neg=true")).toMatch(
      /specified twice/,
    );
  });

  test("writes no output if one of them is a directory", () => {
    write(
      "two.tile",
      "kernel k(out p: Tensor<f32, []>, out q: Tensor<f32, []>) { p[] = 1; q[] = 2 }",
    );
    mkdirSync(path("outputs"));
    expect(runFailingCommand("run", "two.tile", "p=p.npy", "q=outputs")).toMatch(
      /outputs is a directory/,
    );
    expect(existsSync(path("p.npy"))).toBe(false);
  });

  test.each([
    ['np.save("x.npy", np.zeros((2, 2), "c8"))', /no element type for NumPy's <c8/],
    ['np.save("x.npy", np.zeros(2, [("a", "f4")]))', /records/],
    ['np.savez(open("x.npy", "wb"), np.zeros(2))', /npz archive/],
    ['np.save("x.npy", np.zeros((9, 9))); open("x.npy", "r+").truncate(160)', /specifies 81/],
    ['np.save("x.npy", np.zeros(3))', /x .*rank|dimension/],
  ])("reports the invalid input of %s, and leaves the old output", (code, message) => {
    python(code);
    write("y.npy", "old");
    expect(runFailingCommand("run", "copy.tile", "x=x.npy", "y=y.npy")).toMatch(message);
    expect(readFileSync(path("y.npy"), "utf8")).toBe("old");
    expect(readdirSync(path(".")).filter((name) => name.startsWith(".tilejit-"))).toEqual([]);
  });
});

test.each([
  [["run", matmul, "a=a.npy"], /requires b=b\.npy/],
  [["run", matmul, "aa=a.npy"], /no parameter aa/],
  [["ir", "absent.tile"], /absent\.tile/],
  [["ir", matmul, "--stage", "asn"], /did you mean .?asm/],
  [["ir", matmul, "--target", "avx3"], /did you mean .?avx2/],
  [["ir", matmul, "--size", "N=x"], /must be a decimal integer/],
  [["ir", matmul, "--target", "interpreter", "--html"], /no stages/],
  [["check", "."], /\. is a directory/],
  [["build", matmul, "--name", "int"], /cannot name a C function/],
  [["bild"], /build/],
])("%j fails with a message and no stack trace", (args, message) => {
  expect(runFailingCommand(...args)).toMatch(message);
});

test("check reports every error, in a file saved on Windows", () => {
  const lines = [
    "\uFEFF// café",
    "kernel a(out y: Tensor<f32, [N]>) {",
    "\tlet u = first",
    "\ty[:] = second",
    "}",
    "kernel b(x: Tensor<f33, [N]>) {}",
  ];
  write("wrong.tile", lines.join("\r\n"));
  expect(runFailingCommand("check", "wrong.tile")).toMatch(
    /wrong\.tile:3:[^]*wrong\.tile:4:[^]*wrong\.tile:6:[^]*3 errors in 1 file/,
  );
  expect(tilejit("check", matmul)).toBe("No errors in 1 file.\n");
});

test("an error does not pass the source's escape sequences to the terminal", () => {
  write("pasted.tile", "\x1b[31mkernel k() {}");
  const message = runFailingCommand("check", "pasted.tile");
  expect(message).toContain("U+001B");
  expect(message).not.toContain("\x1b");
});

test("ir prints a stage for a target, or all of them", () => {
  expect(tilejit("ir", matmul, "--stage", "asm", "--target", "neon", "--size", "N=768")).toContain(
    "fmla",
  );
  expect(tilejit("ir", matmul, "--all").match(/^\/\/ [\w-]+$/gm)).toHaveLength(7);
});

test.each(["avx2", "sm_80"])(
  "the HTML page for %s links each stage to the source, and escapes it",
  (target) => {
    write("page.tile", `// </section><script>alert(1)</script>\n${readFileSync(matmul, "utf8")}`);
    const line =
      readFileSync(path("page.tile"), "utf8")
        .split("\n")
        .findIndex((text) => /\+=.*@/.test(text)) + 1;
    const page = tilejit("ir", "page.tile", "--target", target, "--html");
    expect(page).not.toMatch(/<script>alert|\b(src|href)=/);
    const panes = page.split("<section").slice(1);
    expect(panes.length).toBeGreaterThan(6);
    for (const pane of panes)
      expect(pane.includes(`data-line="${line}"`), pane.slice(0, 40)).toBe(true);
  },
);

test("bench prints JSON, and tune prints a valid schedule declaration", () => {
  const sizes = ["--size", "M=40,N=50,K=60"];
  expect(Object.keys(JSON.parse(tilejit("bench", matmul, ...sizes, "--json")))).toContain("gflops");
  const schedule = tilejit("tune", matmul, ...sizes, "--seconds", "0.5");
  expect(schedule).toMatch(/^schedule matmul/m);
  write("tuned.tile", readFileSync(matmul, "utf8") + schedule);
  expect(tilejit("check", "tuned.tile")).toContain("No errors");
});

test.each(["run", "check", "ir", "explain", "bench", "tune", "build"])(
  "%s --help has examples",
  (command) => {
    expect(tilejit(command, "--help")).toContain(`Examples:\n  tilejit ${command}`);
  },
);
