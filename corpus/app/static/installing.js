// The page's side of the service worker: the first download, and updates.

import { Failure } from "./failure.js";

const SCOPE = new URL(".", import.meta.url).href;
const SCRIPT = new URL("service_worker.js", SCOPE);
const ATTEMPTS = 20;

const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves, with the registration, once every file is on the device and has been checked. */
export async function install(onProgress) {
  const workers = navigator.serviceWorker;
  if (!workers) throw new Failure(isSecureContext ? "old_browser" : "insecure");
  let registration = await workers.getRegistration(SCOPE).catch(refused);
  if (registration?.scope !== SCOPE || !registration.active) registration = await firstDownload(onProgress);
  if (workers.controller?.scriptURL !== SCRIPT.href) {
    // A forced reload leaves the page without its service worker.
    registration.active.postMessage("claim");
    await next(workers, "controllerchange");
  }
  return registration;
}

async function firstDownload(onProgress) {
  const channel = new BroadcastChannel(`detector ${SCOPE}`);
  let failure;
  channel.onmessage = ({ data }) => {
    if (data.failure) failure = data.failure;
    else onProgress(data.done, data.total);
  };
  try {
    // A browser stops an installation after some minutes. On a slow line, the next one goes on from there.
    for (let attempt = 0; attempt < ATTEMPTS && !failure; attempt++) {
      const registration = await navigator.serviceWorker.register(SCRIPT, { updateViaCache: "none" }).catch(refused);
      const worker = registration.installing ?? registration.waiting ?? registration.active;
      while (worker && !["activated", "redundant"].includes(worker.state)) await next(worker, "statechange");
      if (worker?.state === "activated") return registration;
      await pause(500);
    }
    throw new Failure(failure ?? "download");
  } finally {
    channel.close();
  }
}

function refused(error) {
  throw new Failure(error.name === "TypeError" ? "download" : "no_storage", error.message);
}

/** Calls `onUpdate` when a whole new version is on the device, with the function that starts it. */
export function watchForUpdate(registration, onUpdate) {
  async function start() {
    if (registration.waiting) {
      registration.waiting.postMessage("update");
      await next(navigator.serviceWorker, "controllerchange");
    }
    location.reload();
  }

  function follow(worker) {
    worker?.addEventListener("statechange", () => {
      if (worker.state === "installed") onUpdate(start);
    });
  }

  if (registration.waiting) onUpdate(start);
  follow(registration.installing);
  registration.addEventListener("updatefound", () => follow(registration.installing));
  // With no network there is no update, and nothing to report.
  registration.update().catch(() => {});
}

/** The `bytes` that the latest installation fetched, and the `seconds` that it took. */
export async function lastDownload() {
  return (await caches.match(new URL("last-download", SCOPE)))?.json();
}
