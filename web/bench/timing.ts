/** From the first event of `type` that `action` causes until the table is redrawn with `text` in the results. */
export async function untilShown(page, type, text, action) {
  await page.evaluate(
    ([type, text]) => {
      let start;
      addEventListener(type, () => (start = performance.now()), { once: true, capture: true });
      window.shown = new Promise((resolve) => {
        const results = document.getElementById("results-card");
        new MutationObserver(() => {
          if (start && results.querySelector("tbody") && results.textContent.includes(text))
            requestAnimationFrame(() => resolve(performance.now() - start));
        }).observe(document.getElementById("table"), { childList: true });
      });
    },
    [type, text],
  );
  await action();
  return page.evaluate(() => window.shown);
}
