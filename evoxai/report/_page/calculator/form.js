// The calculator's fields and its answer. Text reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const picker = byId("picker");
const fields = model.columns.map(addField);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function addField(column) {
  const options = column.choices?.map((choice, at) => new Option(choice, at));
  const field = options
    ? element("select", {}, new Option("(missing)", ""), ...options)
    : element("input", { type: "number", step: "any", placeholder: "missing" });
  byId("fields").append(element("label", {}, element("span", {}, column.name), field));
  return field;
}

function* cautions(row) {
  for (const [at, { name, span }] of model.columns.entries()) {
    if (span && (row[at] < span[0] || row[at] > span[1])) {
      const [low, high] = span.map(briefly);
      yield `${name} lies outside what the rules were fitted on, ${low} to ${high}.`;
    }
  }
}

function showAnswer() {
  const row = fields.map((field) => (field.value === "" ? NaN : Number(field.value)));
  const unreadable = fields.findIndex((field) => field.validity.badInput);
  byId("result").hidden = unreadable >= 0;
  if (unreadable >= 0) {
    byId("caution").textContent = `${model.columns[unreadable].name} needs a number, or nothing.`;
    return;
  }
  const { answer, grounds, reasons } = why(model, row);
  byId("answer").textContent = `The answer is ${answer}.`;
  byId("grounds").textContent = grounds;
  byId("unknown").textContent = unknownCells(model, row);
  byId("reasons").replaceChildren(...reasons.map((reason) => element("li", {}, reason)));
  byId("caution").textContent = [plainDissent(model, row), ...cautions(row)].join(" ").trim();
}

function showPickedRow() {
  fields.forEach((field, at) => (field.value = model.columns[at].cells[picker.value] ?? ""));
  showAnswer();
}

picker.addEventListener("change", showPickedRow);
byId("fields").addEventListener("input", () => {
  picker.value = "";
  showAnswer();
});
for (const button of document.querySelectorAll("button[data-row]")) {
  button.addEventListener("click", () => {
    picker.value = button.dataset.row;
    showPickedRow();
    byId("calculator").scrollIntoView();
  });
}
byId("calculator").hidden = false;
showPickedRow();
