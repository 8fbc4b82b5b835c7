// Filter the ledger by words, level and chapter, and keep the choice in the address.
{
  const form = document.querySelector(".ledger-filter");
  const fields = [...form.querySelectorAll("[name]")];
  const status = form.querySelector("[role=status]");
  const clear = form.querySelector("button");
  const plain = (text) => text.normalize("NFKC").toLowerCase().replaceAll("-", " ");

  const claims = [...document.querySelectorAll(".ledger [data-level]")].map((row) => {
    const parts = [...row.querySelectorAll(".claim-plain, .claim-statement, p:last-child > code")];
    const text = plain(parts.map((part) => part.textContent).join(" "));
    return { row, text, ...row.dataset, ...row.closest("[data-chapter]").dataset };
  });

  function filter() {
    const { words, level, chapter } = Object.fromEntries(new FormData(form));
    const wanted = plain(words).split(/[\s,、。]+/);
    const matches = (claim) =>
      (!level || claim.level === level) &&
      (!chapter || claim.chapter === chapter) &&
      wanted.every((word) => claim.text.includes(word));
    for (const claim of claims) claim.row.hidden = !matches(claim);
    for (const group of document.querySelectorAll(".ledger [data-chapter]")) {
      group.hidden = !group.querySelector("[data-level]:not([hidden])");
    }
    clear.hidden = !(words || level || chapter);
    document.querySelector(".ledger-code").hidden = !clear.hidden;
    status.textContent = status.dataset.count
      .replace("{shown}", claims.filter(matches).length)
      .replace("{total}", claims.length);
  }

  function changed() {
    filter();
    const address = new URL(location);
    for (const { name, value } of fields) {
      if (value) address.searchParams.set(name, value);
      else address.searchParams.delete(name);
    }
    history.replaceState(null, "", address);
  }

  const given = new URLSearchParams(location.search);
  for (const field of fields) {
    field.value = given.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = ""; // no such level or chapter
  }
  filter();
  form.hidden = false;
  form.addEventListener("input", changed);
  form.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", () => {
    form.reset();
    changed();
    fields[0].focus();
  });
}
