// A panel's data: scripts and images, which a page opened from disk may load.

/** The files at `url(name)`. `changed` is called when one that is still wanted comes or fails. */
function panelFiles(url, changed) {
  let rest = 0; // milliseconds for which a choice must stand before its files are asked for
  const loaded = new Map();
  const coming = new Map(); // for each, the function that gives it up
  const failed = new Set();

  function request(name) {
    const isScript = name.endsWith(".js");
    const element = document.createElement(isScript ? "script" : "img");
    function settle(content) {
      coming.delete(name);
      if (content) loaded.set(name, content);
      else failed.add(name);
      changed();
    }
    function start() {
      element.src = url(name);
      if (isScript) document.head.append(element);
    }
    element.onload = () => settle(isScript ? element.data : element);
    element.onerror = () => settle();
    const timer = setTimeout(start, rest);
    coming.set(name, () => {
      clearTimeout(timer);
      element.onload = element.onerror = null;
      element.removeAttribute("src"); // stops an image's download; a script's cannot be stopped
      coming.delete(name);
    });
  }

  return {
    /** Each file's content, or `undefined` until it has come. All other files are given up. */
    need(...names) {
      for (const [name, giveUp] of coming) if (!names.includes(name)) giveUp();
      for (const name of names) {
        if (![loaded, coming, failed].some((files) => files.has(name))) request(name);
      }
      rest = 300; // only the first choice, which is not the reader's, has no wait
      return names.map((name) => loaded.get(name));
    },
    failed,
  };
}
