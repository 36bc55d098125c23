// The server draws every page. This file sends forms, and keeps a page up to date in place.
"use strict";

const root = document.documentElement;
const find = (selector, within = document) => within.querySelector(selector);
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const UNREACHABLE = "The viewer is not answering. Start it again with thinkact view, and open its new address.";

// The token has done its work, and should not stay on the screen or in the history.
history.replaceState(null, "", root.dataset.address + location.hash);

try {
  root.dataset.theme = localStorage.getItem("thinkact-theme") ?? "";
} catch {
  // With storage turned off, the system's theme is used.
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("thinkact-theme", root.dataset.theme === system ? "" : root.dataset.theme);
}

// Change only what differs, so that focus, selection, open details and typed text all survive.
function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.isEqualNode(fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  if (!shown.hasAttribute("data-keep")) updateChildren(shown, fresh);
}

function updateChildren(shown, fresh) {
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy([...shown.childNodes], key);
  const wanted = [...fresh.childNodes].map((node) => {
    const match = spare.get(key(node))?.shift();
    if (match) update(match, node);
    return match ?? node;
  });
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let next = shown.firstChild;
  for (const node of wanted) {
    // Moving an element would take the focus from it, so the text between elements moves instead.
    while (next && next !== node && node.parentNode === shown && next.nodeType === Node.TEXT_NODE) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

async function reasonOf(response) {
  if (response.status === 403) return "The viewer was restarted. Open the new address that it printed.";
  const body = await response.text();
  if (response.headers.get("content-type")?.includes("json")) return JSON.parse(body).error;
  return find("#reason", parse(body))?.textContent ?? response.statusText;
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw new Error(await reasonOf(response), { cause: response.status });
  return response;
}

let latest = 0;

async function refresh(version = "") {
  const turn = ++latest;
  let problem = "";
  try {
    const response = await request(location.href, { headers: { "X-Version": version } });
    const html = await response.text();
    if (html && turn === latest) {
      // Not the page's very end, which moves away as soon as a step is drawn.
      const atEnd = scrollY > 0 && find("#working")?.getBoundingClientRect().top < innerHeight;
      const following = atEnd && !find("form.editor");
      update(find("main"), find("main", parse(html)));
      // A reader who watches the steps is kept with them, and is then taken to the answer.
      if (following && find("#working")) find("#working").scrollIntoView({ block: "nearest" });
      else if (following) find(".heading").scrollIntoView();
    }
  } catch (error) {
    problem = error.message;
  }
  if (find("#connection").textContent !== problem) find("#connection").textContent = problem;
}

// A page that is slow to make is asked for less often, which leaves the processor to the model.
async function keepDoing(work, pause) {
  for (let took = 0; ; ) {
    await sleep(Math.max(pause(), 4 * took));
    const began = performance.now();
    if (!document.hidden) await work();
    took = Math.min(performance.now() - began, 2500);
  }
}

async function showDraft() {
  const draft = find("[data-draft]");
  if (!draft) return;
  const reply = await request(draft.dataset.draft).then((response) => response.json(), () => null);
  draft.textContent = reply?.text ?? "";
}

// The second click of a double one would land on whatever takes the button's place, even on the next page.
const DOUBLE_CLICK = 700; // milliseconds
let settling;

function holdButtons(milliseconds) {
  clearTimeout(settling);
  root.toggleAttribute("data-settling", milliseconds > 0);
  settling = setTimeout(() => root.removeAttribute("data-settling"), milliseconds);
}

try {
  holdButtons(Math.min(DOUBLE_CLICK, sessionStorage.getItem("thinkact-left") - Date.now() + DOUBLE_CLICK));
} catch {
  // With storage turned off, the click's own count is the guard.
}

function leaveFor(address) {
  location.assign(address);
  try {
    sessionStorage.setItem("thinkact-left", Date.now());
  } catch {
    // As above.
  }
}

async function send(form, button) {
  if (form.hasAttribute("aria-busy")) return;
  const hold = form.matches(".mark") ? 0 : DOUBLE_CLICK; // a mark's button stays where it is
  holdButtons(hold);
  const body = new URLSearchParams(new FormData(form, button));
  const alert = find("[role=alert]", form);
  const busy = find("[data-busy]", form);
  const label = busy?.textContent;
  alert.textContent = find("#conflict").textContent = "";
  form.setAttribute("aria-busy", "true");
  if (busy) busy.textContent = busy.dataset.busy;
  const release = () => {
    form.removeAttribute("aria-busy");
    if (busy) busy.textContent = label;
  };
  try {
    const next = await (await request(form.action, { method: "POST", body })).json();
    if (next.location && next.location !== location.pathname) {
      // This page stays up until the next has loaded, and may come back with the Back button.
      addEventListener("pageshow", release, { once: true });
      return leaveFor(next.location);
    }
    alert.textContent = next.notice ?? "";
    await refresh();
    holdButtons(hold);
  } catch (error) {
    // What another tab did first may take this form off the page, and its message with it.
    (error.cause === 409 && form.id !== "follow" ? find("#conflict") : alert).textContent = error.message;
  }
  release();
}

let typing;

function filter(form) {
  clearTimeout(typing);
  const fields = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", `${form.action}?${fields}`);
  refresh();
}

function openEditor(button) {
  const step = button.closest(".step");
  const slot = document.getElementById(`${step.id}-editor`);
  if (!slot.firstChild) {
    slot.append(find("#editor").content.firstElementChild.cloneNode(true));
    find("[name=step]", slot).value = button.dataset.edit;
    find("[data-step]", slot)?.append(button.dataset.edit);
    find("textarea", slot).value = find(":scope > .row .text.thought", step)?.textContent ?? "";
  }
  find("textarea", slot).focus();
}

function closeEditor(form) {
  find("[data-edit]", form.closest(".step")).focus();
  form.remove();
}

function showQuote() {
  find("[data-quote]")?.scrollIntoView({ block: "center", inline: "start" });
}

function enlarge() {
  const enlarged = find(".sheet").classList.toggle("enlarged");
  find("#enlarge").textContent = enlarged ? "Shrink" : "Enlarge";
  showQuote();
}

async function loadPrompt(details) {
  const slot = find("[data-keep]", details);
  if (!slot.firstChild) slot.textContent = "Loading…";
  try {
    slot.replaceChildren(...parse(await (await request(details.dataset.load)).text()).body.childNodes);
  } catch (error) {
    slot.textContent = error.message;
  }
}

function moveFocus(by) {
  const items = [...document.querySelectorAll(".list > li > a, .step")].filter((item) => item.checkVisibility());
  const now = items.indexOf(document.activeElement.closest(".step") ?? document.activeElement.closest(".list > li")?.firstElementChild);
  items[Math.max(0, now + by)]?.focus();
}

function toggleMark() {
  const row = document.activeElement.closest(".cases > li");
  find(".mark button", row ?? find(".heading") ?? document)?.click();
  if (row) (row.nextElementSibling ?? row).firstElementChild.focus();
}

const SHORTCUTS = {
  "/": () => find("[type=search]")?.focus(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  m: toggleMark,
  e: () => document.activeElement.closest(".step")?.querySelector("[data-edit]")?.click(),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || event.keyCode === 229) return; // Enter ends a word in an input method
  if (key === "Escape" && target.closest(".editor")) {
    closeEditor(target.closest(".editor"));
  } else if (key === "Escape" && target.matches("textarea, input:not([type=search])")) {
    target.blur();
  } else if (key === "Enter" && target.name === "reason" && !target.value.trim()) {
    event.preventDefault();
  } else if (key === "Enter" && !event.shiftKey && target.matches("[data-enter-submits]")) {
    event.preventDefault();
    if (!event.repeat) find("button.primary", target.form).click();
  } else if (Object.hasOwn(SHORTCUTS, key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    if (target.matches("input, textarea, select")) return;
    event.preventDefault();
    if (!event.repeat || key !== "m") SHORTCUTS[key]();
  }
});

document.addEventListener("click", (event) => {
  const { target } = event;
  if (event.detail > 1 && target.closest("form[method=post] button")) event.preventDefault();
  else if (target.closest("#theme")) switchTheme();
  else if (target.closest("#enlarge, .sheet")) enlarge();
  else if (target.matches("[data-edit]")) openEditor(target);
  else if (target.matches("[data-cancel]")) closeEditor(target.form);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" && form.id !== "filters") return;
  event.preventDefault();
  if (form.method === "post") send(form, event.submitter);
  else filter(form);
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "filters") return;
  clearTimeout(typing);
  typing = setTimeout(filter, target.type === "search" ? 200 : 0, target.form);
});

// The choice goes in the address, so that it outlasts a refresh, a reload and the Back button.
document.addEventListener("change", ({ target }) => {
  if (target.form?.id !== "choose" || !find("main").dataset.version) return;
  const fields = new URLSearchParams(location.search);
  for (const [name, value] of new FormData(target.form)) fields.set(name, value);
  history.replaceState(null, "", `?${fields}`);
  refresh();
});

// Back may bring a page up with the menus as they were left, beside the figures that it was loaded with.
addEventListener("pageshow", () => find("#choose")?.reset());

document.addEventListener("toggle", ({ target }) => target.open && target.dataset.load && loadPrompt(target), true);

document.addEventListener("DOMContentLoaded", () => {
  showQuote();
  if (!location.hash && find("#earlier")) find(".heading").scrollIntoView();
  if (!find("main").dataset.version) return;
  keepDoing(() => refresh(find("main").dataset.version), () => (find("#working") ? 300 : 1000));
  keepDoing(showDraft, () => 200);
});
