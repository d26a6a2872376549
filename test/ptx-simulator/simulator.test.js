// The simulator is the oracle for the GPU back end, so it is validated first: against NumPy on Triton's PTX,
// against this CPU on LLVM's, and on small kernels that each contain one fault.

import { beforeAll, describe, expect, test, vi } from "vitest";
import { getLlvmToolPath } from "../../scripts/toolchain.js";
import { buildSimulator } from "./build.js";
import { runPython, tritonMatmulPtx, tritonSkipReason } from "./triton.js";

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

let directory;
beforeAll(() => {
  directory = buildSimulator();
});

const simulate = (script, args = [], env = {}) =>
  JSON.parse(runPython(script, args, { LD_LIBRARY_PATH: directory, ...env }));

/**
 * Runs `body`, whose first line is PTX line 2. It starts with the thread's index in %t and in %r,
 * and the addresses of the thread's global and shared words in %g and %s. The global words count
 * up from zero, and each thread stores %r in its own at the end.
 */
function run(body, { threads = 32, env, ...request } = {}) {
  const prologue = `.version 7.0 .target sm_80 .address_size 64
    .entry main(.param .u64 data) { .shared .align 16 .b8 tile[4096];
    .reg .b32 %t, %r, %s, %x<4>; .reg .b64 %g; .reg .b16 %h; .reg .pred %p;
    mov.u32 %t, %tid.x; mov.u32 %r, %t; ld.param.u64 %g, [data]; mad.wide.u32 %g, %t, 4, %g;
    mov.u32 %s, tile; mad.lo.u32 %s, %t, 4, %s;`.replaceAll("\n", " ");
  const ptx = `${prologue}\n${body}\nst.global.u32 [%g], %r; }`;
  return simulate("driver.py", [JSON.stringify({ ptx, threads, words: threads, ...request })], env);
}

const mapThreads = (count, getValue) =>
  Array.from({ length: count }, (_, thread) => getValue(thread));
const findLines = (outcome, opcode) =>
  outcome.launches[0].lines.filter((line) => line.opcode.startsWith(opcode));
const sum = (lines, counter) => lines.reduce((total, line) => total + line[counter], 0);
const POISON = 0x7ffb7ffb;

describe("Triton's PTX", () => {
  let outcomes;
  const outcome = (name, { skip }) => {
    skip(tritonSkipReason !== undefined, tritonSkipReason);
    return (outcomes ??= simulate("validate_triton.py"))[name];
  };

  test.for([
    ["f16", 1e-6, "mma.sync.aligned.m16n8k16.row.col.f32.f16"],
    ["bf16", 1e-6, "mma.sync.aligned.m16n8k16.row.col.f32.bf16"],
    ["i8", 0, "mma.sync.aligned.m16n8k32"],
    ["large", 1e-6, "cp.async.cg"],
    ["softmax", 1e-6, "shfl.sync"],
    ["attention", 2e-3, "ldmatrix"],
  ])("gives NumPy's answer for %s", ([name, tolerance, opcode], context) => {
    const result = outcome(name, context);
    expect(result.fault).toBeUndefined();
    expect(result.error).toBeLessThanOrEqual(tolerance);
    expect(findLines(result, opcode)).not.toEqual([]);
  });

  test("has no bank conflict in its swizzled matmul, and the expected work", (context) => {
    const result = outcome("f16", context);
    expect(sum(findLines(result, "ldmatrix"), "conflicts")).toBe(0);
    expect(sum(findLines(result, "cp.async"), "conflicts")).toBe(0);
    // 150 x 144 x 208, rounded up to blocks of 64 x 64 x 32.
    expect(sum(findLines(result, "mma"), "executed")).toBe((192 / 16) * (192 / 8) * (224 / 16));
  });

  test.for([
    ["no barriers", /PTX line \d+ \(ldmatrix.*shared-memory race/],
    ["no waits", /PTX line \d+ \(ldmatrix.*before the wait for the cp.async/],
    ["lax waits", /PTX line \d+ \(ldmatrix.*before the wait for the cp.async/],
  ])("fails with %s", ([name, message], context) => {
    expect(outcome(name, context).fault).toMatch(message);
  });

  test("is available for any tile sizes", ({ skip }) => {
    skip(tritonSkipReason !== undefined, tritonSkipReason);
    const ptx = tritonMatmulPtx({ blocks: [128, 128, 64], warps: 8, stages: 4 });
    expect(ptx.match(/mma\.sync/g)).toHaveLength(((128 / 16) * (128 / 8) * (64 / 16)) / 8);
  });
});

test("LLVM's PTX computes the same bits as its code for this CPU", () => {
  const { cases, differences } = simulate("validate_llvm.py", [
    getLlvmToolPath("llc"),
    getLlvmToolPath("clang++"),
  ]);
  expect(differences).toEqual([]);
  expect(cases).toBeGreaterThan(500);
});

describe("instructions", () => {
  const half = (instruction) => `${instruction} mov.b32 %r, {%h, 0};`;
  const odd = "and.b32 %x0, %t, 1; setp.eq.u32 %p, %x0, 1;";

  test.for([
    ["add.rp.f32 %r, 0f3F800000, 0f00800000;", 0x3f800001],
    ["sub.rz.f32 %r, 0f3F800000, 0f00800000;", 0x3f7fffff],
    ["mul.ftz.f32 %r, 0f80800000, 0f3F000000;", 0x80000000],
    ["add.sat.f32 %r, 0f3F800000, 0f3F800000;", 0x3f800000],
    ["cvt.rm.f32.s32 %r, -16777217;", 0xcb800001],
    ["cvt.sat.s8.s32 %r, -300;", 0xffffff80],
    ["cvt.rpi.u32.f32 %r, 0f3F800001;", 2],
    ["cvt.rn.relu.f16x2.f32 %r, 0f3F800000, 0fBF800000;", 0x3c000000],
    [half("cvt.rz.f16.f32 %h, 0f7F000000;"), 0x7bff],
    // The product lies midway between two bf16 values, and a tiny addend breaks the tie.
    [half("fma.rn.bf16 %h, 0x3F88, 0x3F88, 0x0080;"), 0x3f91],
    ["lg2.approx.f32 %r, 0f41000000;", 0x40400000],
    ["rsqrt.approx.f32 %r, 0f40800000;", 0x3f000000],
    ["lop3.b32 %r, 0xFF00, 0x1234, 0x5678, 0xCA;", 0x1278],
    ["bfi.b32 %r, 0xAB, 0x11111111, 12, 8;", 0x111ab111],
    ["prmt.b32 %r, 0x33221180, 0x77665544, 0x8740;", 0xff774480],
    ["testp.subnormal.f32 %p, 0f00000001; selp.u32 %r, 5, 6, %p;", 5],
    ["redux.sync.add.u32 %r, %t, -1;", 496],
    [`${odd} vote.sync.ballot.b32 %r, !%p, -1;`, 0x55555555],
    ["mov.b32 %r, %x3;", POISON],
    ["ld.shared.u32 %r, [%s];", POISON],
  ])("%s", ([body, expected]) => {
    expect(run(body).data).toEqual(mapThreads(32, () => expected));
  });

  test.for([
    ["shfl.sync.up.b32 %r, %t, 3, 0, -1;", (t) => (t < 3 ? t : t - 3)],
    ["shfl.sync.down.b32 %r, %t, 2, 0x181F, -1;", (t) => (t % 8 < 6 ? t + 2 : t)],
    ["shfl.sync.idx.b32 %r, %t, 5, 0x101F, -1;", (t) => (t & 16) + 5],
  ])("%s", ([body, getValue]) => {
    expect(run(body).data).toEqual(mapThreads(32, getValue));
  });

  test("bar.red counts over the whole block", () => {
    const { data } = run(`${odd} bar.red.popc.u32 %r, 0, %p;`, { threads: 70 });
    expect(data).toEqual(mapThreads(70, () => 35));
  });

  test("divergent lanes reconverge at a shuffle that comes earlier in the text", () => {
    const { data } = run(`${odd} @%p bra detour;
      join: shfl.sync.bfly.b32 %r, %r, 1, 31, -1; bra done;
      detour: add.u32 %r, %r, 100; bra join;
      done:`);
    expect(data).toEqual(mapThreads(32, (t) => (t % 2 ? t - 1 : t + 101)));
  });

  test("atomics on one shared word do not race", () => {
    const body = `st.shared.u32 [tile], 0; bar.sync 0;
      red.shared.add.u32 [tile], %t; atom.shared.cas.b16 %h, [tile+2], 0, 1; bar.sync 0;
      ld.shared.u32 %r, [tile];`;
    expect(run(body, { threads: 64 }).data).toEqual(mapThreads(64, () => 0x10000 + (63 * 64) / 2));
  });

  test("cp.async fills with zeros, and does not look at a source that it does not read", () => {
    const { data } = run(`${odd} selp.u32 %x1, 4, 0, %p; @!%p add.u64 %g, %g, 4096;
      cp.async.ca.shared.global [%s], [%g], 4, %x1; cp.async.wait_all;
      @!%p sub.u64 %g, %g, 4096; ld.shared.u32 %r, [%s];`);
    expect(data).toEqual(mapThreads(32, (t) => (t % 2) * t));
  });

  test("mma multiplies unsigned by signed bytes", () => {
    const { data } = run(`mma.sync.aligned.m16n8k16.row.col.s32.u8.s8.s32
      {%r, %x1, %x2, %x3}, {-1, -1}, {-1}, {5000, 0, 0, 0};`);
    expect(data).toEqual(mapThreads(32, () => 5000 - 16 * 255));
  });

  test("a grid may have more than 65,535 blocks", () => {
    const body = "red.global.add.u32 [%g], 1; ret;";
    expect(run(body, { grid: [70_000, 2] }).data).toEqual(mapThreads(32, (t) => t + 140_000));
  });
});

describe("faults", () => {
  const write = "st.shared.u32 [%s], %t;";
  const formatRead = (distance) => `xor.b32 %x0, %s, ${4 * distance}; ld.shared.u32 %r, [%x0];`;
  const readFirstWarp = "and.b32 %x0, %s, 127; ld.shared.u32 %r, [%x0];";
  const copy = "cp.async.ca.shared.global [%s], [%g], 4; cp.async.commit_group;";
  const inLowLanes = "setp.lt.u32 %p, %t, 16;";

  // Each fault is on the second line of its body.
  test.for([
    ["a read past a buffer", "\nld.global.u8 %r, [%g+4];", /ILLEGAL_ADDRESS.*thread 63.*256 of/],
    ["a write before a buffer", "\nst.u32 [%g+-4], 0;", /ILLEGAL_ADDRESS.*thread 0: out of/],
    ["a read past shared memory", "\nld.shared.u32 %r, [tile+4096];", /ILLEGAL_ADDRESS/],
    ["a misaligned vector", "\nld.global.v2.u32 {%r, %x0}, [%g];", /MISALIGNED.*thread 1:/],
    ["a read of another warp's write", `${write}\n${readFirstWarp}`, /race: reads/],
    ["a read of another lane's write", `${write}\n${formatRead(1)}`, /race: reads.*line 2/],
    ["a write over another's read", `${formatRead(1)}\n${write}`, /race: writes.*read at line 2/],
    ["writes of different values", "\nst.shared.u32 [tile], %t;", /race: writes/],
    ["a warp's barrier between warps", `${write} bar.warp.sync -1;\n${readFirstWarp}`, /race/],
    ["a copy with no wait", `${copy} bar.sync 0;\n${formatRead(0)}`, /before the wait/],
    ["a copy with no barrier", `${copy} cp.async.wait_group 0;\n${formatRead(1)}`, /race: reads/],
    [
      "a barrier before the wait",
      `${copy} bar.sync 0; cp.async.wait_group 0;\n${formatRead(1)}`,
      /race: reads/,
    ],
    ["a barrier that lanes skip", `${inLowLanes}\n@%p bar.sync 0;`, /not all threads/],
    [
      "a barrier that a warp skips",
      "setp.lt.u32 %p, %t, 32;\n@%p bar.sync 0;",
      /warp 1 has exited/,
    ],
    [
      "a shuffle that lanes skip",
      `${inLowLanes}\n@%p shfl.sync.bfly.b32 %r, %t, 1, 31, -1;`,
      /not all threads/,
    ],
    ["a trap", "\ntrap;", /LAUNCH_FAILED.*trapped/],
    ["an endless loop", "\nagain: bra again;", /LAUNCH_TIMEOUT/],
    ["an unknown instruction", "\nwgmma.fence.sync.aligned;", /INVALID_PTX.*'wgmma.fence.sync/],
    ["an unknown modifier", "\nadd.fancy.u32 %r, %r, 1;", /INVALID_PTX.*'add.fancy.u32'/],
    ["an undeclared register", "\nmov.b32 %r, %x4;", /INVALID_PTX.*'%x4'/],
  ])("catches %s", ([, body, message]) => {
    const { fault } = run(body, { threads: 64, env: { PTX_SIMULATOR_STEPS: "1000" } });
    expect(fault).toMatch(message);
    expect(fault).toMatch(/PTX line 3\b/);
  });

  test.for([
    ["a barrier", `${write} bar.sync 0; ${formatRead(32)} bar.sync 0; ${write}`, 32],
    [
      "a warp's barrier",
      `${write} bar.warp.sync -1; ${formatRead(1)} bar.warp.sync -1; ${write}`,
      1,
    ],
    ["a wait and a barrier", `${copy} cp.async.wait_group 0; bar.sync 0; ${formatRead(32)}`, 32],
    ["nothing, for neighbouring bytes", "st.shared.u8 [%t], %t; ld.shared.u8 %r, [%t];", 0],
  ])("accepts accesses ordered by %s", ([, body, distance]) => {
    expect(run(body, { threads: 64 }).data).toEqual(mapThreads(64, (t) => t ^ distance));
  });
});

describe("counters", () => {
  const word = "ld.shared.u32 %r, [%s];";
  const vector = "ld.shared.v4.u32 {%x0, %x1, %x2, %x3}, [%s];";
  const matrices = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%x0, %x1, %x2, %x3}, [%s];";

  test.for([
    [0, 0, word],
    [4, 0, word],
    [8, 1, word],
    [128, 31, word],
    [16, 0, vector],
    [32, 4, vector],
    [128, 28, matrices],
    [80, 0, matrices],
  ])("a stride of %i bytes has %i conflicts in %s", ([stride, conflicts, access]) => {
    const { lines } = run(`mul.lo.u32 %s, %t, ${stride};\n${access}`).launches[0];
    expect(lines.filter(({ line }) => line === 3)).toMatchObject([{ executed: 1, conflicts }]);
  });

  test("sectors and executions add up over warps and blocks", () => {
    const outcome = run("ld.global.u32 %r, [%g+4];", { threads: 64, words: 65, grid: [3] });
    expect(findLines(outcome, "ld.global")).toMatchObject([{ line: 2, executed: 6, sectors: 30 }]);
    expect(findLines(outcome, "st.global")).toMatchObject([{ executed: 6, sectors: 24 }]);
  });
});

describe("the driver", () => {
  const ok = "CUDA_SUCCESS";
  const invalid = "CUDA_ERROR_INVALID_VALUE";
  const stale = "CUDA_ERROR_INVALID_HANDLE";
  let answers;
  beforeAll(() => {
    const env = { PTX_SIMULATOR_DEVICES: "2", PTX_SIMULATOR_MEMORY: String(1 << 20) };
    answers = simulate("validate_driver.py", [], env);
  });

  test("can have no device", () => {
    expect(simulate("validate_driver.py", [], { PTX_SIMULATOR_DEVICES: "0" })).toEqual({
      beforeInit: "CUDA_ERROR_NOT_INITIALIZED",
      init: "CUDA_ERROR_NO_DEVICE",
    });
  });

  test("needs the right context on the calling thread", () => {
    expect(answers.contexts).toEqual({
      devices: 2,
      thirdDevice: "CUDA_ERROR_INVALID_DEVICE",
      onAnotherThread: "CUDA_ERROR_INVALID_CONTEXT",
      onAnotherDevice: stale,
      afterRelease: "CUDA_ERROR_CONTEXT_IS_DESTROYED",
      afterPop: ok,
    });
  });

  test("poisons memory, runs out of it, and carries on", () => {
    expect(answers.memory).toEqual({
      fresh: [0x7ffb, 0x7ffb],
      whenFull: "CUDA_ERROR_OUT_OF_MEMORY",
      overrun: invalid,
      free: ok,
      freeAgain: invalid,
      afterFree: ok,
    });
  });

  test("copies rectangles", () => {
    expect(answers.copies).toEqual([5, 6, 9, 9, 10, 9]);
  });

  test("limits grids, blocks and shared memory", () => {
    expect(answers.limits).toEqual({
      accepted: [ok, ok],
      refused: mapThreads(6, () => invalid),
      optedIn: [ok, ok],
    });
  });

  test("rejects stale handles", () => {
    expect(answers.handles).toEqual({
      missing: "CUDA_ERROR_NOT_FOUND",
      stale: mapThreads(3, () => stale),
    });
  });

  test("reports a fault after the launch, until the context is reset", () => {
    const failed = "CUDA_ERROR_LAUNCH_FAILED";
    expect(answers.sticky).toEqual([ok, failed, failed, ok]);
  });

  test("lets another thread write what a running kernel polls", () => {
    expect(answers.polling).toEqual([7, 1]);
  });
});
