"use strict";
// Lays out one method at a time. Rows that stand for the same source line share a `data-line`, and light up together.

const { listing, parts, placements, costs } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const ilLabel = (offset) => "IL_" + offset.toString(16).padStart(4, "0");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const span = (className, text) => element("span", className, text);

// Gives each source line a number, or without a PDB each statement. Generated code joins the line before it.
function groupsOf(method) {
  const numbers = new Map();
  let key = "start";
  const hasSource = method.statements.some((statement) => statement.source);
  const groups = method.statements.map(({ source, il_start }) => {
    if (source) key = `${source.file}:${source.line}`;
    else if (!hasSource) key = il_start;
    if (!numbers.has(key)) numbers.set(key, numbers.size);
    return numbers.get(key);
  });
  const at = (il) => (il === null ? undefined : groups[method.statements.findLastIndex((each) => each.il_start <= il)]);
  return { ofStatement: groups, at };
}

function link(node, group) {
  if (group !== undefined) {
    node.dataset.line = group;
    node.style.setProperty("--hue", (group * 67 + 200) % 360);
  }
  return node;
}

const row = (group, ...children) => link(element("div", "row", ...children), group);

function sourceRows(method, groups) {
  const files = new Map();
  method.statements.forEach(({ source }, index) => {
    if (!source) return;
    if (!files.has(source.file)) files.set(source.file, new Map());
    const lines = files.get(source.file);
    (source.text.length ? source.text : ["(the file is missing or has changed)"]).forEach((text, offset) => {
      const number = source.line + offset;
      if (offset === 0 || !lines.has(number)) lines.set(number, { text, group: groups.ofStatement[index] });
    });
  });
  if (!files.size) return [row(undefined, span("quiet", "No PDB describes this method."))];
  return [...files].flatMap(([file, lines]) => {
    const sorted = [...lines].sort(([a], [b]) => a - b);
    const indent = Math.min(...sorted.map(([, { text }]) => text.search(/\S/)).filter((column) => column >= 0));
    const line = ([number, { text, group }]) => row(group, span("quiet", `${number}`.padStart(3) + "  "), text.slice(indent));
    return [row(undefined, span("quiet", file.split(/[\\/]/).pop())), ...sorted.map(line)];
  });
}

function ilRows({ il }, groups) {
  const headers = [...il.locals.map((local) => ".local " + local), ...il.handlers];
  const instruction = ({ offset, mnemonic, operand, depth }) => {
    const stack = span(offset === il.peak_at ? "peak" : "quiet", `[${depth ?? "-"}] `);
    stack.title = offset === il.peak_at ? "The stack is deepest here" : "The depth of the stack afterwards";
    return row(groups.at(offset), span("quiet", ilLabel(offset) + " "), stack, span("mnemonic", mnemonic), " " + operand);
  };
  return [...headers.map((text) => row(undefined, span("quiet", text))), ...il.instructions.map(instruction)];
}

function asmRows({ code }, groups) {
  const roles = { normal: "", throw: "  ; throws", handler: "  ; runs after an exception" };
  const labels = new Map();
  const operand = (text) => {
    if (!/^L\d+$/.test(text)) return text;
    const jump = element("a", "", text);
    jump.href = location.hash || "#";
    jump.onclick = (event) => {
      event.preventDefault();
      labels.get(text)?.scrollIntoView({ block: "center" });
    };
    return jump;
  };
  return code.blocks.flatMap((block) => {
    const bars = () => span("quiet", "\u2502 ".repeat(block.loop_depth));
    const rows = block.instructions.map(({ offset, bytes, mnemonic, operands, comment, il, inlined }) => {
      const comments = [comment, inlined.length && "from " + inlined.at(-1)].filter(Boolean).join("; ");
      const made = row(groups.at(il), bars(), "    ", span("mnemonic", mnemonic.padEnd(7)), " ");
      made.append(operand(operands), span("quiet", comments && "  ; " + comments));
      made.title = [`+${offset}: ${bytes}`, il !== null && ilLabel(il), ...inlined].filter(Boolean).join("\n");
      return made;
    });
    if (!block.label) return rows;
    const what = span("quiet", block.starts_loop ? "  ; loop" : roles[block.role]);
    labels.set(block.label, row(undefined, bars(), span("label", block.label + ":"), what));
    return [labels.get(block.label), ...rows];
  });
}

function pane(className, title, rows) {
  const list = element("div", "rows");
  rows.forEach((each) => list.append(each));
  return element("section", className, element("h2", "", title), element("div", "scroller", list));
}

function summary({ code, il }, placement) {
  const needed = il?.peak_at == null ? "" : `, needs ${il.max_stack} at ${ilLabel(il.peak_at)}`;
  const facts = [code && `${code.size} bytes`, parts.asm && placement, il && `.maxstack ${il.declared_max_stack}${needed}`];
  return facts.filter(Boolean).join(" \u00b7 ");
}

function noteItem(note, groups) {
  const place = note.line !== null ? `line ${note.line}: ` : note.il !== null ? ilLabel(note.il) + ": " : "";
  const rarely = note.on_throw_path ? ", only on the way to a throw" : "";
  const text = span(costs.includes(note.kind) && !note.on_throw_path ? "cost" : "gain", note.text);
  return link(element("li", "", span("quiet", place), text, rarely), groups.at(note.il));
}

const anchors = listing.methods.map((method, index) => {
  const anchor = element("a", "", method.name);
  const isRepeat = listing.methods.findIndex((other) => other.name === method.name) < index;
  anchor.href = "#" + encodeURIComponent(method.name) + (isRepeat ? `-${index}` : "");
  byId("methods").append(anchor);
  return anchor;
});

function show() {
  const index = Math.max(0, anchors.findIndex((anchor) => anchor.hash === location.hash));
  const method = listing.methods[index];
  const groups = groupsOf(method);
  anchors.forEach((anchor, other) => (anchor.ariaCurrent = other === index ? "page" : null));
  document.title = method.name + " - cilc asm";
  byId("name").textContent = method.name;
  byId("summary").textContent = summary(method, placements[index]);
  const panes = [
    parts.source && pane("source", "Source", sourceRows(method, groups)),
    method.il && pane("il", "IL", ilRows(method, groups)),
    method.llvm && pane("llvm", "LLVM IR", method.llvm.split("\n").map((line) => row(undefined, line))),
    method.code && pane("asm", "x86-64", asmRows(method, groups)),
  ];
  byId("panes").replaceChildren(...panes.filter(Boolean));
  byId("notes").replaceChildren(...method.notes.map((note) => noteItem(note, groups)));
}

function highlight(target) {
  const line = target.closest("[data-line]")?.dataset.line;
  document.querySelectorAll(".linked").forEach((node) => node.classList.remove("linked"));
  document.querySelectorAll(`[data-line="${line}"]`).forEach((node) => node.classList.add("linked"));
}

document.addEventListener("mouseover", (event) => highlight(event.target));
document.addEventListener("click", ({ target }) => {
  if (target.closest("a") || !target.closest("[data-line]")) return;
  highlight(target);
  for (const section of document.querySelectorAll("section")) {
    if (!section.contains(target)) section.querySelector(".linked")?.scrollIntoView({ block: "center", inline: "start" });
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
byId("search").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  anchors.forEach((anchor) => (anchor.hidden = !words.every((word) => anchor.textContent.toLowerCase().includes(word))));
});
byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && anchors.find((anchor) => !anchor.hidden)?.click());
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
addEventListener("hashchange", show);
byId("input").textContent = `${listing.input} ${listing.flags}`;
show();
