// Keeps what was typed into a form, and keeps a form from being sent twice.

const RESEND_MS = 5000; // a request that was stopped can be sent again after this long

const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const nameOf = (field) => (isBox(field) ? `${field.name}=${field.value}` : field.name);
const draftKey = (name) => `draft ${document.querySelector("[data-author]")?.dataset.author} ${name}`;

// A draft lasts as long as its tab, or until its author signs out. `data-keep` names it.
// What the address chose, and a form that the gateway sent back with its answer, come before an older draft.
function keepDraft(form) {
  const key = draftKey(form.dataset.keep);
  const fields = [...form.elements].filter((field) => field.name && !["hidden", "password"].includes(field.type));
  const draft = JSON.parse(sessionStorage.getItem(key));
  const valuesNow = () => Object.fromEntries(fields.map((field) => [nameOf(field), isBox(field) ? field.checked : field.value]));
  const save = () => sessionStorage.setItem(key, JSON.stringify({ address: location.search, values: valuesNow() }));
  // A draft that has been answered belongs to this answer, and Back must not show it beside the one before.
  if (form.dataset.sent && JSON.stringify(draft?.values) === JSON.stringify(valuesNow())) save();
  const isFromHere = draft?.address === location.search;
  const chosen = new URLSearchParams(location.search);

  for (const field of draft && (isFromHere || !form.dataset.sent) ? fields : []) {
    const value = draft.values[nameOf(field)];
    if (value === undefined || (chosen.has(field.name) && !isFromHere)) continue;
    if (isBox(field)) field.checked = value;
    else if (!field.options || [...field.options].some((option) => option.value === value)) field.value = value;
  }
  form.addEventListener("input", save);
}

// The answer to a form takes the address that shows it again, so that Back and a reload do not send the form.
const sent = document.querySelector("form[data-sent]");
if (sent) history.replaceState(null, "", sent.dataset.sent + location.hash);

document.querySelectorAll("form[data-keep]").forEach(keepDraft);
document.querySelectorAll("[data-ends-draft]").forEach(({ dataset }) => sessionStorage.removeItem(draftKey(dataset.endsDraft)));
document.querySelector("form[data-sign-out]")?.addEventListener("submit", () => sessionStorage.clear());

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), RESEND_MS);
});
