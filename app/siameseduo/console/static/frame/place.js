// Back returns to the link that was followed, at the height where it was.

const PATIENCE_MS = 10_000; // for a page to fetch its rows

export function watchPlace() {
  history.scrollRestoration = "manual";
  document.getElementById("page").addEventListener("click", ({ target }) => {
    const followed = target.closest("a[href]");
    if (!followed) return;
    const href = followed.getAttribute("href");
    history.replaceState({ href, which: linksTo(href).indexOf(followed), top: followed.getBoundingClientRect().top }, "");
  });
}

const linksTo = (href) => [...document.querySelectorAll("main a[href]")].filter((each) => each.getAttribute("href") === href);

export function returnToPlace(signal) {
  if (!history.state?.href) return;
  const { href, which, top } = history.state;
  const watcher = new MutationObserver(() => {
    const followed = linksTo(href)[which];
    if (!followed) return;
    watcher.disconnect();
    scrollBy(0, followed.getBoundingClientRect().top - top);
    followed.focus({ preventScroll: true });
  });
  watcher.observe(document.getElementById("page"), { childList: true, subtree: true });
  signal.addEventListener("abort", () => watcher.disconnect());
  setTimeout(() => watcher.disconnect(), PATIENCE_MS);
}
