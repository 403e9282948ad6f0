import { learnerColour, pullsChart } from "../charts/pulls.js";
import { h, show } from "../dom.js";
import { counted, rate, whole } from "../format.js";
import { card, meter, swatch, table } from "../widgets.js";

const COLUMNS = [
  ["Learner", (learner) => [swatch(learner.colour), learner.name], ".name"],
  ["Pulls", (learner) => whole(learner.pulls), ".number"],
  ["Hits", (learner) => whole(learner.hits), ".number"],
  ["Hit rate", (learner) => rate(learner.hits, learner.pulls), ".number"],
  ["", (learner) => meter([learner.hits / learner.pulls, learner.colour]), ".roomy"],
];

const failure = ({ name, failures, error }) =>
  h("p.error", `${name} failed ${counted(failures, "time")}, and MOD picked in its place: ${error}`);

export function learnersPanel() {
  const chart = pullsChart(120);
  const latest = h("small");
  const figures = h("div.stack");

  function update({ info, progress }) {
    const learners = info.learners.map((learner, place) => ({ ...learner, colour: learnerColour(place) }));
    const recent = progress.curve.slice(-5).flatMap((point) => Object.entries(point.pulls));
    const pulls = ({ name }) =>
      recent.reduce((sum, [learner, picks]) => sum + (learner === name ? picks : 0), 0);
    const [favourite] = learners.filter(pulls).sort((a, b) => pulls(b) - pulls(a));
    show(latest, favourite && ["Pulled most lately: ", swatch(favourite.colour), favourite.name]);
    show(
      figures,
      table(COLUMNS, learners),
      learners.filter((learner) => learner.error).map(failure),
      info.encoder_error && h("p.notice.caution", `Text is compared by its words alone: ${info.encoder_error}`),
    );
    chart.element.hidden = !learners.some((learner) => learner.pulls);
    const names = learners.map((learner) => learner.name);
    chart.plot({ curve: progress.curve, learners: names }, "Each learner's share of the queries over time");
  }

  return { element: card("Learners", latest, chart.element, figures), update };
}
