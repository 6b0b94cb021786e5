// The second half of a double tap would answer a question that no one has read.
const DOUBLE_TAP_MS = 350;

const byId = (id) => document.getElementById(id);
const { key } = JSON.parse(byId("questionnaire").textContent);
const questions = [...document.querySelectorAll(".question")];
const store = `vnm-bayes-${key}`;

// `bits` has 1 for each A and 0 for each B.
let state = restore() ?? { person: "", started: false, bits: "" };
let lastTap = -Infinity;

// A browser may deny storage to a local file. The tab's history then still survives a reload.
function restore() {
  try {
    return JSON.parse(localStorage.getItem(store)) ?? history.state?.[store];
  } catch {
    return history.state?.[store];
  }
}

function update(changes) {
  state = { ...state, ...changes };
  show();
  try {
    localStorage.setItem(store, JSON.stringify(state));
  } catch {
    history.replaceState({ [store]: state }, "");
  }
}

function characters(bits) {
  const fives = bits.match(/.{1,5}/g);
  return fives.map((five) => ALPHABET[parseInt(five.padEnd(5, "0"), 2)]).join("");
}

function code() {
  const answers = characters(state.bits);
  const text = [...(key + state.person + answers)];
  const check = text.reduce((sum, letter) => (sum * 256 + letter.charCodeAt(0)) % PRIME, 0);
  const body = answers + characters(check.toString(2).padStart(5 * CHECK_CHARACTERS, "0"));
  return [state.person, ...body.match(/.{1,4}/g)].join("-");
}

function show() {
  const screens = [byId("start"), ...questions, byId("end")];
  const current = screens[state.started ? state.bits.length + 1 : 0];
  for (const screen of screens) screen.hidden = screen !== current;
  byId("back").hidden = !state.started;
  byId("person").value = state.person;
  byId("code").textContent = current === byId("end") ? code() : "";
  byId("copy").textContent = "Copy the code";
  current.querySelector("h2")?.focus();
}

byId("start").onsubmit = (event) => {
  event.preventDefault();
  lastTap = performance.now();
  update({ person: byId("person").value.trim().toUpperCase(), started: true });
};

for (const option of document.querySelectorAll(".option")) {
  option.onclick = () => {
    if (performance.now() - lastTap < DOUBLE_TAP_MS) return;
    lastTap = performance.now();
    update({ bits: state.bits + (option.dataset.side === "A" ? "1" : "0") });
  };
}

byId("back").onclick = () => {
  update(state.bits ? { bits: state.bits.slice(0, -1) } : { started: false });
};

byId("again").onclick = () => {
  if (confirm("Erase these answers and this code?")) update({ person: "", started: false, bits: "" });
};

// Unlike navigator.clipboard, this also works on a page that is not served over HTTPS.
byId("copy").onclick = () => {
  getSelection().selectAllChildren(byId("code"));
  if (document.execCommand("copy")) byId("copy").textContent = "Copied";
};

show();
