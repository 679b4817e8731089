// What the page does when the server serves it: uploads, the API key and search. It follows
// viewer.js, whose functions it calls.
"use strict";

let apiKey = ""; // Kept only while the page is open.
let maxUploadMb = Infinity;
let running = new AbortController();
let retry = null; // Repeats the task that asked for a key or a password.

class Failure extends Error {
  constructor({ error, remedy, code }, status) {
    super(remedy ? `${error}; ${remedy}` : error);
    Object.assign(this, { code, status });
  }
}

async function request(path, signal, body) {
  // A header holds bytes, each given as one character.
  const keyBytes = String.fromCharCode(...new TextEncoder().encode(apiKey));
  const headers = apiKey ? { Authorization: `Bearer ${keyBytes}` } : {};
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal }).catch(() => {
    throw new Failure({ error: "the server did not answer", remedy: "check that it is running" });
  });
  const envelope = await response.json().catch(() => ({
    error: `the answer, with status ${response.status}, could not be read`,
  }));
  if (!envelope.success) throw new Failure(envelope, response.status);
  return envelope.data;
}

// Runs one task at a time: a new one cancels the last, whose answer would be stale.
async function attempt(progress, failed, task) {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  byId("key-form").hidden = byId("password-form").hidden = true;
  byId("error").textContent = "";
  byId("progress").textContent = progress;
  try {
    await task(signal);
  } catch (failure) {
    if (signal.aborted) return;
    retry = () => attempt(progress, failed, task);
    byId("error").textContent = `${failed}: ${failure.message}.`;
    if (failure.status === 401) {
      byId("error").textContent = apiKey ? "The server refused that key." : "";
      askFor("key");
    } else if (failure.code === "password_required" && task.takesPassword) {
      askFor("password");
    }
  }
  if (!signal.aborted) byId("progress").textContent = "";
}

function askFor(field) {
  byId(`${field}-form`).hidden = false;
  byId(field).value = "";
  byId(field).focus();
}

async function readInfo(signal) {
  const info = await request("info", signal);
  maxUploadMb = info.max_upload_mb;
  byId("search").hidden = !info.index;
}

function openFile(file) {
  byId("password").value = "";
  const upload = async (signal) => {
    // The first reading may have been refused for want of the key.
    await readInfo(signal);
    // A browser that is refused in mid-upload may report a lost connection instead of the cause.
    if (file.size > maxUploadMb * 2 ** 20) {
      const error = `it is larger than the server's limit of ${maxUploadMb} MB`;
      throw new Failure({ error, remedy: "raise --max-upload" });
    }
    const form = new FormData();
    const password = byId("password").value;
    if (password) form.append("options", JSON.stringify({ password }));
    form.append("file", file);
    showDocument({ ...(await request("debug", signal, form)), name: file.name });
    setCurrentHit(null);
    markdownPane.focus();
  };
  upload.takesPassword = true;
  attempt(`Reading ${file.name}…`, `Could not read ${file.name}`, upload);
}

function search(query) {
  attempt("Searching…", "Could not search", async (signal) => {
    const hits = await request("search", signal, JSON.stringify({ query, k: 10 }));
    byId("results").hidden = false;
    byId("hit-count").textContent = count(hits.length, "hit");
    fill(byId("hits"), hits.map(hitEntry));
    const best = byId("hits").querySelector("button");
    best?.focus();
    best?.click();
  });
}

function hitEntry(hit) {
  const where = `page${hit.pages.length === 1 ? "" : "s"} ${hit.pages.join(", ")}`;
  const button = element(
    "button",
    { className: "hit" },
    element("strong", {}, hit.source),
    element("span", { className: "quiet" }, `${where} · score ${hit.score.toFixed(2)}`),
    element("span", { className: "excerpt" }, hit.text.replace(/\n+/g, " · ")),
  );
  button.addEventListener("click", () => showHit(hit, button));
  return element("li", {}, button);
}

function showHit({ source, pages: numbers, boxes }, button) {
  attempt(`Reading ${source}…`, `Could not read ${source}`, async (signal) => {
    const body = JSON.stringify({ source, pages: numbers.join(",") });
    showDocument(await request("debug/source", signal, body), boxes);
    setCurrentHit(button);
  });
}

function setCurrentHit(current) {
  for (const button of byId("hits").querySelectorAll("button")) {
    button.ariaCurrent = button === current ? "true" : null;
  }
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

function acceptDrops() {
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    highlight(false);
    const { files } = event.dataTransfer;
    if (files.length === 0) return;
    event.preventDefault();
    if (files.length === 1) openFile(files[0]);
    else byId("error").textContent = "Drop one PDF at a time.";
  });
}

function startServerPage() {
  byId("welcome").hidden = byId("open").hidden = false;
  byId("open").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    if (target.files.length > 0) openFile(target.files[0]);
    target.value = ""; // Else choosing the same file again would be no change.
  });
  byId("close-results").addEventListener("click", () => {
    byId("results").hidden = true;
    byId("query").focus();
  });
  onSubmit("search", () => search(byId("query").value));
  onSubmit("password-form", () => retry());
  onSubmit("key-form", () => {
    apiKey = byId("key").value.trim();
    byId("open").focus();
    retry();
  });
  acceptDrops();
  attempt("", "Could not ask the server about itself", readInfo);
}

if (!embedded) startServerPage();
