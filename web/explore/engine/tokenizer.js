// MiniLM's tokenizer, with the build's table of characters in place of the browser's Unicode.

import { Tokenizer } from "@huggingface/tokenizers";

/** A function from a text to `{ tokens, ids }`, with [CLS] and [SEP]. */
export function createTokenizer(buffer) {
  const { settings, characters } = JSON.parse(new TextDecoder().decode(buffer));
  const dropped = new RegExp(characters.dropped, "gu");
  const alone = new RegExp(characters.alone, "gu");
  const change = (character) => characters.changed[character] ?? character;
  const tokenizer = new Tokenizer({ ...settings, pre_tokenizer: { type: "WhitespaceSplit" } }, {});
  tokenizer.normalizer = (text) =>
    text.replace(dropped, "").replace(/./gsu, change).replace(alone, " $& ");

  return (text) => {
    const { tokens, ids } = tokenizer.encode(text);
    return { tokens, ids };
  };
}
