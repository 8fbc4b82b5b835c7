// Large files, fetched once: with progress, and kept by the browser for the next visit.

const STORE = "encoder-book";
const SLOW = 10_000; // ms without a byte

export class DownloadError extends Error {
  name = "DownloadError";
}

// A browser keeps nothing for a page on plain http, or for a reader who has forbidden it.
const openStore = async () => globalThis.caches?.open(STORE).catch(() => undefined);

export async function isKept(files) {
  const store = await openStore();
  return (await Promise.all(files.map(({ url }) => store?.match(url)))).every(Boolean);
}

async function fetchWhole({ url, bytes }, signal, count) {
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, next) {
      count(chunk.byteLength);
      next.enqueue(chunk);
    },
  });
  const content = await new Response(response.body.pipeThrough(counter)).arrayBuffer();
  // A hotel's sign-in page, say, must not be kept as the file.
  if (content.byteLength !== bytes) throw new Error(`${content.byteLength} of ${bytes} bytes`);
  return content;
}

function unpack(url, content) {
  // Not .gz, which some hosts would have the browser unpack, and others not.
  if (!new URL(url, location.href).pathname.endsWith(".gzip")) return content;
  const stream = new Response(content).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

/** The contents of `files`, each `{url, bytes}`. A file's URL must change when its content does. */
export async function download(files, { onProgress, onSlow, signal } = {}) {
  const store = await openStore();
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const ended = new AbortController();
  const stop = signal ? AbortSignal.any([signal, ended.signal]) : ended.signal;
  let loaded = 0;
  let timer;

  function count(bytes) {
    if (stop.aborted) return;
    clearTimeout(timer);
    timer = setTimeout(() => onSlow?.(), SLOW);
    onProgress?.((loaded += bytes), total);
  }

  async function get(file) {
    let content = await (await store?.match(file.url))?.arrayBuffer();
    if (content) {
      count(file.bytes);
    } else {
      content = await fetchWhole(file, stop, count);
      await store?.put(file.url, new Response(content)).catch(() => {}); // the disk may be full
    }
    return unpack(file.url, content);
  }

  try {
    count(0);
    return await Promise.all(files.map(get));
  } catch (error) {
    signal?.throwIfAborted();
    throw new DownloadError(error.message, { cause: error });
  } finally {
    clearTimeout(timer);
    ended.abort();
  }
}
