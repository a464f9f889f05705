// The detector's ONNX graph, on onnxruntime-web.

import * as ort from "./lib/ort.wasm.min.mjs";

// Without these the runtime would fetch its files from a CDN.
ort.env.wasm.wasmPaths = {
  mjs: new URL("wasm_module.js", import.meta.url).href,
  wasm: new URL("lib/ort-wasm-simd-threaded.wasm", import.meta.url).href,
};
ort.env.logLevel = "error";

export const threads = () => ort.env.wasm.numThreads;
export const runtime = () => `onnxruntime-web ${ort.env.versions.web} (wasm)`;

export const integers = (values, shape) => new ort.Tensor("int64", BigInt64Array.from(values, BigInt), shape);
export const floats = (values, shape) => new ort.Tensor("float32", values, shape);

export async function openGraph({ parts, bytes, keepsInt8 }) {
  const graph = new Uint8Array(bytes);
  let size = 0;
  for (const part of parts) {
    const response = await fetch(new URL(part, import.meta.url));
    const content = new Uint8Array(await response.arrayBuffer());
    graph.set(content, size);
    size += content.length;
  }
  const extra = keepsInt8 ? { optimization: { disable_specified_optimizers: "ConstantFolding" } } : {};
  return ort.InferenceSession.create(graph, { executionProviders: ["wasm"], logSeverityLevel: 3, extra });
}
