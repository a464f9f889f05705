// Keeps the app on the device, and gives the pages only bytes that have the hash in RELEASE.
// `corpus app` puts RELEASE in front of this file, so a change to any asset is an update.

const SCOPE = self.registration.scope;
const CACHE = `detector ${SCOPE}`;
const DOWNLOAD_RECORD = new URL("last-download", SCOPE).href;
const channel = new BroadcastChannel(CACHE);

// Files are kept under their hashes. An update therefore never touches a file of the version in use,
// fetches only what has changed, and goes on from where an interrupted one stopped.
const keyOf = (asset) => new URL(`sha256/${asset.sha256}`, SCOPE).href;

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));

self.addEventListener("message", (event) => {
  if (event.data === "update") event.waitUntil(self.skipWaiting());
  if (event.data === "claim") event.waitUntil(self.clients.claim());
});

self.addEventListener("fetch", (event) => {
  const url = new URL(event.request.url);
  const address = url.origin + url.pathname;
  const path = address.slice(SCOPE.length) || "index.html";
  if (address.startsWith(SCOPE) && Object.hasOwn(RELEASE.assets, path)) event.respondWith(respond(path));
});

async function install() {
  const total = Object.values(RELEASE.assets).reduce((sum, asset) => sum + asset.bytes, 0);
  const started = performance.now();
  let done = 0;
  let downloaded = 0;
  try {
    for (const [path, asset] of Object.entries(RELEASE.assets)) {
      let received = 0;
      await checkedBytes(path, (bytes) => {
        received += bytes;
        channel.postMessage({ done: done + received, total });
      });
      done += asset.bytes;
      downloaded += received;
    }
  } catch (error) {
    channel.postMessage({ failure: error.name === "QuotaExceededError" ? "no_space" : (error.cause ?? "download") });
    throw error;
  }
  const cache = await caches.open(CACHE);
  await cache.put(DOWNLOAD_RECORD, Response.json({ bytes: downloaded, seconds: (performance.now() - started) / 1000 }));
}

async function activate() {
  const cache = await caches.open(CACHE);
  const wanted = new Set([DOWNLOAD_RECORD, ...Object.values(RELEASE.assets).map(keyOf)]);
  for (const request of await cache.keys()) {
    if (!wanted.has(request.url)) await cache.delete(request);
  }
  await self.clients.claim();
}

async function respond(path) {
  const headers = { ...RELEASE.headers, "Content-Type": RELEASE.assets[path].type };
  return new Response(await checkedBytes(path), { headers });
}

/** A file from the cache; or from the network, if it is not there or has been damaged. */
async function checkedBytes(path, onBytes = () => {}) {
  const asset = RELEASE.assets[path];
  const cache = await caches.open(CACHE);
  const kept = await (await cache.match(keyOf(asset)))?.arrayBuffer();
  if (kept && (await sha256(kept)) === asset.sha256) return kept;
  const bytes = await download(`${path}?${asset.sha256.slice(0, 16)}`, onBytes);
  if ((await sha256(bytes)) !== asset.sha256) throw new Error(`${path} differs from its hash`, { cause: "damaged" });
  await cache.put(keyOf(asset), new Response(bytes));
  return bytes;
}

async function download(address, onBytes) {
  const response = await fetch(address, { cache: "no-store" });
  if (!response.ok) throw new Error(`${address} gave ${response.status}`, { cause: "damaged" });
  const counter = new TransformStream({
    transform(chunk, controller) {
      onBytes(chunk.length);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).arrayBuffer();
}

async function sha256(bytes) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
