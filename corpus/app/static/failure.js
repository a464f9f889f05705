/** A failure that the page can explain. `key` names its message under `failures` in interface.toml. */
export class Failure extends Error {
  constructor(key, detail = key) {
    super(detail);
    this.key = key;
  }
}
