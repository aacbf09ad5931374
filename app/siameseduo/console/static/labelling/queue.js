// This page's turn in a model's queue of questions.

import { call, newId } from "../base/api.js";

const REMEMBERED = 200;

export class Queue {
  // A new name each time, so that two tabs are two people.
  #me = `console-${newId()}`;
  #model;
  #skipped = [];

  constructor(model) {
    this.#model = model;
  }

  get hasSkipped() {
    return this.#skipped.length > 0;
  }

  next() {
    return call("POST", "claims", { model: this.#model, opened_by: this.#me, skip: this.#skipped });
  }

  /** The query, if it is this page's or is free. */
  async take(id) {
    this.#skipped = this.#skipped.filter((each) => each !== id);
    return (await call("POST", "claims", { model: this.#model, opened_by: this.#me, id })).query;
  }

  /** If that fails, the claim lapses by itself. */
  release(id) {
    call("DELETE", "claims", { model: this.#model, id, released_by: this.#me }).catch(() => {});
  }

  skip(id) {
    this.#skipped = [...this.#skipped, id].slice(-REMEMBERED);
    this.release(id);
  }

  forgetSkips() {
    this.#skipped = [];
  }
}
