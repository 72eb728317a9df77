// Oddson's client, documented in oddson.d.ts.
(() => {
  "use strict";
  const page = globalThis.document;
  const node = page ? undefined : globalThis.process;
  const randomId = () =>
    [...crypto.getRandomValues(new Uint8Array(16))]
      .map((n) => (n + 256).toString(16).slice(1))
      .join("");

  // NaN and invalid dates would become null, and half an emoji would cost its batch.
  function refuseInvalid(name, value) {
    const nulled = this[name] != null && JSON.stringify(value) == "null";
    if (nulled || value?.isWellFormed?.() === false) throw Error(name + " is not valid");
    return value;
  }

  class Oddson {
    #options;
    #queue = [];
    #anonymous;
    #failures = 0;
    #restUntil = 0;
    #sending;
    #timer;
    #count = 0;
    dropped = 0;

    constructor({ timeout = 1000, maxQueue = page ? 1000 : 100000, storage = true, ...options }) {
      this.#options = { timeout, maxQueue, storage, ...options };
      if (!page) return;
      addEventListener("pagehide", this.#leave);
      page.addEventListener("visibilitychange", () => page.hidden && this.#leave());
      this.#stored(() => {
        for (const slot of Object.keys(localStorage).sort())
          if (slot.startsWith(`oddson,${options.key},`))
            this.#queue.push(JSON.parse(localStorage[slot]));
      });
      this.#schedule(0);
    }

    get anonymous() {
      if (!page) return;
      const cookie = this.#stored(() => page.cookie.match(/\boddson_id=(anon-[0-9a-f]{32})/)[1]);
      if (!cookie) this.#remember(this.#anonymous ?? "anon-" + randomId());
      return cookie ?? this.#anonymous;
    }

    async variant(experiment, options) {
      return (await this.allocate(experiment, options)).variant;
    }

    async allocate(experiment, { fallback, userAgent, ...fields } = {}) {
      try {
        if (this.#failures < 3 || Date.now() > this.#restUntil) {
          if (this.#failures > 2) this.#restUntil = Date.now() + 1000;
          const unit = fields.unit ?? this.#unit();
          // This request may overtake identify.
          const anonymous =
            fields.anonymous ?? this.#queue.find((item) => item.unit === `${unit}`)?.anonymous;
          const body = JSON.stringify({
            ...fields,
            experiment,
            unit,
            anonymous,
            user_agent: userAgent,
          });
          return await this.#post("allocate", body, this.#options.timeout);
        }
      } catch (error) {
        this.#report(`serving the fallback for ${experiment}: ${error.message}`, 0);
      }
      return { experiment, variant: fallback, payload: null, enrolled: false, reason: "fallback" };
    }

    track(event, { unit = this.#unit(), id, timestamp = new Date(), ...fields } = {}) {
      this.#add({ ...fields, event, unit, id: id ?? randomId(), timestamp });
    }

    identify(unit, anonymous = this.anonymous) {
      if (page) this.#options.unit = unit;
      this.#add({ unit, anonymous }, { unit: `${unit}`, anonymous });
    }

    reset() {
      this.#options.unit = undefined;
      this.#remember("anon-" + randomId());
    }

    async flush(timeout = 3000) {
      const deadline = Date.now() + timeout;
      const last = this.#queue.at(-1);
      while (this.#queue.includes(last)) {
        if (Date.now() > deadline) return false;
        if (Date.now() > this.#restUntil) this.#drain();
        await new Promise((wake) => setTimeout(wake, 10));
      }
      return true;
    }

    #unit() {
      return this.#options.unit ?? this.anonymous;
    }

    #remember(id) {
      this.#anonymous = id;
      this.#stored(() => (page.cookie = `oddson_id=${id};path=/;max-age=31536000;samesite=lax`));
    }

    #stored(use) {
      try {
        if (page && this.#options.storage) return use();
      } catch {
        // Blocked or full.
      }
    }

    #add(fields, link) {
      try {
        if (this.#queue.length >= this.#options.maxQueue * (link ? 2 : 1))
          throw Error("the queue is full");
        const slot = [
          "oddson",
          this.#options.key,
          Date.now(),
          1e9 + this.#count++,
          randomId(),
        ].join();
        const item = { ...link, slot, json: JSON.stringify(fields, refuseInvalid) };
        this.#queue.push(item);
        this.#stored(() => (localStorage[slot] = JSON.stringify(item)));
        if (!this.#timer && !this.#sending) this.#schedule(100);
      } catch (error) {
        this.#report(error.message, 1);
      }
    }

    #schedule(delay) {
      return (this.#timer = setTimeout(() => this.#drain(), delay));
    }

    async #drain() {
      if (this.#sending) return;
      this.#sending = true;
      this.#timer = clearTimeout(this.#timer);
      while (this.#queue.length && (await this.#send(this.#batch(0))));
      this.#sending = false;
      node?.off?.("beforeExit", this.#exit);
      if (!this.#queue.length) return;
      const backoff = Math.random() * Math.min(250 * 2 ** this.#failures, 30000);
      this.#schedule(this.#restUntil - Date.now() + backoff).unref?.();
      node?.once?.("beforeExit", this.#exit);
    }

    // One link, or a run of events. Browsers allow keepalive requests 64 kB in all.
    #batch(start) {
      let room = page ? 16000 : 300000;
      const items = this.#queue.slice(start, start + 1000);
      const end = items.findIndex((item) => item.unit || (room -= item.json.length) < 0);
      return end < 0 ? items : items.slice(0, end || 1);
    }

    async #send(batch) {
      const json = batch.map((item) => item.json).join();
      const events = `{"events":[${json}],"sent_at":"${new Date().toISOString()}"}`;
      try {
        const reply = await (batch[0].unit
          ? this.#post("identify", json)
          : this.#post("events", events));
        reply.rejected?.forEach(({ detail }) => this.#report(detail, 1));
      } catch (error) {
        if (!error.refused) return false;
        this.#report(error.message, batch.length);
      }
      const sent = new Set(batch);
      this.#queue = this.#queue.filter((item) => !sent.has(item));
      this.#stored(() => batch.forEach((item) => delete localStorage[item.slot]));
      return true;
    }

    #leave = () => {
      for (let start = 0, batch; (batch = this.#batch(start)).length; start += batch.length)
        this.#send(batch);
    };

    #exit = async () => {
      if (!(await this.flush()))
        this.#report("the server was away at exit", this.#queue.splice(0).length);
    };

    async #post(path, body, timeout = 5000) {
      const { url, key } = this.#options;
      let response, reply;
      try {
        // No headers, no preflight.
        response = await fetch(
          `${url.replace(/\/$/, "")}/api/v1/${path}${page ? "?key=" + key : ""}`,
          {
            method: "POST",
            body,
            headers: page ? {} : { authorization: "Bearer " + key },
            keepalive: !!page && path != "allocate",
            redirect: "error",
            signal: AbortSignal.timeout(timeout),
          },
        );
        reply = await response.json();
        if (!response.ok) throw Error(`${response.status} ${reply.detail}`);
        this.#failures = this.#restUntil = 0;
        return reply;
      } catch (error) {
        if (reply?.detail && response.status < 500 && response.status != 429) error.refused = true;
        else {
          this.#failures++;
          this.#restUntil =
            Date.now() + 1000 * Math.min(+response?.headers.get("retry-after") || 1, 60);
        }
        throw error;
      }
    }

    #report(message, dropped) {
      this.dropped += dropped;
      const { onError = (text) => console.warn("Oddson:", text) } = this.#options;
      try {
        onError(dropped ? `dropped ${dropped}: ${message}` : message, dropped);
      } catch (error) {
        console.error(error);
      }
    }
  }

  if (typeof module == "object" && module?.exports) module.exports = { Oddson };
  else {
    globalThis.Oddson = Oddson;
    const { src, dataset: { key, unit } = {} } = page?.currentScript ?? {};
    if (key)
      globalThis.oddson = new Oddson({ url: new URL(".", src).href, key, unit: unit || undefined });
  }
})();
