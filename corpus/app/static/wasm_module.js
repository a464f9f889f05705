// Stands between onnxruntime-web and its WebAssembly module, since only the module knows its memory.

import create from "./lib/ort-wasm-simd-threaded.mjs";

let instance;

export default async function createAndKeep(settings) {
  instance = await create(settings);
  return instance;
}

/** WebAssembly memory never shrinks, so this is also its peak. */
export const heapBytes = () => instance.HEAPU8.length;
