// A list in pages, of which a row may leave or move while it is read.

const BATCH = 100;

/** The next page is the first rows not yet shown, wherever they now are, so that none is skipped. */
export class Pages {
  #fetch;
  #size;
  #pages = [];
  #at = -1;
  reply = null;
  hasMore = false;

  /** `fetch` takes an offset and a limit, and gives a reply with `rows` and `matching`. */
  constructor(fetch, size) {
    [this.#fetch, this.#size] = [fetch, size];
  }

  get rows() {
    return this.#pages[this.#at] ?? [];
  }

  get before() {
    return this.#pages.slice(0, this.#at).flat().length;
  }

  /** Those shown so far, and the rest that match now. */
  get total() {
    return this.hasMore ? Math.max(this.reply.matching, this.#pages.flat().length + 1) : this.#pages.flat().length;
  }

  find(id) {
    return this.#pages.flat().find((row) => row.id === id);
  }

  previous() {
    this.#at -= 1;
  }

  async next() {
    if (this.#at + 1 === this.#pages.length) {
      const [seen, fresh] = [new Set(this.#pages.flat().map(({ id }) => id)), new Map()];
      for (let offset = 0; fresh.size <= this.#size && (!offset || offset < this.reply.matching); offset += BATCH) {
        this.reply = await this.#fetch(offset, BATCH);
        for (const row of this.reply.rows) if (!seen.has(row.id)) fresh.set(row.id, row);
      }
      this.hasMore = fresh.size > this.#size;
      if (!fresh.size && this.#pages.length) return;
      this.#pages.push([...fresh.values()].slice(0, this.#size));
    }
    this.#at += 1;
  }
}
