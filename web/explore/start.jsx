// Puts the instrument where the notice stood. The build wrote its map and each step's text.

import { render } from "preact";
import { createEngine } from "./engine/index.js";
import { Explorer } from "./Explorer.jsx";
import { folder, manifest, root, worker } from "./page.js";

export function start(notice) {
  const whole = (path) => new URL(path, location.href).href;
  root.engine = createEngine({ manifest, folder: whole(folder), workerUrl: whole(worker) });
  const map = root.querySelector("template").content.querySelector(".map");
  map.querySelector(".map-narrow").remove(); // it would fill a phone's screen
  const notes = root.querySelector(".x-notes");
  const place = Object.assign(document.createElement("div"), { className: "x-instrument" });
  notice.replaceWith(place);
  render(<Explorer engine={root.engine} map={map} notes={notes} />, place);
}
