// Ids and titles reach the page only as text nodes.
const $ = (id) => document.getElementById(id);
const turns = {};
let explains = false;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function button(text, action) {
  return Object.assign(element("button", text), { type: "button", onclick: reporting(action) });
}

function reporting(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    $("problem").hidden = true;
    try {
      await action(event);
    } catch (error) {
      Object.assign($("problem"), { textContent: error.message, hidden: false });
    }
  };
}

// Gives null if a later question of the same kind has been asked meanwhile.
async function ask(route, body, kind = route) {
  const turn = (turns[kind] = Symbol());
  const headers = $("token").value ? { authorization: `Bearer ${$("token").value}` } : {};
  const response = await fetch(route, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  const answer = await response.json();
  if (turns[kind] !== turn) return null;
  if (response.status === 401) {
    $("unlock").hidden = false;
    if (!$("token").value) return null;
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const columns = () => ($("title").value ? [$("title").value] : null);

function named(id, row, side = "item") {
  const title = Object.values(row.columns ?? {})[0] ?? "";
  return [button(id, () => pick(side, id)), element("small", String(title))];
}

function fill(section, remark, heads = [], rows = []) {
  const row = (tag, cells) =>
    element("tr", ...cells.map((cell, place) => {
      const made = element(tag, ...[cell].flat());
      made.className = ["Value", "Score", "Adds", "#", ""].includes(heads[place]) ? "number" : "";
      return made;
    }));
  $(section).querySelector("p").textContent = remark;
  $(section).querySelector("table").replaceChildren(...(rows.length ? [row("th", heads)] : []), ...rows.map((cells) => row("td", cells)));
}

const lines = (id) => ($(id).value.trim() ? $(id).value.split("\n").filter(Boolean) : null);

function parsed(id) {
  try {
    return JSON.parse($(id).value.trim() || "null");
  } catch (error) {
    throw new Error(`${id}: ${error.message}`);
  }
}

function rules() {
  const cap = $("cap").value ? { [$("cap").value]: Number($("most").value) } : null;
  return {
    n: Number($("n").value), scenario: $("scenario").value || null, allow: lines("allow"), deny: lines("deny"),
    where: parsed("where"), boost: parsed("boost"), pin: parsed("pin"), cap, columns: columns(),
  };
}

function person(user) {
  const page = $("page").value;
  const cart = page === "cart" ? (lines("cart") ?? []) : null;
  return { user: cart && !user ? null : user, cart, only_seen: page === "again", include_seen: $("repeats").checked };
}

function showFields() {
  $("for-item").hidden = !($("for-user").hidden = $("side").value === "item");
  $("in-cart").hidden = $("page").value !== "cart";
}

async function why(request, item, place) {
  const answer = await ask("explain", { ...request, item, n: 12 });
  if (!answer) return;
  $("list").querySelectorAll("tr").forEach((row, number) => (row.ariaCurrent = number === place + 1 ? "true" : null));
  const rows = answer.items.map((share) => [share.signal, share.item === null ? "" : named(share.item, share), share.contribution.toFixed(3)]);
  const totals = Object.entries(answer.signals).map(([signal, total]) => `${signal} ${total.toFixed(2)}`);
  const { boost, pin } = answer.rules;
  const ruled = `${boost ? ` It is boosted by ${boost}.` : ""}${pin ? ` It is pinned to place ${pin}.` : ""}`;
  fill("why", `${item} scores ${answer.score.toFixed(3)}: ${totals.join(", ")}.${ruled} The largest parts:`, ["Signal", "From", "Adds"], rows);
}

async function show() {
  const [side, id] = [$("side").value, $("name").value];
  const together = $("relation").value === "together";
  const asked = side === "user" ? person(id) : { item: id, together, same: $("same").value ? [$("same").value] : null };
  const request = { ...asked, ...rules() };
  const answer = await ask(side === "user" ? "recommend" : "similar", request, "list");
  if (!answer) return;
  turns.history = turns.explain = null;
  const known = answer.source === "model";
  const explained = known && side === "user" && explains;
  const subject = side === "user" ? `For ${id || "this cart"}.` : `${together ? "Bought with" : "Most like"} ${id}.`;
  const remark = known ? subject : `No such ${side}, so these are recent best-sellers.`;
  const rows = answer.items.map((row, place) => [
    String(place + 1), named(row.item, row), row.score.toFixed(3), explained ? button("why", () => why(request, row.item, place)) : "",
  ]);
  fill("list", rows.length ? remark : "No item meets these rules.", ["#", "Item", "Score", ""], rows);
  fill("why", explains ? "For a known user's list." : "This model can't explain its scores.");
  fill("history", "For a known user.");
  if (!known || side !== "user") return;
  if (request.user !== null) {
    const past = await ask("history", { user: id, n: 12, columns: columns() });
    if (!past) return;
    fill("history", `${past.items.length} of ${past.total} items.`, ["Item", "Value"], past.items.map((row) => [named(row.item, row), row.value.toLocaleString()]));
  }
  if (explained && rows.length) await why(request, answer.items[0].item, 0);
}

async function find() {
  showFields();
  const side = $("side").value;
  const answer = await ask("search", { side, text: $("name").value.slice(0, 200), n: 5, columns: columns() });
  if (answer) $("matches").replaceChildren(...answer.matches.map((row) => element("li", ...named(row.id, row, side))));
}

async function pick(side, id) {
  [$("side").value, $("name").value] = [side, id];
  await Promise.all([find(), show()]);
}

async function open() {
  const facts = await ask("model");
  if (!facts) return;
  explains = facts.explains;
  const names = Object.keys(facts.columns).filter((name) => facts.columns[name] !== "vector");
  const texts = names.filter((name) => facts.columns[name] === "text");
  for (const id of ["cap", "title", "same", "scenario"]) {
    const choices = id === "scenario" ? facts.scenarios : names;
    $(id).replaceChildren(new Option("none", ""), ...choices.map((name) => new Option(name, name)));
    $(id).parentElement.hidden = !choices.length;
  }
  $("title").value = texts.find((name) => /title|name|description/i.test(name)) ?? texts[0] ?? "";
  $("facts").textContent = `${facts.model}, ${facts.users.toLocaleString()} users, ${facts.items.toLocaleString()} items`;
  $("by-column").hidden = !names.length;
  $("unlock").hidden = true;
  document.querySelector("main").hidden = false;
  await find();
}

// `rir serve` prints an address with its token, which should not stay on the screen.
const printedToken = new URLSearchParams(location.hash.slice(1)).get("token");
if (printedToken) {
  $("token").value = printedToken;
  history.replaceState(null, "", location.pathname);
}

$("unlock").onsubmit = reporting(open);
$("question").onsubmit = reporting(show);
$("name").oninput = $("side").onchange = reporting(find);
$("page").onchange = showFields;
reporting(open)();
