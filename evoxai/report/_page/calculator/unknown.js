// Whether a cell that is not known could change the answer, as in rules/_reasons/_unknown_cells.py.

function unknownCells(model, row) {
  const unknown = [];
  for (const [at, column] of model.columns.entries()) {
    const isUnseen = column.choices && row[at] >= column.nKnown;
    const remark = Number.isNaN(row[at]) ? column.ifMissing : isUnseen && column.ifUnseen;
    if (remark) unknown.push({ at, remark, trials: column.trials });
  }
  if (!unknown.length || !couldChange(model, row, unknown)) return "";
  return `${model.cautionOpening}${unknown.map((cell) => cell.remark).join("; ")}.`;
}

function couldChange(model, row, unknown) {
  const nTrials = unknown.reduce((count, cell) => count * cell.trials.length, 1);
  if (nTrials > model.mostTrials) return true;
  let rows = [row];
  for (const { at, trials } of unknown) {
    rows = rows.flatMap((partial) => trials.map((value) => partial.with(at, value)));
  }
  const now = decide(model, row).exact;
  return rows.some((filled) => decide(model, filled).exact !== now);
}
