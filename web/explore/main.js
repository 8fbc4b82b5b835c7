// The explorer: a sentence, followed through the whole of MiniLM. Or why it cannot run here.

import { manifest, root, say } from "./page.js";
import "./style/index.css";

const notice = root.querySelector(".x-notice");

if (location.protocol === "file:") notice.textContent = say("from_disk");
else if (!manifest) notice.textContent = say("no_model");
else import("./start.jsx").then(({ start }) => start(notice));
