// Fills each <div class="ocx-live" data-run data-base data-terminal> with its run's output or terminal.
// All that a run printed goes into the page as text. A view holds one WebSocket, and none while hidden.
(() => {
  "use strict";

  /**
   * @typedef {{stdout?: string, stderr?: string, at?: string, recorded?: boolean, state?: string, detail?: string}} Piece
   * @typedef {{text: string, cells: number, fg?: string, bg?: string, reverse?: boolean} & Partial<Record<typeof LOOKS[number], boolean>>} Span
   * @typedef {{size: {rows: number, cols: number}, arrows?: boolean, paste?: boolean, scrolled?: string[], rows?: Record<string, Span[]>}} Drawing
   */

  const MAX_OUTPUT = 200_000; // characters kept on the page
  const MAX_PIECES = 2000;
  const MAX_HISTORY = 1000; // lines above a terminal's screen
  const MAX_FRAME = 32 << 10;
  const LOOKS = /** @type {const} */ (["bold", "faint", "italic", "underline", "strike", "conceal", "cursor"]);
  /** @type {Record<string, string>} */
  const STATES = { waiting: "Waiting to start", running: "Live", paused: "Paused", over: "Ended" };

  /** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag */
  function make(tag, className = "", text = "") {
    const element = document.createElement(tag);
    element.className = className;
    element.textContent = text;
    return element;
  }

  /**
   * Makes a change, and follows the end unless the reader has scrolled up.
   * @param {HTMLElement} box
   * @param {() => void} grow adds at the end
   * @param {() => void} trim takes from the start
   */
  function following(box, grow, trim) {
    const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
    grow();
    const { scrollTop, scrollHeight } = box;
    trim();
    box.scrollTop = atEnd ? box.scrollHeight : scrollTop - (scrollHeight - box.scrollHeight);
  }

  /** Output is the end of what a run has printed. */
  class Output {
    element = make("pre", "ocx-live-output");
    length = 0;

    constructor() {
      this.element.tabIndex = 0;
      this.element.role = "region";
      this.element.ariaLabel = "Output";
    }

    /** @param {Piece} piece */
    add({ stdout = "", stderr = "", recorded }) {
      const box = this.element;
      following(box, () => {
        if (recorded && this.length > 0 && stdout + stderr) this.append("ocx-live-aside", "The end, as the record has it:");
        this.append("", stdout);
        this.append("ocx-live-stderr", stderr);
      }, () => {
        while (box.firstChild && (this.length > MAX_OUTPUT || box.childElementCount > MAX_PIECES)) {
          this.length -= box.firstChild.textContent?.length ?? 0;
          box.firstChild.remove();
        }
      });
    }

    /** @param {string} className @param {string} raw */
    append(className, raw) {
      const text = raw.slice(-MAX_OUTPUT / 2)
        .replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "")
        .replace(/\r\n?/g, "\n")
        .replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, "\ufffd");
      if (!text) return;
      this.element.append(make("span", className, text));
      this.length += text.length;
    }
  }

  /** @type {Record<string, string>} */
  const CURSOR_KEYS = { ArrowUp: "A", ArrowDown: "B", ArrowRight: "C", ArrowLeft: "D", Home: "H", End: "F" };
  /** @type {Record<string, string>} */
  const NAMED_KEYS = {
    Enter: "\r", Tab: "\t", Escape: "\x1b", Backspace: "\x7f",
    Insert: "\x1b[2~", Delete: "\x1b[3~", PageUp: "\x1b[5~", PageDown: "\x1b[6~",
  };
  // A phone's keyboard reports Backspace only if there is something to delete.
  const FILLER = " ";

  /** @param {string} key */
  const control = (key) => (/^[ @-_a-z]$/.test(key) ? String.fromCharCode(key.charCodeAt(0) & 0x1f) : "");

  /**
   * Returns what a terminal sends for a key, or "" to leave it to the browser.
   * @param {{key: string, ctrlKey?: boolean, altKey?: boolean, shiftKey?: boolean, metaKey?: boolean}} event
   * @param {boolean | undefined} arrows the program's mode
   */
  function bytesOf({ key, ctrlKey, altKey, shiftKey, metaKey }, arrows) {
    if (metaKey || (shiftKey && key === "Insert")) return "";
    if (key in CURSOR_KEYS) {
      const held = (shiftKey ? 1 : 0) + (altKey ? 2 : 0) + (ctrlKey ? 4 : 0);
      return (held ? `\x1b[1;${held + 1}` : arrows ? "\x1bO" : "\x1b[") + CURSOR_KEYS[key];
    }
    if (key === "Tab" && shiftKey) return "\x1b[Z";
    if (key in NAMED_KEYS) return (altKey ? "\x1b" : "") + NAMED_KEYS[key];
    if (ctrlKey && altKey) return ""; // AltGr
    if (ctrlKey) return /^[vVC]$/.test(key) ? "" : control(key); // paste and copy
    return altKey && /^[a-z.]$/.test(key) ? "\x1b" + key : "";
  }

  /** Terminal draws a watcher's screen, and takes keys for it. */
  class Terminal {
    element = make("div", "ocx-live-terminal");
    screen = make("div", "ocx-live-screen");
    history = make("div");
    rows = make("div");
    keyboard = make("textarea", "ocx-live-keyboard");
    keys = make("div", "ocx-live-keys");
    /** @type {Drawing | undefined} */
    last;

    /** @param {(kind: string, body: string) => void} send */
    constructor(send) {
      this.send = send;
      this.element.hidden = true;
      this.screen.tabIndex = 0;
      this.screen.role = "region";
      this.screen.ariaLabel = "Terminal";
      this.screen.append(this.history, this.rows);
      this.element.append(this.screen, this.keyboard, this.keys);
      this.screen.addEventListener("click", () => {
        if (getSelection()?.isCollapsed) this.keyboard.focus({ preventScroll: true });
      });
      this.listen();

      this.button("Esc", () => this.press("Escape"));
      this.button("Tab", () => this.press("Tab"));
      this.ctrl = this.button("Ctrl", () => {
        this.ctrl.ariaPressed = String(this.ctrl.ariaPressed !== "true");
        this.keyboard.focus({ preventScroll: true });
      });
      this.ctrl.ariaPressed = "false";
      for (const [label, way] of [["←", "Left"], ["↓", "Down"], ["↑", "Up"], ["→", "Right"]]) {
        this.button(label, () => this.press("Arrow" + way)).ariaLabel = way;
      }
      this.button("Enter", () => this.press("Enter"));
      this.button("Ctrl-C", () => this.type("\x03"));
      this.button("Fit", () => this.fit()).title = "Give the terminal this window's size, for all who watch it";
    }

    /** @param {string} label @param {() => void} act */
    button(label, act) {
      const button = make("button", "", label);
      button.type = "button";
      button.addEventListener("mousedown", (event) => event.preventDefault()); // or a phone's keyboard would close
      button.addEventListener("click", act);
      return this.keys.appendChild(button);
    }

    listen() {
      const { keyboard } = this;
      keyboard.ariaLabel = "Type to the terminal. Control and right bracket leaves it.";
      for (const name of ["autocapitalize", "autocomplete", "autocorrect"]) keyboard.setAttribute(name, "off");
      keyboard.spellcheck = false;
      keyboard.defaultValue = FILLER;
      const take = () => {
        const { value } = keyboard;
        keyboard.value = FILLER;
        this.type(value ? value.replace(FILLER, "").replaceAll("\n", "\r") : "\x7f");
      };
      keyboard.addEventListener("focus", () => keyboard.setSelectionRange(FILLER.length, FILLER.length));
      keyboard.addEventListener("compositionend", take);
      keyboard.addEventListener("input", (event) => {
        if (!(event instanceof InputEvent && event.isComposing)) take();
      });
      keyboard.addEventListener("keydown", (event) => {
        const bytes = event.isComposing ? "" : bytesOf(event, this.last?.arrows);
        if (!bytes) return;
        event.preventDefault();
        if (bytes === control("]")) this.keys.querySelector("button")?.focus();
        else this.type(bytes);
      });
      keyboard.addEventListener("paste", (event) => {
        event.preventDefault();
        // With its control characters, a paste could end its own brackets.
        const text = (event.clipboardData?.getData("text/plain") ?? "").replace(/\r?\n/g, "\r").replace(/[^\P{Cc}\t\r]/gu, "");
        this.type(this.last?.paste ? `\x1b[200~${text}\x1b[201~` : text);
      });
    }

    /** @param {string} key */
    press = (key) => this.type(bytesOf({ key, ctrlKey: this.ctrl.ariaPressed === "true" }, this.last?.arrows));

    /** @param {string} bytes */
    type(bytes) {
      if (!bytes) return;
      this.send("k", (this.ctrl.ariaPressed === "true" && control(bytes)) || bytes);
      this.ctrl.ariaPressed = "false";
      this.rows.querySelector(".cursor")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    }

    fit() {
      const probe = this.screen.appendChild(make("div", "ocx-live-row", "0".repeat(100)));
      probe.style.fontSize = "13px";
      const { width, height } = probe.getBoundingClientRect();
      probe.remove();
      const cols = Math.floor((this.element.clientWidth - 40) / (width / 100));
      this.send("s", JSON.stringify({ cols, rows: Math.floor((0.6 * innerHeight) / height) }));
    }

    /** @param {boolean} may */
    allowTyping = (may) => (this.keys.hidden = this.keyboard.hidden = !may);

    /** @param {Drawing} drawing @param {boolean} first of its connection, so that it brings all the history */
    draw(drawing, first) {
      const { screen, history, rows } = this;
      this.last = drawing;
      this.element.hidden = false;
      following(screen, () => {
        if (first) history.replaceChildren();
        history.append(...(drawing.scrolled ?? []).map((line) => make("div", "ocx-live-row", line)));
        screen.style.setProperty("--ocx-cols", String(drawing.size.cols));
        screen.style.setProperty("--ocx-rows", String(drawing.size.rows));
        while (rows.childElementCount > drawing.size.rows) rows.lastChild?.remove();
        while (rows.childElementCount < drawing.size.rows) rows.append(make("div", "ocx-live-row"));
        for (const [y, spans] of Object.entries(drawing.rows ?? {})) rows.children[Number(y)]?.replaceChildren(...spans.map(drawSpan));
      }, () => {
        while (history.childElementCount > MAX_HISTORY) history.firstChild?.remove();
      });
    }
  }

  /** @param {Span} span */
  function drawSpan(span) {
    const element = make("span", LOOKS.filter((look) => span[look]).join(" "), span.text);
    const [fg, bg] = span.reverse ? [span.bg ?? "bg", span.fg ?? "fg"] : [span.fg, span.bg];
    /** @param {string} name */
    const shade = (name) => (name.startsWith("#") ? name : `var(--ocx-term-${name})`);
    if (fg) element.style.color = shade(fg);
    if (bg) element.style.backgroundColor = shade(bg);
    element.style.width = `${span.cells}ch`;
    return element;
  }

  /** A View follows a run's output, and while it runs on a terminal, that instead. */
  class View {
    status = make("div", "ocx-live-status", "Connecting…");
    output = new Output();
    terminal = new Terminal((kind, body) => this.sendFrames(kind, body));
    /** @type {WebSocket | undefined} */
    socket;
    timer = 0;
    failures = 0;
    at = ""; // the position in the output
    finished = false;
    sawLastScreen = false;

    /** @param {HTMLElement} element */
    constructor(element) {
      this.element = element;
      this.status.role = "status";
      element.replaceChildren(this.status, this.output.element, this.terminal.element);
    }

    /** @param {string} text */
    say(text, state = "") {
      if (this.status.textContent !== text) this.status.textContent = text;
      this.status.dataset.state = state;
    }

    /** @param {boolean} wanted */
    show(wanted) {
      if (!wanted) this.close();
      else if (!this.socket && !this.finished) this.followOutput();
    }

    close() {
      clearTimeout(this.timer);
      if (this.socket) this.socket.onclose = this.socket.onmessage = null;
      this.socket?.close();
      this.socket = undefined;
      this.terminal.allowTyping(false);
    }

    /** @param {string} route */
    url(route) {
      const url = new URL(`${this.element.dataset.base}/${route}`, location.href);
      url.searchParams.set("run", this.element.dataset.run ?? "");
      return url;
    }

    /** @param {URL} url @param {string[]} protocols */
    open(url, protocols = []) {
      this.close();
      const socket = (this.socket = new WebSocket(url.href.replace(/^http/, "ws"), protocols));
      socket.binaryType = "arraybuffer";
      socket.onclose = () => this.retry("Reconnecting…");
      return socket;
    }

    /** @param {string} why */
    retry(why) {
      this.close();
      this.say(why);
      this.timer = setTimeout(() => this.followOutput(), Math.min(500 * 2 ** this.failures++, 5000));
    }

    /** A browser does not tell why a WebSocket was refused, so this asks again without one. */
    async explain() {
      this.retry("Reconnecting…");
      const response = await fetch(this.url("output")).catch(() => undefined);
      if (!response || response.ok || response.status > 500) return response?.body?.cancel();
      const answer = await response.json().catch(() => ({}));
      this.close();
      this.say(`No live view: ${answer.stopped ?? response.statusText}.`);
    }

    followOutput() {
      const url = this.url("output");
      if (this.at) url.searchParams.set("from", this.at);
      const socket = this.open(url);
      socket.onclose = () => this.explain();
      socket.onmessage = (message) => {
        /** @type {Piece} */
        const piece = JSON.parse(message.data);
        if (piece.at) {
          [this.at, this.failures] = [piece.at, 0];
          return this.output.add(piece);
        }
        if (piece.state === "running" && this.element.dataset.terminal === "true") return this.joinTerminal();
        this.say([STATES[piece.state ?? ""], piece.detail].filter(Boolean).join(": "), piece.detail ? "" : piece.state);
        // A screen that was left before its program ended is out of date, and the output is not.
        if (piece.state !== "running" && !this.sawLastScreen) [this.output.element.hidden, this.terminal.element.hidden] = [false, true];
        this.finished = piece.state === "over";
        if (this.finished) this.close();
      };
    }

    joinTerminal() {
      const socket = this.open(this.url("terminal"), ["ocx-type", "ocx-watch"]);
      const decoder = new TextDecoder();
      let [partial, first] = ["", true];
      socket.onopen = () => this.sendFrames("h", JSON.stringify({ version: 1, want: "attach", cells: true }));
      socket.onmessage = (message) => {
        const frame = new Uint8Array(message.data);
        const [kind, body] = [String.fromCharCode(frame[0]), frame.subarray(5)];
        this.sawLastScreen = kind === "e" && !first;
        if (kind === "e") return this.retry(JSON.parse(new TextDecoder().decode(body)).why);
        if (kind !== "d") return;
        const lines = (partial + decoder.decode(body, { stream: true })).split("\n");
        partial = lines.pop() ?? "";
        for (const line of lines) {
          this.terminal.draw(JSON.parse(line), first);
          first = false;
        }
        const mayType = socket.protocol === "ocx-type";
        this.failures = 0;
        this.output.element.hidden = true;
        this.terminal.allowTyping(mayType);
        this.say(mayType ? "Live. Click the terminal to type; Ctrl-] leaves it." : "Live, read-only: only an admin or the run's sender may type.", "running");
      };
    }

    /** @param {string} kind @param {string} text */
    sendFrames(kind, text) {
      const bytes = new TextEncoder().encode(text);
      for (let at = 0; at < bytes.length && this.socket?.readyState === WebSocket.OPEN; at += MAX_FRAME) {
        const body = bytes.subarray(at, at + MAX_FRAME);
        const frame = new Uint8Array(5 + body.length);
        frame[0] = kind.charCodeAt(0);
        new DataView(frame.buffer).setUint32(1, body.length);
        frame.set(body, 5);
        this.socket.send(frame);
      }
    }
  }

  /** @type {Map<HTMLElement, View>} */
  const views = new Map();

  // A page that updates itself may add and remove views at any time.
  function survey() {
    for (const [element, view] of views) {
      if (element.isConnected) continue;
      view.close();
      views.delete(element);
    }
    for (const element of document.getElementsByClassName("ocx-live")) {
      if (!(element instanceof HTMLElement) || views.has(element)) continue;
      const view = new View(element);
      views.set(element, view);
      view.show(!document.hidden);
    }
  }

  new MutationObserver(survey).observe(document.documentElement, { childList: true, subtree: true });
  document.addEventListener("visibilitychange", () => views.forEach((view) => view.show(!document.hidden)));
  survey();
})();
