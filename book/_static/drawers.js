// A drawer's link to a place on this page closes the drawer, and takes the focus to that place.

document.addEventListener("click", (event) => {
  const link = event.target.closest("dialog[id$='sidebar-modal'] a[href^='#']");
  if (!link) return;
  const place = document.getElementById(decodeURIComponent(link.hash.slice(1)));
  const heading = (place ?? document.querySelector("article")).querySelector("h1, h2, h3, h4");
  const drawer = link.closest("dialog");
  // The theme's own listener comes first, and puts the focus back where it was.
  drawer.addEventListener(
    "close",
    () => {
      heading.tabIndex = -1;
      heading.focus({ preventScroll: true });
    },
    { once: true },
  );
  drawer.close();
});
