// Shows the page that the address names. Each page gets a signal that tells it when it is left.

import { show } from "./dom.js";
import { campaignPage } from "./pages/campaign.js";
import { campaignsPage } from "./pages/campaigns.js";
import { estimatePage } from "./pages/estimate.js";

const main = document.querySelector("main");
let visit = null;

function route() {
  visit?.abort();
  visit = new AbortController();
  const campaign = location.hash.match(/^#\/campaigns\/([\w-]+)$/)?.[1];
  const section = location.hash === "#/estimate" ? "#/estimate" : "#/";
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === section ? "page" : null;
  if (campaign) show(main, campaignPage(campaign, visit.signal));
  else show(main, section === "#/" ? campaignsPage(visit.signal) : estimatePage());
}

addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
route();
