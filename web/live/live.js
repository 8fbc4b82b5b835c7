// The script of a page with live cells. It is a classic one, which a page on disk may load too.

import { Cell } from "./cell.js";
import { note, WORDS } from "./page.js";

for (const element of document.querySelectorAll(".live-cell")) {
  const listing = element.firstElementChild;
  if (location.protocol === "file:") listing.after(note(WORDS.from_disk));
  else new Cell(element, listing);
}
