// The pages work without this. It spares them reloads, keeps what is typed, and adds notifications.

import { restoreDraft } from "./answers.js";
import { keepDrafts } from "./drafts.js";
import { enhanceEditors } from "./editor.js";
import { followDecisions } from "./feed.js";
import { enhanceForms } from "./forms.js";
import { enhanceNotifications } from "./notifications.js";
import { keepFresh, localizeTimes } from "./page.js";
import { enhanceRows } from "./rows.js";
import { enhanceSignIn } from "./session.js";
import { enhanceSignOut } from "./sign-out.js";
import { followTyping } from "./typing.js";

// A confirmation is shown once, and is no part of a link that is shared.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

// The Back button may bring a page back as it was left, however much has changed since.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.body.replaceChildren();
  location.reload();
});

enhanceSignIn();
enhanceSignOut();
enhanceNotifications();
followTyping();
enhanceForms();
enhanceRows();
enhanceEditors();
keepDrafts();
followDecisions();
localizeTimes();
keepFresh();
restoreDraft();

document.getElementById("problem")?.focus();
