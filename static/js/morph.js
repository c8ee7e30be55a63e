// The "morph" swap: change only what differs, so that focus, selections and typed text survive.
(() => {
  "use strict";

  let selected = null; // Where the selection starts. Asking for it mid-swap would force a layout.

  // The page owns these: an opened <details>, and a control that takes no press yet.
  const isOurs = (node, name) => name === "data-disarmed" || (name === "open" && node.tagName === "DETAILS");

  function morph(node, wanted) {
    if (node.nodeType !== Node.ELEMENT_NODE) {
      if (node.data !== wanted.data) node.data = wanted.data;
      return;
    }
    for (const name of node.getAttributeNames()) {
      if (!wanted.hasAttribute(name) && !isOurs(node, name)) node.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (node.getAttribute(name) !== value && !isOurs(node, name)) node.setAttribute(name, value);
    }
    if (!node.hasAttribute("data-age")) morphChildren(node, wanted);
  }

  function morphChildren(parent, source) {
    const byId = new Map();
    const unnamed = [];
    for (const node of parent.childNodes) {
      if (idOf(node)) byId.set(idOf(node), node);
      else unnamed.push(node);
    }
    const sent = parent.sent ?? [...parent.childNodes];
    parent.sent = [...source.childNodes].flatMap((wanted) => {
      if (wanted.dataset?.keep) return sent.slice(...wanted.dataset.keep.split(" ").map(Number));
      const node = idOf(wanted) ? byId.get(idOf(wanted)) : takeAlike(unnamed, wanted);
      if (node?.nodeName !== wanted.nodeName) return wanted;
      morph(node, wanted);
      return node;
    });
    arrange(parent);
  }

  const idOf = (node) => node.getAttribute?.("id");

  // Forms are told apart by where they lead, so that typed text never lands in another one.
  const kindOf = (node) =>
    [node.nodeName, node.getAttribute?.("action"), node.getAttribute?.("name")].join();

  function takeAlike(nodes, wanted) {
    const kind = kindOf(wanted);
    const place = nodes.findIndex((node) => kindOf(node) === kind);
    return place < 0 ? null : nodes.splice(place, 1)[0];
  }

  // Moving a node loses its focus and selection, so the others move around it.
  const inUse = (node) => node.contains(selected) || node.contains(document.activeElement);

  function arrange(parent) {
    const wanted = new Set(parent.sent);
    const kept = keepAimed(parent, wanted);
    const pointed = steady.aimedRow();
    const present = [...parent.childNodes];
    const used = present.find(inUse);
    let order = parent.sent;
    if (pointed?.parentNode === parent && pointed.id) {
      // The rows down to the pointer stay as they are. All others follow them.
      const held = new Set(present.slice(0, present.indexOf(pointed) + 1));
      order = [...held, ...order.filter((node) => !held.has(node))];
    }
    if (kept && !order.includes(kept)) order = order.toSpliced(present.indexOf(kept), 0, kept);
    if (used?.tagName === "TR" && used.id && !order.includes(used)) {
      order = order.toSpliced(present.indexOf(used), 0, used);
    }
    const staying = new Set(order);
    for (const node of present) {
      if (!staying.has(node)) node.remove();
      else if (!wanted.has(node)) depart(node);
    }
    const [was, will] = [present, order].map((nodes) => new Map(nodes.map((node, place) => [node, place])));
    // Pass over a row that goes far down, and move it in its turn, rather than all that lie between.
    const givesWay = (ahead, node) => {
      const between = was.get(node) - was.get(ahead);
      return ahead !== used && between > 0 && will.get(ahead) - will.get(node) > between;
    };
    let next = parent.firstChild;
    for (const node of order) {
      while (givesWay(next, node)) next = next.nextSibling;
      if (node === next || node === used) next = node.nextSibling;
      else parent.insertBefore(node, next);
    }
    const inOrder = order.length === wanted.size && order.every((n, i) => n === parent.sent[i]);
    parent.toggleAttribute("data-held", !inOrder);
  }

  // What leaves under the pointer leaves a gap, so that nothing else slides into its place.
  function keepAimed(parent, wanted) {
    let node = steady.aimed();
    while (node && node.parentNode !== parent) node = node.parentNode;
    if (!node || wanted.has(node)) return null;
    if (node.matches("tr, tbody, held-gap")) return node;
    const gap = document.createElement("held-gap");
    gap.ariaHidden = "true";
    const { width, height } = node.getBoundingClientRect();
    const { display, margin, verticalAlign } = getComputedStyle(node);
    Object.assign(gap.style, {
      display: display.startsWith("inline") ? "inline-block" : "block",
      width: `${width}px`,
      height: `${height}px`,
      margin,
      verticalAlign,
    });
    node.replaceWith(gap);
    steady.aimAt(gap);
    return gap;
  }

  // A row that is kept only for the user's sake gets no more updates, so it claims no state.
  function depart(row) {
    row.classList?.add("departed");
    row.removeAttribute?.("data-state");
  }

  function settle() {
    const held = document.querySelectorAll("[data-held]");
    if (held.length) steady.beforeChange();
    held.forEach(arrange);
  }

  document.addEventListener("steady:released", settle);
  document.addEventListener("focusin", settle);
  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    selected = selection.isCollapsed ? null : selection.anchorNode;
    settle();
  });

  htmx.defineExtension("morph", {
    isInlineSwap: () => false,
    handleSwap(style, target, fragment) {
      if (style !== "morph") return false;
      steady.beforeChange();
      morphChildren(target, fragment);
      return [];
    },
  });
})();
