// Serves onnxruntime-node to main.js, as serve.py does the others.

import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import ort from "onnxruntime-node";
import { tensor } from "../../dist/index.js";

let run;

async function prepare({ model, inputs, directory, threads }) {
  const session = await ort.InferenceSession.create(model, {
    intraOpNumThreads: threads,
    logSeverityLevel: 3,
  });
  const feeds = Object.fromEntries(
    session.inputNames.map((name, index) => {
      const { path, dtype, shape } = inputs[index];
      const { data } = tensor(shape, dtype);
      new Uint8Array(data.buffer, data.byteOffset, data.byteLength).set(readFileSync(path));
      return [name, new ort.Tensor(data, shape)];
    }),
  );
  const { y } = await session.run(feeds);
  const fetches = {
    y: new ort.Tensor(tensor(y.dims, y.type === "int32" ? "i32" : "f32").data, y.dims),
  };
  run = () => session.run(feeds, fetches);
  const path = `${directory}/onnxruntime.0`;
  writeFileSync(path, Float64Array.from(y.data));
  return { paths: [path] };
}

async function time({ budgetMs }) {
  const samples = [];
  for (
    const deadline = performance.now() + budgetMs;
    samples.length < 3 || performance.now() < deadline;
  ) {
    const start = performance.now();
    await run();
    samples.push(performance.now() - start);
  }
  return samples;
}

const describe = () => `onnxruntime-node ${ort.env.versions.node}`;

for await (const line of createInterface({ input: process.stdin })) {
  const [action, parameters] = JSON.parse(line);
  console.log(JSON.stringify(await { describe, prepare, time }[action](parameters)));
}
