// What every page shares: menus, copy buttons, the dialog, and a word when the server is away.

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (menu !== except) menu.open = false;
  }
}

async function copy(button) {
  const source = document.querySelector(button.dataset.copy);
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    button.textContent = "Selected: copy it";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest("details.menu"));
  const button = target.closest("[data-copy]");
  if (button) copy(button);
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  target.closest("details.menu")?.querySelector("summary").focus();
  closeMenus();
});

document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  document.getElementById("connection-lost").hidden = ctx.response.status < 500;
});

document.addEventListener("htmx:error", () => {
  document.getElementById("connection-lost").hidden = false;
});

// On a narrow screen the current tab may lie past the edge.
for (const tab of document.querySelectorAll(".tabs [aria-current]")) {
  tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 2;
}

const dialog = document.getElementById("dialog");

dialog.addEventListener("htmx:after:settle", () => {
  closeMenus();
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[aria-invalid=true]")?.focus();
});

dialog.addEventListener("click", ({ target }) => {
  if (target.closest("[data-close]")) dialog.close();
});

// A refusal is a whole page, which says why.
document.addEventListener("htmx:response:error", ({ detail: { ctx } }) => {
  if (ctx.target === dialog && ctx.response.status < 500) location.assign(ctx.response.raw.url);
});
