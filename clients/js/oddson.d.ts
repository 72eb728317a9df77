/** Any text of 1 to 255 characters. The number 42 is the unit "42". */
export type Unit = string | number;

export interface Options {
  /** Where Oddson runs, such as "https://oddson.example.com". */
  url: string;
  /** A browser key in a page, a server key in Node. */
  key: string;
  /** The signed-in user. In a page the default is the anonymous id; in Node pass it per call. */
  unit?: Unit;
  /** Milliseconds to wait for a variant. The default is 1,000. */
  timeout?: number;
  /** Past this many waiting events, new ones are dropped: 1,000 in a page, 100,000 in Node. */
  maxQueue?: number;
  /** False keeps the client out of cookies and localStorage. */
  storage?: boolean;
  /** Told of every fallback and every dropped event. The default is `console.warn`. */
  onError?: (message: string, dropped: number) => void;
}

export interface AllocateOptions {
  /** The variant to serve when Oddson cannot answer in time. */
  fallback: string;
  unit?: Unit;
  /** What the experiment's audience is matched against. */
  attributes?: Record<string, unknown>;
  /** The id that this unit had before signing in, to link it in the same step. */
  anonymous?: Unit;
  /** In Node, the visitor's user agent, so that crawlers are served and not counted. */
  userAgent?: string;
  /** A variant to serve without counting it. Browser keys may not. */
  force?: string;
}

export interface TrackOptions {
  unit?: Unit;
  /** An amount, such as an order's total. */
  value?: number;
  /** Your own name for the event, such as an order number. It then counts only once. */
  id?: string | number;
  /** When it happened. The default is now. */
  timestamp?: Date | string;
  /** Credit only this experiment, and not all that the unit is in. */
  experiment?: string;
  /** The id of an earlier event to take back: all of it, or `value` of it. */
  reverses?: string | number;
}

export interface Allocation<Payload = unknown> {
  experiment: string;
  variant: string;
  payload: Payload | null;
  enrolled: boolean;
  /** The server's reason, or "fallback" when it gave no answer. */
  reason: string;
}

/** No method throws or rejects because of the server or the network. */
export class Oddson {
  constructor(options: Options);
  /** In a page, the id in the `oddson_id` cookie, made at first use. */
  readonly anonymous: string | undefined;
  /** How many events and links this client has given up on. */
  readonly dropped: number;
  /** The key of the variant to show. */
  variant(experiment: string, options: AllocateOptions): Promise<string>;
  /** The variant together with its payload and the reason for it. */
  allocate<Payload = unknown>(
    experiment: string,
    options: AllocateOptions,
  ): Promise<Allocation<Payload>>;
  /** Queue an event and return at once. */
  track(event: string, options?: TrackOptions): void;
  /** Link an anonymous id to a user. In a page, later calls are then about that user. */
  identify(unit: Unit, anonymous?: Unit): void;
  /** In a page, call this at sign-out: whoever uses the browser next is somebody else. */
  reset(): void;
  /** Send what is queued. False if `timeout` (3,000 ms) ran out; the events then stay queued. */
  flush(timeout?: number): Promise<boolean>;
}

declare global {
  interface Window {
    /** Made by a script tag that has a `data-key`. Absent if the script did not load. */
    oddson?: Oddson;
  }
}
