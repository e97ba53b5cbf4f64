// Labelling by keyboard. A choice moves on to the next question, and the last one sends the form.

const form = document.querySelector("[data-review]");
const sendsItself = form?.dataset.review === "sends"; // one that edits labels waits for Save
const state = document.querySelector(".state");
const ballots = [...document.querySelectorAll(".ballot")];
let active;
let isLeaving = false; // keys pressed while the next decision loads must not act on this one

const listed = (ballot) => [...ballot.querySelectorAll(".options .option:not([hidden])")];
const choiceIn = (ballot) => ballot.querySelector(":checked");

function activate(ballot) {
  active = ballot;
  for (const other of ballots) other.classList.toggle("active", other === ballot);
}

function choose(option) {
  if (!option) return;
  option.querySelector("input").checked = true;
  const open = ballots.find((ballot) => !choiceIn(ballot));
  if (open) open.focus();
  else if (sendsItself) form.requestSubmit();
  else form.querySelector(".primary").focus();
}

// The last choice on this decision is taken back, or if there is none, the answer to the one before it.
function undo() {
  if (form && !sendsItself) return form.reset();
  const ballot = ballots.findLast(choiceIn);
  if (!ballot) return press("u");
  choiceIn(ballot).checked = false;
  ballot.focus();
}

function press(shortcut) {
  const control = document.querySelector(`[data-shortcut="${shortcut}"]`);
  if (!control) return;
  leave();
  control.click();
}

function leave() {
  isLeaving = true;
  setTimeout(() => (isLeaving = false), 5000); // the request may have been stopped
}

function numberOptions(ballot) {
  listed(ballot).forEach((option, index) => (option.querySelector("kbd").textContent = index < 9 ? index + 1 : ""));
}

function narrowOptions(ballot, text) {
  const plain = (words) => words.trim().toLowerCase().replaceAll("_", " ");
  const wanted = plain(text);
  const textOf = (option, part) => plain(option.querySelector(part).textContent);
  for (const option of ballot.querySelectorAll(".options .option")) {
    option.hidden = !wanted.split(" ").every((word) => textOf(option, "span").includes(word));
  }
  numberOptions(ballot);
  highlight(ballot, listed(ballot).find((option) => textOf(option, "strong") === wanted) ?? listed(ballot)[0]);
}

function highlight(ballot, option) {
  ballot.querySelector(".highlighted")?.classList.remove("highlighted");
  option?.classList.add("highlighted");
  option?.scrollIntoView({ block: "nearest" });
}

function searchKeys() {
  const [options, highlighted] = [listed(active), active.querySelector(".highlighted")];
  const move = (by) => highlight(active, options[options.indexOf(highlighted) + by] ?? highlighted);
  return {
    enter: () => choose(highlighted),
    arrowdown: () => move(1),
    arrowup: () => move(-1),
    escape: () => active.focus(),
  };
}

function ballotKeys({ target, shiftKey }) {
  const move = (by) => ballots[ballots.indexOf(active) + by]?.focus();
  const scroll = () => state?.scrollBy(0, state.clientHeight * (shiftKey ? -0.8 : 0.8));
  const digits = listed(active).slice(0, 9).map((option, index) => [index + 1, () => choose(option)]);
  return {
    ...Object.fromEntries(digits),
    ...(!target.matches("input, button") && { " ": scroll }),
    0: () => choose(active.querySelector(".cannot-tell")),
    "/": () => active.querySelector("[type=search]")?.focus(),
    j: () => move(1),
    k: () => move(-1),
  };
}

function onKey(event) {
  const key = event.key.toLowerCase();
  if (isLeaving || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const actions = event.target.matches("[type=search]")
    ? searchKeys()
    : { u: undo, s: () => press("s"), ...(active && ballotKeys(event)) };
  if (!Object.hasOwn(actions, key)) return;
  event.preventDefault();
  // A key that is held down may scroll, but must not label one decision after another.
  if (!event.repeat || [" ", "arrowdown", "arrowup"].includes(key)) actions[key]();
}

// Arrow keys click a radio button too, but with a count of 0, and must only move among the options.
// The second half of a double click may land on a question that the first half has scrolled to.
function chooseOnClick(event) {
  const option = event.target.closest(".option");
  if (!option || !event.detail) return;
  if (event.detail > 1 || isLeaving) return event.preventDefault();
  if (!event.target.matches("input")) event.preventDefault();
  choose(option);
}

for (const ballot of ballots) {
  const search = ballot.querySelector("[type=search]");
  numberOptions(ballot);
  ballot.addEventListener("click", chooseOnClick);
  ballot.addEventListener("focusin", () => activate(ballot));
  for (const type of ["focus", "input"]) search?.addEventListener(type, () => narrowOptions(ballot, search.value));
}
activate(ballots[0]);
const lastTurn = state?.querySelector(".turn:last-child"); // the message that is to be answered
if (lastTurn) state.scrollTop = lastTurn.getBoundingClientRect().top - state.getBoundingClientRect().top - 16;
form?.addEventListener("submit", leave);
addEventListener("pageshow", () => (isLeaving = false));
document.addEventListener("keydown", onKey);
