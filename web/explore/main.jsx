// The explorer: a sentence, followed through the whole of MiniLM.

import { render } from "preact";
import { createEngine } from "./engine/index.js";
import { Explorer } from "./Explorer.jsx";
import { folder, manifest, root, say, worker } from "./page.js";
import "./style/index.css";

const notice = root.querySelector(".x-notice");

if (location.protocol === "file:") {
  notice.textContent = say("from_disk");
} else {
  const whole = (path) => new URL(path, location.href).href;
  root.engine = createEngine({ manifest, folder: whole(folder), workerUrl: whole(worker) });
  // The build wrote the map and each step's text. They move into the instrument.
  const map = root.querySelector(".map");
  const notes = root.querySelector(".x-notes");
  const place = Object.assign(document.createElement("div"), { className: "x-instrument" });
  notice.replaceWith(place);
  render(<Explorer engine={root.engine} map={map} notes={notes} />, place);
}
