// Conveniences for every page. Each page also works without them.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const DATE = { day: "numeric", month: "short" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const TIME_STYLES = {
  full: { ...DATE, ...CLOCK, year: "numeric", second: "2-digit", timeZoneName: "short" },
  short: { ...DATE, ...CLOCK, second: "2-digit" },
  hour: { ...DATE, ...CLOCK },
  day: { ...DATE, timeZone: "UTC" }, // the ledger's days are those of UTC
};

const timeText = (instant, style) => new Date(instant).toLocaleString(undefined, TIME_STYLES[style]);

function showInReadersZone(time) {
  time.textContent = timeText(time.dateTime, time.dataset.style);
  time.title = time.dateTime;
}

function labelInReadersZone(chart) {
  const ticks = all("[data-instant]", chart);
  const minutes = (new Date(ticks.at(-1).dataset.instant) - new Date(ticks[0].dataset.instant)) / 60_000;
  const style = minutes >= 2 * 24 * 60 ? DATE : minutes >= 5 ? CLOCK : { ...CLOCK, second: "2-digit" };
  for (const tick of ticks) tick.textContent = new Date(tick.dataset.instant).toLocaleString(undefined, style);
  chart.querySelector(".x-label").textContent = "time of the decision";
}

function fillInReadersZone(input) {
  const instant = new Date(input.dataset.instant);
  input.value = new Date(instant - instant.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

// The address that results is short, and means the same to a reader in another zone.
function tidyAddress(form) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const input of all("[type=datetime-local]", form)) {
      if (input.value) formData.set(input.name, new Date(input.value).toISOString().replace(".000", ""));
    }
    for (const name of new Set(formData.keys())) {
      const given = formData.getAll(name).filter(Boolean);
      formData.delete(name);
      for (const value of given) formData.append(name, value);
    }
  });
}

function openOnClick(row) {
  row.addEventListener("click", ({ target }) => {
    if (!target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
  });
}

function submitOnChange(control) {
  control.addEventListener("change", () => control.form.requestSubmit());
}

function copyOnClick(button) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const code = button.parentElement.querySelector("pre");
    getSelection().selectAllChildren(code);
    if (!navigator.clipboard) return; // only pages on TLS or loopback have it: the text is left selected
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

function showOnePanel(group) {
  const [buttons, panels] = [all("[data-tab]", group), all("[data-panel]", group)];
  const show = (chosen) =>
    buttons.forEach((button, index) => {
      button.setAttribute("aria-pressed", index === chosen);
      panels[index].hidden = index !== chosen;
    });
  buttons.forEach((button, index) => button.addEventListener("click", () => show(index)));
  show(0);
}

function readChartUnderPointer(chart) {
  const { start, step, style, readings } = JSON.parse(chart.dataset.chart);
  const [plot, cursor, heading] = ["svg", ".cursor", "h2 span"].map((selector) => chart.querySelector(selector));
  const outputs = all("output", chart);
  plot.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    const count = readings[0].length;
    const index = Math.max(0, Math.min(count - 1, Math.floor(((clientX - left) / width) * count)));
    cursor.setAttribute("x", index);
    cursor.setAttribute("width", 1);
    heading.textContent = ` · ${timeText(start + index * step, style)}`;
    outputs.forEach((output, series) => (output.textContent = readings[series][index]));
  });
  plot.addEventListener("pointerleave", () => {
    cursor.setAttribute("width", 0);
    for (const element of [heading, ...outputs]) element.textContent = "";
  });
}

// On a phone, the menu is a row that is wider than the screen.
function scrollMenuTo(link) {
  link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 3;
}

all("time[data-style]").forEach(showInReadersZone);
all("input[data-instant]").forEach(fillInReadersZone);
all("form[method=get]").forEach(tidyAddress);
all("[data-opens]").forEach(openOnClick);
all(".chart:has([data-instant])").forEach(labelInReadersZone);
all("[data-submit]").forEach(submitOnChange);
all("[data-copy]").forEach(copyOnClick);
all("[data-tabs]").forEach(showOnePanel);
all("[data-chart]").forEach(readChartUnderPointer);
all(".menu [aria-current]").forEach(scrollMenuTo);
