// Labelling by keyboard. A choice moves on to the next question, and the last one saves.

const form = document.querySelector("[data-review]");
const ballots = [...document.querySelectorAll(".ballot")];
let active;
let isSaving = false;

const listed = (ballot) => [...ballot.querySelectorAll(".options .option:not([hidden])")];
const press = (shortcut) => document.querySelector(`[data-shortcut="${shortcut}"]`)?.click();

function activate(ballot) {
  active = ballot;
  for (const other of ballots) other.classList.toggle("active", other === ballot);
}

function numberOptions(ballot) {
  listed(ballot).forEach((option, index) => {
    option.querySelector("kbd").textContent = index < 9 ? index + 1 : "";
    option.classList.toggle("first", index === 0);
  });
}

function narrowOptions(ballot, text) {
  const wanted = text.trim().toLowerCase();
  for (const option of ballot.querySelectorAll(".options .option")) {
    option.hidden = !option.querySelector("span").textContent.toLowerCase().includes(wanted);
  }
  numberOptions(ballot);
  const named = listed(ballot).find((option) => option.querySelector("strong").textContent.toLowerCase() === wanted);
  if (named) for (const option of listed(ballot)) option.classList.toggle("first", option === named);
}

function choose(option) {
  if (!option || isSaving) return;
  option.querySelector("input").checked = true;
  const open = ballots.find((ballot) => !ballot.querySelector(":checked"));
  if (open) open.focus();
  else form.requestSubmit();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("select")) return;
  const actions = event.target.matches("[type=search]")
    ? { Enter: () => choose(active.querySelector(".first:not([hidden])")), Escape: () => active.focus() }
    : { u: () => press("u"), s: () => press("s"), ...(active && ballotKeys()) };
  if (Object.hasOwn(actions, event.key)) {
    event.preventDefault();
    actions[event.key]();
  }
}

function ballotKeys() {
  const step = (by) => ballots[ballots.indexOf(active) + by]?.focus();
  const digits = listed(active).slice(0, 9).map((option, index) => [index + 1, () => choose(option)]);
  return {
    ...Object.fromEntries(digits),
    0: () => choose(active.querySelector(".cannot-tell")),
    "/": () => active.querySelector("[type=search]")?.focus(),
    j: () => step(1),
    k: () => step(-1),
  };
}

for (const ballot of ballots) {
  numberOptions(ballot);
  ballot.addEventListener("focusin", () => activate(ballot));
  ballot.querySelector("[type=search]")?.addEventListener("input", ({ target }) => narrowOptions(ballot, target.value));
}
activate(ballots[0]);
form?.addEventListener("submit", () => (isSaving = true));
addEventListener("pageshow", () => (isSaving = false));
document.addEventListener("keydown", onKey);
