// From file://, saves a download link's file from the copy that booktools/site/offered.py made.

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (link?.protocol !== "file:") return;
  event.preventDefault();
  const script = document.createElement("script");
  script.src = `${link.href}.js`;
  script.onerror = () => location.assign(link.href); // no copy: a browser saves a wheel by itself
  script.onload = async () => {
    script.remove();
    const packed = await fetch(`data:;base64,${script.packed}`);
    const unpacked = packed.body.pipeThrough(new DecompressionStream("gzip"));
    const headers = { "Content-Type": "application/octet-stream" };
    const href = URL.createObjectURL(await new Response(unpacked, { headers }).blob());
    const download = link.download || decodeURIComponent(link.pathname.split("/").pop());
    Object.assign(document.createElement("a"), { href, download }).click();
  };
  document.head.append(script);
});
