// Tokenises and runs the model, away from the page. connection.js calls these functions by name.

import { createModel } from "./model.js";
import { createTokenizer } from "./tokenizer.js";

let tokenize;
let trace;

const functions = {
  loadTokenizer(buffer) {
    tokenize = createTokenizer(buffer);
  },
  async loadModel({ files, manifest }) {
    trace = await createModel(files, manifest);
  },
  tokenize: (text) => tokenize(text),
  trace: ({ ids, settings }) => trace(ids, settings),
};

// One call at a time, as the runtime takes no second run before the first has ended.
let queue = Promise.resolve();

self.onmessage = ({ data: { name, value }, ports: [port] }) => {
  queue = queue
    .then(() => functions[name](value))
    .then((result) => port.postMessage({ result }))
    .catch((error) => port.postMessage({ error: String(error) }));
};
