// Answers main.js: one JSON request and one JSON response per line.

import { createInterface } from "node:readline";

let selectedWork;

/** Makes `run` the work that is timed from now on, and runs it once. */
export const selectAndRun = (run) => (selectedWork = run)();

async function time({ budgetMs }) {
  const samples = [];
  const deadline = performance.now() + budgetMs;
  do {
    const start = performance.now();
    await selectedWork();
    samples.push(performance.now() - start);
  } while (performance.now() < deadline);
  return samples;
}

const peakBytes = () => process.resourceUsage().maxRSS * 1024;

export async function serve(actions) {
  for await (const line of createInterface({ input: process.stdin })) {
    const [action, details] = JSON.parse(line);
    console.log(JSON.stringify((await { time, peakBytes, ...actions }[action](details)) ?? null));
  }
}

/** Wraps a loader, so that it loads once for each list of arguments. */
export function memoize(load) {
  const loaded = new Map();
  return (...args) => {
    if (!loaded.has(String(args))) loaded.set(String(args), load(...args));
    return loaded.get(String(args));
  };
}

/** Returns token IDs, truncated to `limit` with the closing token kept. */
export function tokenize(tokenizer, sentences, limit = 512) {
  return sentences.map((sentence) => {
    const { ids } = tokenizer.encode(sentence);
    return ids.length > limit ? [...ids.slice(0, limit - 1), ids.at(-1)] : ids;
  });
}
