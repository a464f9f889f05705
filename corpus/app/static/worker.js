// The other side of background.js. Calls run one after another.

let queue = Promise.resolve();

self.addEventListener("message", ({ data }) => {
  queue = queue.then(() => answer(data));
});

async function answer({ id, module, name, argument }) {
  try {
    const functions = await import(module);
    const result = await functions[name](argument, (...progress) => postMessage({ id, progress }));
    postMessage({ id, result });
  } catch (error) {
    postMessage({ id, failure: error.key ?? "engine", detail: String(error.message ?? error) });
  }
}
