// @ts-check
// Keeps a page current, and remembers where its reader was. Every page also works without it.
"use strict";

const POLL_MILLIS = 2000;
/** A hidden tab asks only for its title's count, and to announce a waiting agent. */
const POLLS_SKIPPED_WHILE_HIDDEN = 4;
const moments = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

/** What the server last sent for each live part, by its id. @type {Map<string, string>} */
const sent = new Map();
/** The part that the pointer was last moved over. @type {Element | null} */
let pointedAt = null;
/** Only the latest fetch may change the page. */
let fetches = 0;

/** @param {Document} page */
const personOn = (page) => page.querySelector(".me span")?.textContent;
/** @param {Document} page */
const awaitedOn = (page) => page.getElementById("awaited")?.dataset.rows?.split(" ").filter(Boolean) ?? [];
const announced = new Set(awaitedOn(document));

/** @param {ParentNode} root */
function adapt(root) {
  for (const time of root.querySelectorAll("time.moment")) {
    time.textContent = moments.format(new Date(time.getAttribute("datetime") ?? ""));
  }
  // A link back to a list leads to the search and the page that were left.
  for (const link of root.querySelectorAll(".back a, a[data-returns]")) {
    const left = sessionStorage.getItem(`list ${link.getAttribute("href")}`);
    if (left) link.setAttribute("href", left);
  }
}

/** @param {string} id @param {boolean} isShown */
function showNotice(id, isShown) {
  document.getElementById(id)?.toggleAttribute("hidden", !isShown);
}

/** Rows must not move under the pointer, nor lose a tick or the keyboard. @param {Element} part */
function isInUse(part) {
  return part.id === "list" && part.querySelector(".row") !== null &&
    (part === pointedAt || part.contains(document.activeElement) || part.querySelector(":checked") !== null);
}

/** Replaces a part if it has changed, and keeps the keyboard where it was. @param {Element} fresh */
function replace(fresh) {
  const part = document.getElementById(fresh.id);
  if (!part || sent.get(fresh.id) === fresh.innerHTML) return;
  if (isInUse(part)) return showNotice("changed", rowsIn(part) !== rowsIn(fresh));
  if (part.id === "list") showNotice("changed", false);
  sent.set(fresh.id, fresh.innerHTML);
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  adapt(fresh);
  part.replaceChildren(...fresh.childNodes);
  for (const control of focused ? part.querySelectorAll("a, button") : []) {
    const isSame = control.tagName === focused?.tagName && control.textContent === focused.textContent;
    if (isSame && control instanceof HTMLElement) control.focus({ preventScroll: true });
  }
}

/** @param {Element} list */
function rowsIn(list) {
  return [...list.querySelectorAll(".row")].map((row) => row.getAttribute("href")).join();
}

/** @param {Document} page */
function announce(page) {
  const fresh = awaitedOn(page).filter((id) => !announced.has(id));
  fresh.forEach((id) => announced.add(id));
  if (fresh.length === 0 || !wantsNotifications()) return;
  // It says nothing of what is asked, since a screen may be locked or shared.
  const notification = new Notification("An agent is waiting for your answer", { tag: "precedent" });
  notification.onclick = () => (window.focus(), location.assign(`/requests/${fresh[0]}`));
}

function wantsNotifications() {
  return "Notification" in window && Notification.permission === "granted" && localStorage.getItem("notify") === "yes";
}

function offerNotifications() {
  const button = document.getElementById("notify");
  if (!button || !("Notification" in window)) return;
  const offer = button.textContent;
  const label = () => (button.textContent = wantsNotifications() ? "Stop notifying me" : offer);
  button.addEventListener("click", async () => {
    localStorage.setItem("notify", wantsNotifications() ? "no" : "yes");
    await Notification.requestPermission();
    label();
  });
  label();
  button.hidden = false;
}

async function refresh() {
  const turn = ++fetches;
  const response = await fetch(location.href, { redirect: "manual", signal: AbortSignal.timeout(10_000) });
  showNotice("over", response.type === "opaqueredirect");
  if (response.type === "opaqueredirect") return;
  if (document.getElementById("waiting") && response.status < 500) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status >= 500 && !page.getElementById("contact")) throw new Error(response.statusText);
  if (turn !== fetches) return;
  // Somebody else has signed in, in another tab.
  if (personOn(page) && personOn(page) !== personOn(document)) return location.reload();
  page.querySelectorAll("[data-live]").forEach(replace);
  if (!response.ok) return;
  if (!page.getElementById("controls")) document.getElementById("controls")?.remove();
  if (!page.querySelector("#contact .notice")) document.getElementById("setback")?.replaceChildren("It has caught up.");
  document.title = (page.title.match(/^\(\d+\) /)?.[0] ?? "") + document.title.replace(/^\(\d+\) /, "");
  announce(page);
}

async function poll(skipped = 0) {
  const isDue = !document.hidden || skipped >= POLLS_SKIPPED_WHILE_HIDDEN;
  if (isDue) showNotice("offline", await refresh().then(() => false, () => true));
  setTimeout(poll, POLL_MILLIS, isDue ? 0 : skipped + 1);
}

/** A chosen day ends at midnight where the reader is. */
function noteZone() {
  const [until, behind] = ["until", "behind"].map((name) => document.querySelector(`input[name=${name}]`));
  if (until instanceof HTMLInputElement && behind instanceof HTMLInputElement) {
    behind.value = `${new Date(`${until.value}T23:59`).getTimezoneOffset()}`;
  }
}

/** Shows at once what the form would do as it now stands. @param {HTMLFormElement} form */
function preview(form) {
  const query = new URLSearchParams({ choice: form.dataset.previews ?? "" });
  new FormData(form).forEach((value, name) => name === "note" || query.append(name, `${value}`));
  history.replaceState(null, "", `${form.getAttribute("action")}?${query}`);
  refresh().catch(() => showNotice("offline", true));
}

/** A note outlasts a sign-in or a failed click, until its request no longer waits. */
function keepNote() {
  const [key, note] = [`note ${personOn(document)} ${location.pathname}`, document.getElementById("note")];
  if (note instanceof HTMLTextAreaElement) {
    note.value ||= sessionStorage.getItem(key) ?? "";
    if (note.value) note.closest("details")?.setAttribute("open", "");
    note.addEventListener("input", () => sessionStorage.setItem(key, note.value));
  } else if (document.querySelector("#outcome .buttons")) {
    sessionStorage.removeItem(key);
  }
}

document.querySelectorAll("[data-live]").forEach((part) => sent.set(part.id, part.innerHTML));
adapt(document);
noteZone();
keepNote();
offerNotifications();
if (document.querySelector("form.search")) {
  const query = new URLSearchParams(location.search);
  query.delete("news");
  sessionStorage.setItem(`list ${location.pathname}`, `${location.pathname}${query.size ? `?${query}` : ""}`);
}
document.addEventListener("change", ({ target }) => {
  noteZone();
  if (target instanceof HTMLInputElement && target.form?.dataset.previews) preview(target.form);
});
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.id !== "tick-all") return;
  document.querySelectorAll(".ticked input").forEach((box) => box instanceof HTMLInputElement && (box.checked = true));
});
document.addEventListener("pointermove", ({ target, pointerType, movementX, movementY }) => {
  if (pointerType === "mouse" && (movementX || movementY)) pointedAt = target instanceof Element ? target.closest("#list") : null;
});
document.documentElement.addEventListener("pointerleave", () => (pointedAt = null));
if (document.body.hasAttribute("data-polls")) {
  // The reply to a form becomes a page that Back and reloading can return to.
  history.replaceState(null, "", document.body.dataset.address ?? location.href);
  setTimeout(poll, POLL_MILLIS);
}
