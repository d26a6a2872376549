// onnxruntime-node. Its padding and pooling are done outside the timed work.

import { join } from "node:path";
import ort from "onnxruntime-node";
import { loadTokenizer } from "../../../examples/models/hub.ts";
import { selectAndRun, memoize, serve, tokenize } from "./serve.js";

const getTokenizer = memoize(loadTokenizer);

const getSession = memoize((directory) =>
  ort.InferenceSession.create(join(directory, "onnx/model.onnx"), {
    graphOptimizationLevel: "all",
    intraOpNumThreads: Number(process.env.OMP_NUM_THREADS),
    logSeverityLevel: 3,
  }),
);

await serve({
  describe: () => `onnxruntime-node ${ort.env.versions.node}`,

  async embed({ model, onnx, sentences, limit }) {
    const ids = tokenize(await getTokenizer(model), sentences, limit);
    const session = await getSession(onnx);
    const length = Math.max(...ids.map((tokens) => tokens.length));
    const createPaddedTensor = (convert) => {
      const data = new BigInt64Array(ids.length * length);
      ids.forEach((tokens, row) => data.set(tokens.map(convert), row * length));
      return new ort.Tensor(data, [ids.length, length]);
    };
    const feeds = {
      input_ids: createPaddedTensor(BigInt),
      attention_mask: createPaddedTensor(() => 1n),
      token_type_ids: createPaddedTensor(() => 0n),
    };
    const { data, dims } = (await selectAndRun(() => session.run(feeds))).last_hidden_state;
    const rows = ids.map((tokens, row) =>
      Array.from({ length: dims[2] }, (_, column) =>
        tokens.reduce((sum, _, index) => sum + data[(row * length + index) * dims[2] + column], 0),
      ),
    );
    return { rows, length };
  },
});
