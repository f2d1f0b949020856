// @ts-check
// Keeps a page current, and shows times in the reader's own zone. Every page also works without it.
"use strict";

const POLL_MILLIS = 2000;
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** What the server last sent for each live part, by its id. @type {Map<string, string>} */
const sent = new Map();

/** @param {ParentNode} root */
function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time.moment")) {
    time.textContent = moments.format(new Date(time.getAttribute("datetime") ?? ""));
  }
}

/** @param {string} id @param {boolean} isShown */
function showNotice(id, isShown) {
  document.getElementById(id)?.toggleAttribute("hidden", !isShown);
}

/** Replaces a part if it has changed, and keeps the keyboard where it was. @param {Element} fresh */
function replace(fresh) {
  const part = document.getElementById(fresh.id);
  if (!part || sent.get(fresh.id) === fresh.innerHTML) return;
  sent.set(fresh.id, fresh.innerHTML);
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  showLocalTimes(fresh);
  part.replaceChildren(...fresh.childNodes);
  for (const control of focused ? part.querySelectorAll("a, button") : []) {
    const isSame = control.tagName === focused?.tagName && control.getAttribute("href") === focused.getAttribute("href");
    if (isSame && control instanceof HTMLElement) control.focus({ preventScroll: true });
  }
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "manual", signal: AbortSignal.timeout(10_000) });
  showNotice("over", response.type === "opaqueredirect");
  if (response.type === "opaqueredirect") return;
  if (document.getElementById("waiting") && response.status < 500) return location.assign(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status >= 500 && !document.getElementById("waiting")) throw new Error(response.statusText);
  page.querySelectorAll("[data-live]").forEach(replace);
}

async function poll() {
  if (!document.hidden) {
    showNotice("offline", await refresh().then(() => false, () => true));
  }
  setTimeout(poll, POLL_MILLIS);
}

/** A chosen day ends at midnight where the reader is. @param {Event} event */
function noteZone({ target }) {
  if (!(target instanceof HTMLInputElement) || target.name !== "until") return;
  const behind = target.form?.elements.namedItem("behind");
  if (behind instanceof HTMLInputElement) behind.value = `${new Date(`${target.value}T23:59`).getTimezoneOffset()}`;
}

document.querySelectorAll("[data-live]").forEach((part) => sent.set(part.id, part.innerHTML));
showLocalTimes(document);
document.addEventListener("change", noteZone);
if (document.body.hasAttribute("data-polls")) setTimeout(poll, POLL_MILLIS);
