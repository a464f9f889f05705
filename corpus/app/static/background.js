// Calling the functions of a module in a worker, so that the page never freezes.

import { Failure } from "./failure.js";

export class Background {
  #worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  #calls = new Map();
  #count = 0;
  #module;

  constructor(module) {
    this.#module = module;
    this.#worker.onerror = (event) => this.stop(new Failure("engine", event.message));
    this.#worker.onmessage = ({ data }) => {
      const call = this.#calls.get(data.id);
      if (data.progress) return call?.onProgress?.(...data.progress);
      this.#calls.delete(data.id);
      if (data.failure) call?.reject(new Failure(data.failure, data.detail));
      else call?.resolve(data.result);
    };
  }

  call(name, argument, onProgress) {
    return new Promise((resolve, reject) => {
      const id = this.#count++;
      this.#calls.set(id, { resolve, reject, onProgress });
      this.#worker.postMessage({ id, module: this.#module, name, argument });
    });
  }

  /** Ends the worker, frees its memory, and rejects every open call. */
  stop(reason = new Failure("stopped")) {
    this.#worker.terminate();
    for (const call of this.#calls.values()) call.reject(reason);
    this.#calls.clear();
  }
}
