// The one error that the engine throws. The page has words for each code.

/** `code` is "empty", "long" (with `count`, null if too long to count), "download" or "model". */
export class EngineError extends Error {
  name = "EngineError";

  constructor(code, message, { cause, count } = {}) {
    super(message, { cause });
    this.code = code;
    this.count = count;
  }
}
