"""The explorer's numbers in Chromium, against the library's and those of `transformers`."""

import base64
from itertools import product

import numpy as np
import pytest
import torch

pytestmark = pytest.mark.usefixtures("needs_packages")

SETTINGS = [{"positions": p, "scaling": s} for p, s in product((True, False), repeat=2)]
OWN = "A sentence that the reader typed"
TEXTS = [
    "hello",
    "I",
    ".",
    "Time flies like an arrow; fruit flies like a banana.",
    "The trophy doesn't fit in the suitcase because it's too big.",
    "the dog chased the cat",
    "WHY IS EVERYONE SHOUTING?!",
    "“Well,” she said — ‘perhaps’… «non»",
    "Café naïve façade, Ångström, smörgåsbord",
    "Cafe\u0301 nai\u0308ve",
    "Tiếng Việt có nhiều dấu",
    "İstanbul ıslak Straße ẞ Łódź",
    "ΟΔΟΣ ΣΟΦΟΣ οδός",  # JavaScript has a rule for a final sigma
    "Съешь ещё этих мягких булок",
    "那只动物没有过马路，因为它太累了。",
    "BERT模型reads中文too",
    "a𠀀b 𠮷野家 \uf900",  # beyond 16 bits, and a compatibility form
    "がんばって、カタカナ ﾊﾝｶｸ",
    "한국어 문장입니다",
    "مَرْحَبًا بالعالم \u200fשָׁלוֹם",
    "नमस्ते दुनिया สวัสดีครับ",
    "I ❤\ufe0f pizza 🍕🍕 a🙂b",
    "👩\u200d👩\u200d👧 🇬🇧 👍🏽 1\ufe0f\u20e3",
    "nul\x00bell\x07escape\x1b[0m delete\x7f next\x85line",
    "zero\u200bwidth\u200cnon\u200djoiner soft\xadhyphen",
    "\ufeffmarked \ufffd lost \ue000 private \U000e0041 tag",
    "\u202eright to left\u202c",
    "no\xa0break\u2003em\u2009thin\u3000wide\u2028line\u1680ogham",
    "  tabs\tand\r\nnew lines\x0band\x0cfeeds  ",
    "a\u2e4fb c\u1ac1d e\u0890f g\u061dh",  # newer than the library's Unicode
    "Z\u0351\u036b\u0343a\u0300\u0316l\u0334go",
    "pneumonoultramicroscopicsilicovolcanoconiosis",
    "ab" * 50,
    "ab" * 50 + "c is one letter too long",
    "3.14159 × 2 = 6.28318, 1,000,000 and 1e-12",
    "2027-01-01 at 07:45:00, $19.99 or €20",
    "½ x² ① ＦＵＬＬ ﬁne Ⅻ 𝐛𝐨𝐥𝐝",
    "https://example.org/a/b?c=d&e=%20#f",
    "write to someone@example.org #now",
    "one [SEP] two",
    "[SEP]",
    "[CLS][MASK]x[PAD][UNK] [sep] [SEP",
    "Paris is the [MASK] of France.",
    "<script>alert('x')</script> &amp; <b>bold</b>",
    r"$\sqrt{d_k}$ **bold** `code` $& $1",
    "def f(x): return x[::-1] ** 2",
    "constructor __proto__ toString",
    "##ing play##ed state-of-the-art",
    "buffalo " * 8,
    " ".join(["The quick brown fox jumps over the lazy dog."] * 6) + " The end",
]

# As base64, which crosses to Python far more quickly than a list of numbers.
HELPERS = """() => {
  window.engine = document.querySelector(".explorer").engine;
  window.pack = (numbers) => new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.readAsDataURL(new Blob([numbers].flat()));
  });
  window.failure = (promise) =>
    promise.then(() => null, ({ name, code, count }) => ({ name, code, count }));
}"""
EVERYTHING = """async ([text, settings]) => {
  const { tokens, ids, layer, ...parts } = await engine.run(text, settings);
  for (let i = 0; i < engine.manifest.layers; i++) {
    for (const [name, numbers] of Object.entries(await layer(i))) parts[`${i}.${name}`] = numbers;
  }
  for (const name in parts) parts[name] = await pack(parts[name]);
  return { tokens, ids, parts };
}"""


@pytest.fixture(scope="module")
def model(trained):
    return trained("load_text_encoder")


@pytest.fixture
def page(visit, model):
    """The explorer. `page.fetched` lists the parts of the download that it has asked for."""
    page = visit("book/en/explore.html")
    page.evaluate(HELPERS)
    page.manifest, page.fetched = page.evaluate("engine.manifest"), []
    parts = {file["name"]: part for part, file in page.manifest["download"].items()}

    def note(request):
        if part := parts.get(request.url.rpartition("/")[2]):
            page.fetched.append(part)

    page.on("request", note)
    return page


def unpack(text):
    return np.frombuffer(base64.b64decode(text), "<f4")


def failure(page, text):
    return page.evaluate("(text) => failure(engine.run(text))", text)


class Reference:
    """The model of `transformers` in float64, altered as the switches say."""

    def __init__(self, model, positions, scaling):
        self.bert, self.kept = model.reference().double().requires_grad_(False), {}
        embeddings = self.bert.embeddings
        if not positions:
            embeddings.position_embeddings.weight.zero_()
        self.watch("words", embeddings.word_embeddings)
        self.watch("positions", embeddings.position_embeddings)
        self.watch("input", embeddings)
        for i, layer in enumerate(self.bert.encoder.layer):
            if not scaling:
                layer.attention.self.scaling = 1.0
            for name, module in {
                "q": "attention.self.query",
                "k": "attention.self.key",
                "v": "attention.self.value",
                "heads": "attention.self",
                "attention_output": "attention.output.dense",
                "middle": "attention.output",
                "pre_activation": "intermediate.dense",
                "hidden": "intermediate",
                "feed_forward_output": "output.dense",
                "output": "output",
            }.items():
                self.watch(f"{i}.{name}", layer.get_submodule(module))

    def watch(self, name, module):
        # Of a pair or a batch of one, the first.
        module.register_forward_hook(lambda _, __, output: self.kept.update({name: output[0]}))

    def __call__(self, ids):
        result = self.bert(torch.tensor([ids]), output_attentions=True, output_hidden_states=True)
        parts = self.kept | {
            "segment": self.bert.embeddings.token_type_embeddings.weight[0],
            "weights": torch.cat(result.attentions),
            "output": result.last_hidden_state,
        }
        for i, layer in enumerate(self.bert.encoder.layer):
            for name in (f"{i}.{name}" for name in ("q", "k", "v", "heads")):
                parts[name] = parts[name].reshape(len(ids), 12, 32).transpose(0, 1)
            parts[f"{i}.scores"] = (
                parts[f"{i}.q"] @ parts[f"{i}.k"].mT * layer.attention.self.scaling
            )
            parts[f"{i}.weights"] = result.attentions[i]
            parts[f"{i}.input"] = result.hidden_states[i]
        return {name: value.flatten().numpy() for name, value in parts.items()}


@pytest.fixture(scope="module")
def references(model):
    return [(settings, Reference(model, **settings)) for settings in SETTINGS]


def compare(page, model, text, settings, reference):
    """Each intermediate's name, its largest error, and its largest number."""
    run = page.evaluate(EVERYTHING, [text, settings])
    assert run["tokens"] == model.tokens(text)
    assert run["ids"] == model.ids(text)[0][0].tolist()
    expected = reference(run["ids"])
    assert run["parts"].keys() == expected.keys()
    for name, numbers in expected.items():
        yield name, np.abs(unpack(run["parts"][name]) - numbers).max(), np.abs(numbers).max()


def test_the_ready_made_sentences_are_right_and_need_no_model(page, model, references):
    for text, (settings, reference) in product(page.manifest["ready"], references):
        for name, error, largest in compare(page, model, text, settings, reference):
            # Half a step of 2⁻¹⁶, and the rounding to float32.
            assert error <= 2**-17 + 2**-23 * largest, (text, settings, name)
    assert page.fetched == []
    assert not page.evaluate("engine.hasModel()")


def test_the_layer_norms_are_the_models(page, references):
    bert = references[0][1].bert
    for name, module in {
        "embeddings": bert.embeddings,
        "layers.0.norm1": bert.encoder.layer[0].attention.output,
        "layers.5.norm2": bert.encoder.layer[5].output,
    }.items():
        both = "async (name) => pack(Object.values(await engine.norm(name)))"
        expected = torch.cat([module.LayerNorm.weight, module.LayerNorm.bias]).numpy()
        assert np.abs(unpack(page.evaluate(both, name)) - expected).max() <= 2**-17
    assert page.evaluate("failure(engine.norm('layers.6.norm1'))")["name"] == "RangeError"


def test_the_readers_own_sentences_are_right(page, model, references):
    assert len(set(TEXTS)) == 50
    assert len(model.tokens(TEXTS[-1])) == page.manifest["maxTokens"]
    script = """async (text) => {
      const { tokens, weights } = await engine.run(text);
      return [tokens, await pack(weights)];
    }"""
    for text in TEXTS:
        tokens, weights = page.evaluate(script, text)
        assert tokens == model.tokens(text)
        assert np.abs(unpack(weights) - model.attention(text).flatten().numpy()).max() < 0.005, text

    for text, (settings, reference) in product([TEXTS[0], TEXTS[4], TEXTS[15]], references):
        for name, error, largest in compare(page, model, text, settings, reference):
            # The weights' own bound, for every intermediate in proportion to its size.
            assert error <= 0.005 * largest, (text, settings, name)
    assert sorted(page.fetched) == sorted(page.manifest["download"])


def test_a_text_that_cannot_run_is_refused_before_the_model_is_fetched(page):
    assert failure(page, " \n")["code"] == "empty"
    assert failure(page, "word " * 200_000) == {
        "name": "EngineError",
        "code": "long",
        "count": None,
    }
    assert page.fetched == []
    assert failure(page, "\u200b\u0301\x00")["code"] == "empty"
    assert page.evaluate(r"failure(engine.run('\ud83d'))")["code"] == "empty"  # half an emoji
    assert failure(page, TEXTS[-1] + ".") == {"name": "EngineError", "code": "long", "count": 65}
    assert page.fetched == ["tokenizer"]


def test_a_download_survives_a_failure_and_an_abort_and_is_shared_and_kept(page):
    runtime = "**/" + page.manifest["download"]["runtime"]["name"]
    page.route(runtime, lambda route: route.fulfill(body="Sign in to our network"), times=1)
    assert failure(page, OWN)["code"] == "download"

    page.route(runtime, lambda route: None, times=1)  # never answered
    with page.expect_request(runtime):
        start = """(text) => {
          window.leaving = new AbortController();
          window.left = failure(engine.run(text, {}, { signal: leaving.signal }));
        }"""
        page.evaluate(start, OWN)
    with page.expect_event("requestfailed", lambda request: "/runtime." in request.url):
        assert page.evaluate("leaving.abort(), left")["name"] == "AbortError"
    assert not page.evaluate("engine.hasModel()")

    page.fetched.clear()
    three_at_once = """async (text) => {
      const [leaving, progress] = [new AbortController(), []];
      const onProgress = (loaded, total) => {
        progress.push([loaded, total]);
        if (loaded > engine.manifest.download.tokenizer.bytes) leaving.abort();
      };
      const runs = [{ signal: leaving.signal }, { onProgress }, {}].map((options) =>
        failure(engine.run(text, {}, options)),
      );
      return [await Promise.all(runs), progress];
    }"""
    (left, *stayed), progress = page.evaluate(three_at_once, OWN)
    assert (left["name"], stayed) == ("AbortError", [None, None])
    assert progress == sorted(progress)
    assert {total for _, total in progress} == {progress[-1][0]} == {page.manifest["bytes"]}
    assert "runtime" in page.fetched
    assert len(page.fetched) == len(set(page.fetched))

    page.fetched.clear()
    page.reload()
    page.evaluate(HELPERS)
    assert page.evaluate("engine.hasModel()")
    assert failure(page, OWN) is None
    assert page.fetched == []
