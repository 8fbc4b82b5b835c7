// MiniLM: the embeddings, then the export of one block of `Encoder.trace`, once for each layer.

import { InferenceSession, Tensor, env } from "onnxruntime-web/wasm";
import { openTensors } from "./files.js";

function layerNorm(x, gamma, beta, eps) {
  const average = (numbers) => numbers.reduce((sum, number) => sum + number) / numbers.length;
  const mean = average(x);
  const variance = average(x.map((entry) => (entry - mean) ** 2));
  return x.map((entry, j) => (gamma[j] * (entry - mean)) / Math.sqrt(variance + eps) + beta[j]);
}

function createEmbeddings(files, { dModel, eps }) {
  const { read, row } = openTensors(files.embeddings);
  const [gamma, beta] = [read("gamma"), read("beta")];
  // The words stay packed, as a sentence needs few of them.
  const halves = [files["words-0"], files["words-1"]].map(openTensors);
  const [half] = halves[0].shapes.words;

  return (ids, withPositions) => {
    const segment = row("segments", 0);
    const [words, positions, input] = [0, 1, 2].map(() => new Float32Array(ids.length * dModel));
    ids.forEach((id, i) => {
      const start = i * dModel;
      words.set(halves[Math.floor(id / half)].row("words", id % half), start);
      if (withPositions) positions.set(row("positions", i), start);
      const sum = segment.map((entry, j) => words[start + j] + entry + positions[start + j]);
      input.set(layerNorm(sum, gamma, beta, eps), start);
    });
    return { words, positions, segment, input };
  };
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

/** A function from token ids and the two switches to every intermediate. */
export async function createModel(files, manifest) {
  env.wasm.numThreads = 1;
  env.wasm.wasmBinary = files.runtime;
  const session = await InferenceSession.create(files.graph);
  const embed = createEmbeddings(files, manifest);
  const blocks = Array.from({ length: manifest.layers }, (_, i) => {
    const { shapes, read } = openTensors(files[`layer-${i}`]);
    return mapValues(shapes, (shape, name) => new Tensor(read(name), shape));
  });

  return async (ids, { positions, scaling }) => {
    const embedded = embed(ids, positions);
    const traces = [];
    let input = embedded.input;
    for (const parameters of blocks) {
      const outputs = await session.run({
        x: new Tensor(input, [ids.length, manifest.dModel]),
        scaling: new Tensor("bool", [scaling], []),
        ...parameters,
      });
      traces.push({ input, ...mapValues(outputs, ({ data }) => data) });
      input = outputs.output.data;
    }
    return { ...embedded, output: input, traces };
  };
}
