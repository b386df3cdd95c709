// A row's answer and ranked reasons, as in rules/_reasons.

function why(model, row) {
  const { answer, probability, grounds, reasons } = decide(model, row);
  const chance =
    probability === null ? "" : ` (probability ${percent(probability)}${model.probabilityRemark})`;
  const ranked = reasons.filter((reason) => reason.counts).sort(byKeys);
  return {
    answer: answer + chance,
    grounds,
    reasons: ranked.map(({ opening, rule }) => `${opening}: ${facts(model, rule, row)}.`),
  };
}

// Beside the `answer` in words, `exact` is the class's position or the unrounded number.
function decide(model, row) {
  const strengths = model.rules.map((rule) => strengthOf(rule, row));
  return model.kind === "card" ? addUp(model, strengths) : compete(model, strengths, row);
}

function byKeys(one, other) {
  return one.keys.map((key, at) => key - other.keys[at]).find(Boolean) ?? 0;
}

// The part that a competing rule plays for a row, in the order of the reasons.
const [DECIDES, AGREES, MISSED, OVERRULED] = [0, 1, 2, 3];

function compete(model, strengths, row) {
  const best = Math.max(0, ...strengths);
  const tiesWithBest = (strength) => strength >= best * (1 - model.tieTolerance);
  const winner = best > 0 ? strengths.findIndex(tiesWithBest) : model.rules.length;
  const label = model.rules[winner]?.label ?? model.defaultLabel;
  const reasons = model.rules.map((rule, at) => {
    const [strength, isRival] = [strengths[at], rule.label !== label];
    const part = at === winner ? DECIDES : strength === 0 ? MISSED : isRival ? OVERRULED : AGREES;
    const holds = strength === 1 ? "holds" : `holds at ${percent(strength)}`;
    const verb = [holds, `also ${holds}`, "does not hold", `${holds}, but is overruled`][part];
    const nFailed = memberships(rule, row).filter((degree) => degree === 0).length;
    return {
      rule,
      counts: strength > 0 || (isRival && (at < winner || best < 1)),
      keys: [part, -strength, nFailed],
      opening: `Rule ${at + 1} (for ${model.labels[rule.label]}) ${verb}`,
    };
  });
  const rank = model.kind === "fuzzy" ? "strongest" : "first that holds";
  const grounds =
    best > 0 ? `Rule ${winner + 1} decides, as the ${rank}.` : "No rule holds, so ELSE decides.";
  const probability = model.probabilities[winner];
  return { answer: model.labels[label], exact: label, probability, grounds, reasons };
}

// Tell a reader who follows only the numbers in brackets why they would reach another answer.
function plainDissent(model, row) {
  if (!model.plainRules) return "";
  const [exact, plain] = [model.rules, model.plainRules].map(
    (rules) => compete({ ...model, rules }, rules.map((rule) => strengthOf(rule, row)), row).answer,
  );
  return exact === plain ? "" : `A close call: read plainly, the rules give ${plain}.`;
}

function addUp(card, strengths) {
  const totals = [...card.base];
  card.rules.forEach((rule, at) => {
    totals[card.scored.indexOf(rule.label)] += rule.points * strengths[at];
  });
  const { stake, ...verdict } = card.labels.length ? toClass(card, totals) : toNumber(card, totals);
  const reasons = card.rules.map((rule, at) => {
    const strength = strengths[at];
    const isAgainst = stake(rule) < 0 && strength >= 0.5;
    const isWithheld = stake(rule) < 0 && !isAgainst;
    const weight = Math.abs(stake(rule)) * (isWithheld ? 1 - strength : strength);
    const start = isAgainst ? "Against the answer, rule" : "Rule";
    return {
      rule,
      counts: weight > 0 || !card.labels.length,
      keys: [Number(isAgainst), -weight, -Math.abs(stake(rule))],
      opening: `${start} ${card.numbers[at]} gives ${spellGift(card, rule, strength)}`,
    };
  });
  return { ...verdict, reasons };
}

// A rule's `stake` is what it would add, if it held fully, to the answer's lead over the runner-up.
function toNumber(card, [total]) {
  const grounds = `The card starts from ${formatNumber(card.base[0])}.`;
  const stake = (rule) => Math.abs(rule.points);
  return { answer: briefly(total), exact: total, probability: null, grounds, stake };
}

function toClass(card, exactTotals) {
  const rounded = exactTotals.map((total) => nearestWhole(total * 1e9) / 1e9 + 0);
  const hasTwo = card.labels.length === 2;
  const totalsWith = (unscored) =>
    card.labels.map((_, label) => rounded[card.scored.indexOf(label)] ?? unscored);
  const totals = totalsWith(0);
  const leads = totalsWith(card.cut);
  const [first, second] = [...leads.keys()].sort((one, other) => leads[other] - leads[one]);
  const odds = totals.map((total) => 2 ** ((total - Math.max(...totals)) / card.pointsToDouble));
  const [own, other] = [briefly(totals[first]), briefly(totals[second])];
  return {
    answer: card.labels[first],
    exact: first,
    probability: odds[first] / odds.reduce((sum, each) => sum + each),
    grounds: hasTwo
      ? spellAgainstCut(card, rounded[0])
      : `Its total is ${own}, against ${other} for ${card.labels[second]}.`,
    stake: (rule) => rule.points * ((rule.label === first) - (rule.label === second)),
  };
}

function spellAgainstCut(card, total) {
  const [start, cut] = [formatNumber(card.base[0]), formatNumber(card.cut)];
  const end = briefly(total) === cut ? formatNumber(total) : briefly(total);
  const [event] = card.scored;
  const sides = event === 0 ? ["at least", "below"] : ["above", "not above"];
  const isEvent = event === 0 ? total >= card.cut : total > card.cut;
  const course = `start at ${start} and end at ${end}, ${sides[isEvent ? 0 : 1]} ${cut}`;
  return `The points for ${card.labels[event]} ${course}.${card.cutRemark}`;
}

function spellGift(card, rule, strength) {
  const sign = rule.points > 0 ? "+" : "";
  const part = strength > 0 ? sign + briefly(rule.points * strength) : "none";
  const gift = `${strength < 1 ? `${part} of its ` : ""}${sign}${formatNumber(rule.points)}`;
  if (rule.label === null) return gift;
  return `${gift} point${Math.abs(rule.points) === 1 ? "" : "s"} for ${card.labels[rule.label]}`;
}
