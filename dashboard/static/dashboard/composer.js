// The experiment form's rows and hints, and the Connect page's choice of language.

const PLANNED = /^(plan-|thresholds-|layer-|goal-(kind|direction|window)|traffic$|min_days$)/;

function announce(element, name) {
  element.dispatchEvent(new Event(name, { bubbles: true }));
}

function rowsChanged(rows) {
  announce(rows, "rowschanged");
  if (rows.dataset.rows === "variants") announce(rows, "replan");
}

function addRow(rows) {
  const list = rows.querySelector("ol");
  const numbers = [...list.querySelectorAll("li > input")].map((input) => Number(input.value));
  const next = Math.max(-1, ...numbers) + 1;
  const blank = rows.querySelector("template").innerHTML;
  list.insertAdjacentHTML("beforeend", blank.replaceAll("__row__", next));
  list.lastElementChild.querySelector("input[type=text]").focus();
  rowsChanged(rows);
}

function removeRow(rows, row) {
  row.remove();
  rows.querySelector("[data-add]").focus();
  rowsChanged(rows);
}

function raiseRow(row) {
  // Moving the other row leaves the focus on this one's button.
  row.after(row.previousElementSibling);
  if (!row.previousElementSibling) row.querySelector("input[type=text]").focus();
}

function fill(button) {
  const field = document.getElementById(button.dataset.fill);
  field.value = button.value;
  field.focus();
  announce(field, "input");
  announce(field, "change");
}

function hintAtGoal(isFinished) {
  const money = document.getElementById("carries-money");
  if (!money) return;
  const name = document.querySelector("[name=goal-event]").value.trim();
  const seen = [...document.getElementById("events").options];
  const event = seen.find((option) => option.value === name);
  const isRevenue = document.querySelector("[name=goal-kind]").value === "value";
  money.hidden = isRevenue || !event?.hasAttribute("data-money");
  const isUnseen = isFinished && name && seen.length && !event;
  document.getElementById("unseen-event").hidden = !isUnseen;
}

function showLanguage(chosen) {
  for (const button of chosen.parentElement.children) {
    button.setAttribute("aria-pressed", button === chosen);
    document.getElementById(button.getAttribute("aria-controls")).hidden = button !== chosen;
  }
}

function unfoldFaults() {
  for (const fault of document.querySelectorAll(".composer :is(.invalid, [data-fault])")) {
    for (let fold = fault; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  }
  document.getElementById("faults")?.focus();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const rows = button.closest("[data-rows]");
  if (button.matches("[data-add]")) addRow(rows);
  if (button.matches("[data-remove]")) removeRow(rows, button.closest("li"));
  if (button.matches("[data-raise]")) raiseRow(button.closest("li"));
  if (button.matches("[data-fill]")) fill(button);
  if (button.matches(".languages button")) showLanguage(button);
});

document.addEventListener("input", ({ target }) => {
  if (target.name === "goal-event") hintAtGoal(false);
  if (PLANNED.test(target.name)) announce(target, "replan");
});

document.addEventListener("change", () => hintAtGoal(true));

// Enter in the planner asks for a plan, not for the experiment to be created.
document.querySelector(".planner")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault();
});

hintAtGoal(true);
unfoldFaults();
