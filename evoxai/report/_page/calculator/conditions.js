// How far conditions hold on a row, and its cells in words, as in rules/_phrases.py.
// A row is an array of numbers and positions of categories, with NaN for a gap.

const COMPARISONS = {
  "<": (cell, value) => cell < value,
  "<=": (cell, value) => cell <= value,
  ">": (cell, value) => cell > value,
  ">=": (cell, value) => cell >= value,
  "=": (cell, value) => cell === value,
  "!=": (cell, value) => cell !== value,
};

function membership(condition, cell) {
  if ("missing" in condition) return Number(Number.isNaN(cell) === condition.missing);
  if (Number.isNaN(cell)) return 0;
  if (condition.codes) return Number(condition.codes.includes(cell) !== condition.negated);
  if (condition.operator) return Number(COMPARISONS[condition.operator](cell, condition.value));
  const degrees = condition.ramps.map(([zeroAt, oneAt]) => (cell - zeroAt) / (oneAt - zeroAt));
  return Math.max(0, Math.min(1, ...degrees));
}

function memberships(rule, row) {
  return rule.conditions.map((condition) => membership(condition, row[condition.column]));
}

function strengthOf(rule, row) {
  return Math.min(...memberships(rule, row));
}

// A rule that holds is given with all its cells, and one that does not with those that fail.
function facts(model, rule, row) {
  const holds = strengthOf(rule, row) > 0;
  const phrases = [];
  for (const at of new Set(rule.conditions.map((condition) => condition.column))) {
    const [column, cell] = [model.columns[at], row[at]];
    const own = rule.conditions.filter((condition) => condition.column === at);
    const failed = own.filter((condition) => membership(condition, cell) === 0);
    if (!holds && !failed.length) continue;
    const notes = holds ? own.map((c) => noteOfMet(c, cell)) : failed.map((c) => c.failed);
    const remark = notes.filter(Boolean).join("; ");
    phrases.push(`${column.spelled} is ${spellCell(column, own, cell)}${remark && ` (${remark})`}`);
  }
  return phrases.join(" and ");
}

function noteOfMet(condition, cell) {
  const degree = membership(condition, cell);
  if (degree === 1) return condition.met;
  const slope = condition.slopes.at(cell < condition.ramps[0][1] ? 0 : -1);
  return `${condition.name} in part: ${percent(degree)} ${slope}`;
}

function spellCell(column, conditions, cell) {
  if (Number.isNaN(cell)) return "missing";
  if (column.choices) return column.choices[cell];
  const short = Math.abs(cell) < 1e5 ? toDigits(cell, 7) : toDecimals(cell, 2);
  const crossesABorder = conditions.some((condition) => {
    const [exact, rounded] = [membership(condition, cell), membership(condition, short)];
    return exact > 0 !== rounded > 0 || exact < 1 !== rounded < 1;
  });
  return formatNumber(crossesABorder ? cell : short);
}
