// Keeps the reviewer's claim while they are at the page, and brings the next task to a page that has none.

const status = document.querySelector("[data-queue]");
const { queue, poll, leave } = status.dataset;
const task = document.querySelector("[data-review]");
const token = { _csrf_token: task?.elements._csrf_token.value };

const POLL_MS = task ? 10_000 : 2000;
const AWAY_MS = 15 * 60_000; // an open page that nobody is at must not hold hand-offs until they expire
let lastSeen = Date.now();
let submitted = null; // the form whose reply is on its way

function showTrouble(name) {
  for (const line of status.querySelectorAll("[data-trouble]")) line.hidden = line.dataset.trouble !== name;
}

async function refresh() {
  const isAway = Date.now() - lastSeen > AWAY_MS;
  if (submitted) return;
  if (task && isAway) return showTrouble("away");
  const request = task ? { method: "POST", body: new URLSearchParams(token) } : {};
  const response = await fetch(poll, { ...request, redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect" || response?.status === 403) return showTrouble("signed-out");
  if ([404, 409].includes(response?.status)) return showTrouble("ended");
  if (!response?.ok) return showTrouble("offline");
  document.querySelector(".backlog").outerHTML = await response.text();
  const hasFreeTask = document.querySelector("[data-has-free-task]") !== null;
  showTrouble(hasFreeTask && isAway ? "away" : null);
  document.title = document.title.replace(/^(● )?/, hasFreeTask ? "● " : "");
  if (hasFreeTask && !isAway && !document.hidden && !submitted) location.replace(queue);
}

function endUndo(form) {
  form.remove();
  status.querySelector("[data-sending]")?.replaceChildren("Sent");
}

const undo = status.querySelector("[data-seconds-left]");
if (undo) setTimeout(endUndo, undo.dataset.secondsLeft * 1000, undo);
history.replaceState(null, "", queue); // a note about the last task is shown once

for (const type of ["keydown", "pointerdown", "pointermove"]) addEventListener(type, () => (lastSeen = Date.now()));
addEventListener("submit", ({ target }) => {
  submitted = target;
  setTimeout(() => (submitted = null), 5000);
});
// Someone who only looked in must not keep a task from the others for five minutes.
addEventListener("pagehide", () => task && submitted !== task && navigator.sendBeacon(leave, new URLSearchParams(token)));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(refresh, POLL_MS);
