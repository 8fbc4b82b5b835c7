// Run by the build, in Node: only Pyodide's own Python can make bytecode for Pyodide.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [pyodideModule, script, folder] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(pyodideModule));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/archives", folder);
pyodide.runPython(readFileSync(script, "utf8"));
