// The worker that holds Python. It downloads and starts it on the first run, then runs cells.

import { loadPyodide } from "pyodide";
import { info } from "pyodide/pyodide-lock.json";
import { download, DownloadError, isKept } from "../shared/download.js";

const SITE = new URL("../../../", import.meta.url);
const NUMPY = "numpy.zip";
const USES_NUMPY = /numpy|diagnose/;

// The archives that Python imports from as they are. The others hold files that it must open.
const ON_PATH = ["sympy.zip", "mpmath.zip", "runtime"];

const tell = (type, more) => postMessage({ type, ...more });
const blobURL = (content, type) => URL.createObjectURL(new Blob([content], { type }));

let files, pyodide, runCell;
let hasNumpy = false;

async function listFiles() {
  try {
    const listed = await (await fetch(new URL("files.json", import.meta.url))).json();
    for (const file of Object.values(listed)) file.url = new URL(file.url, SITE).href;
    return listed;
  } catch (error) {
    throw new DownloadError(error.message);
  }
}

async function fetchFiles(names) {
  const wanted = names.map((name) => files[name]);
  const kept = await Promise.all(wanted.map((file) => isKept([file])));
  const had = wanted.reduce((sum, { bytes }, at) => sum + bytes * kept[at], 0);
  const contents = await download(wanted, {
    onProgress(loaded, total) {
      if (had < total) tell("download", { loaded: Math.max(loaded - had, 0), total: total - had });
    },
    onSlow: () => tell("slow"),
  });
  tell("starting");
  return Object.fromEntries(names.map((name, at) => [name, contents[at]]));
}

async function startPython(contents) {
  const script = await import(blobURL(contents["pyodide.asm.mjs"], "text/javascript"));
  return loadPyodide({
    // Pyodide adds its binary's name to this address, where a fragment makes it count for nothing.
    indexURL: `${blobURL(contents["pyodide.asm.wasm"], "application/wasm")}#/`,
    stdLibURL: blobURL(contents["python_stdlib.zip"]),
    createPyodideModule: script.default,
    lockFileContents: { info, packages: {} },
    jsglobals: {},
    env: { PYTHONPATH: ON_PATH.map((name) => `/${name}`).join(":"), PYTHONDONTWRITEBYTECODE: "1" },
    stderr: console.warn,
    fsInit(FS) {
      for (const name of ON_PATH) FS.writeFile(`/${name}`, new Uint8Array(contents[name]));
    },
  });
}

function unpack(content) {
  const extractDir = pyodide.runPython("import sysconfig; sysconfig.get_path('purelib')");
  pyodide.unpackArchive(content, "zip", { extractDir });
  pyodide.runPython("import importlib; importlib.invalidate_caches()");
}

async function prepare(withNumpy) {
  files ??= await listFiles();
  const names = Object.keys(files).filter((name) =>
    name === NUMPY ? withNumpy && !hasNumpy : !pyodide,
  );
  if (!names.length) return;
  const contents = await fetchFiles(names);
  if (!pyodide) {
    pyodide = await startPython(contents);
    unpack(contents.library);
    runCell = pyodide.pyimport("booktools.live.runtime.run").run;
  }
  if (contents[NUMPY]) unpack(contents[NUMPY]);
  hasNumpy ||= withNumpy;
}

async function run(request, withNumpy) {
  await prepare(withNumpy);
  tell("running");
  const send = (item) => tell("item", { item: JSON.parse(item) });
  const outcome = runCell(JSON.stringify({ ...request, hasNumpy }), send);
  return outcome === "numpy" ? run(request, true) : outcome;
}

onmessage = async ({ data: request }) => {
  try {
    const outcome = await run(request, USES_NUMPY.test(request.prelude + request.code));
    tell("end", { ending: "done", spent: outcome === "spent" });
  } catch (error) {
    console.warn(error);
    const failed = error instanceof DownloadError;
    tell("end", { ending: failed ? "failed" : "crashed", spent: !failed });
  }
};
