// This page's turn in a model's queue of questions.

import { call } from "./api.js";

const REMEMBERED = 90;

export class Queue {
  // A new name each time, so that two tabs are two people.
  #me = `console-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
  #model;
  #skipped = [];
  #answered = []; // they stay open for a moment, until the model has learned them

  constructor(model) {
    this.#model = model;
  }

  get hasSkipped() {
    return this.#skipped.length > 0;
  }

  next() {
    const skip = [...this.#skipped, ...this.#answered];
    return call("POST", "claims", { model: this.#model, opened_by: this.#me, skip });
  }

  /** Whether it is still this page's. */
  async renew(id) {
    return Boolean((await call("POST", "claims", { model: this.#model, opened_by: this.#me, id })).query);
  }

  /** If that fails, the claim lapses by itself. */
  release(id) {
    call("DELETE", "claims", { model: this.#model, id, released_by: this.#me }).catch(() => {});
  }

  skip(id) {
    this.#skipped = [...this.#skipped, id].slice(-REMEMBERED);
    this.release(id);
  }

  answered(id) {
    this.#answered = [...this.#answered, id].slice(-REMEMBERED);
  }

  forgetSkips() {
    this.#skipped = [];
  }
}
