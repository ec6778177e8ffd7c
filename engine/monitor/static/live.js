// Keeps a page with <main data-live> up to date. Only what differs is changed, so that the focus, a selection and
// open <details> stay as they are.
"use strict";

const PAUSE_MS = 1000;

function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) {
    shown.replaceWith(fresh);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else {
    for (const name of shown.getAttributeNames()) {
      if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    const before = [...shown.childNodes];
    const after = [...fresh.childNodes];
    after.forEach((node, index) => (index < before.length ? patch(before[index], node) : shown.append(node)));
    before.slice(after.length).forEach((node) => node.remove());
  }
}

async function follow() {
  const main = document.querySelector("main");
  const offline = document.getElementById("offline");
  while (main.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (document.hidden) continue;
    try {
      const response = await fetch(location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      patch(main, page.querySelector("main"));
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
  }
}

follow();
