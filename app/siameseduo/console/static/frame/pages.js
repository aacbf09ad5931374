// The pages, by their names in the address.
//
// `open` takes the node to fill, the subject, and a signal that ends it. It may give a function, which hears of each
// fresh subject. A list's subject is the models in view; any other page's is its one model in full.

import { eventPage } from "../pages/event.js";
import { eventsPage } from "../pages/events.js";
import { fleetPage } from "../pages/fleet.js";
import { historyPage } from "../pages/history.js";
import { labelPage } from "../pages/label.js";
import { modelPage } from "../pages/model.js";
import { pastPage } from "../pages/past.js";
import { problemPage } from "../pages/problem.js";
import { problemsPage } from "../pages/problems.js";
import { rulesPage } from "../pages/rules.js";
import { sourcePage } from "../pages/source.js";

export const PAGES = new Map([
  ["problems", { title: "Problems", open: problemsPage, isList: true }],
  ["problem", { title: "Problem", open: problemPage, under: "problems" }],
  ["events", { title: "Events", open: eventsPage, isList: true }],
  ["event", { title: "Event", open: eventPage, under: "events" }],
  ["sources", { title: "Fleet", open: fleetPage, isList: true }],
  ["source", { title: "Source", open: sourcePage, under: "sources" }],
  ["rules", { title: "Rules", open: rulesPage }],
  ["label", { title: "Label", open: labelPage }],
  ["past", { title: "Past labels", open: pastPage }],
  ["history", { title: "History", open: historyPage }],
  ["model", { title: "Model", open: modelPage }],
]);
