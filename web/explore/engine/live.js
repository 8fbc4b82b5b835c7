// Runs the reader's own text.

import { EngineError } from "./errors.js";

export function createLive() {
  return {
    hasModel: async () => false,
    run: async () => {
      throw new EngineError("model", "This site was built without the model.");
    },
  };
}
