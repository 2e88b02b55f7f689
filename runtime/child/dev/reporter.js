// Reports what happens in a page to `nifra dev`. It is served as one line of ASCII, so every
// statement ends with a semicolon, and a comment has a line of its own.
(() => {
  const tag = document.currentScript;
  const request = tag.dataset.nifra;
  // A framework that hydrates the whole document must not find an element that it did not render.
  tag.remove();
  // Ten frames seldom reach from a framework back to the app.
  Error.stackTraceLimit = Math.max(Error.stackTraceLimit || 0, 40);
  const post = fetch.bind(window);
  const later = setTimeout.bind(window);
  const waiting = [];
  let sent = Promise.resolve();
  let allowance = 0;
  let second = 0;
  let isBusy = false;

  // Half a secret is not recognised, so a text is cut before a word, never inside one.
  const short = (text) =>
    text.length > 6000 ? text.slice(0, text.lastIndexOf(" ", 6000) + 1) + "[...]" : text;

  const flush = (isLeaving) => {
    while (waiting.length) {
      const entries = [];
      let size = 0;
      while (waiting.length && size < 20000) {
        size += JSON.stringify(waiting[0]).length;
        entries.push(waiting.shift());
      }
      const options = {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ request, page: location.pathname, entries }),
        credentials: "omit",
        referrerPolicy: "same-origin",
        keepalive: isLeaving === true,
      };
      const send = () => post(location.origin + "/__nifra/report", options).catch(() => {});
      sent = isLeaving === true ? send() : sent.then(send);
    }
    return sent;
  };

  const note = (level, text, error, stack) => {
    const now = Math.floor(performance.now() / 1000);
    if (now !== second) allowance = 0;
    second = now;
    // A loop that logs must not crowd out an error.
    if (++allowance > (error ? 400 : 200)) return;
    const name = error ? String(error.name || "Error") : "";
    if (!waiting.length) later(flush, 20);
    waiting.push({ level, text: short(text), name, stack: short(String(stack || "")) });
  };

  const isError = (value) => value instanceof Error;
  const shown = (value) => {
    try {
      if (isError(value)) return value.name + ": " + value.message;
      if (value instanceof Node) return "<" + value.nodeName.toLowerCase() + ">";
      return (value && typeof value === "object" && JSON.stringify(value)) || String(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  };
  const formatted = (values) => {
    const rest = values.slice(1);
    const fill = (mark) => {
      if (mark === "%%") return "%";
      if (!rest.length) return mark;
      const text = shown(rest.shift());
      return mark === "%c" ? "" : text;
    };
    const [first] = values;
    const isFormat = typeof first === "string" && rest.length;
    return [isFormat ? first.replace(/%[sdifoOc%]/g, fill) : shown(first)]
      .concat(rest.map(shown))
      .join(" ");
  };

  for (const method of ["debug", "log", "info", "warn", "error"]) {
    const original = console[method];
    console[method] = function (...values) {
      // A getter that logs would otherwise never end.
      if (!isBusy && values.length) {
        isBusy = true;
        try {
          const level = method === "log" ? "info" : method;
          const error = method === "error" && values.find(isError);
          const isTrouble = method === "warn" || method === "error";
          note(level, formatted(values), null, isTrouble ? new Error().stack : "");
          if (error) note("", error.message, error, error.stack);
        } catch {
        } finally {
          isBusy = false;
        }
      }
      return original.apply(this, values);
    };
  }

  const thrown = (value, name, place) =>
    isError(value)
      ? note("", String(value.message), value, value.stack + place)
      : note("", shown(value), { name }, place);

  addEventListener(
    "error",
    (event) => {
      if (event.target instanceof HTMLScriptElement) {
        const source = event.target.src || "An inline module";
        note("", source + " did not load.", { name: "ScriptLoadError" }, "");
      } else if (event instanceof ErrorEvent) {
        // The stack of a syntax error is empty.
        const hasStack = /:\d+:\d+/.test((event.error && event.error.stack) || "");
        const place = "\n    at " + [event.filename, event.lineno, event.colno].join(":");
        thrown(event.error ?? event.message, "Error", hasStack ? "" : place);
      }
    },
    true,
  );
  addEventListener("unhandledrejection", (event) => thrown(event.reason, "UnhandledRejection", ""));
  addEventListener("pagehide", () => flush(true));
  Object.defineProperty(window, "__nifraFlush", { value: flush, configurable: true });
})();
