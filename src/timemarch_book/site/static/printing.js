// Readies a page for paper, together with printing.css, and puts it back afterwards.
(() => {
  const root = document.documentElement;
  let restore = null;

  // The paper's width is known only to the style sheet, which is told each formula's.
  function measure(formulas) {
    formulas.forEach((formula) => (formula.style.width = "0"));
    const sizes = formulas.map((f) => f.scrollWidth / parseFloat(getComputedStyle(f).fontSize));
    formulas.forEach((formula, i) => {
      formula.style.width = "";
      formula.style.setProperty("--width-in-em", sizes[i]);
      formula.style.setProperty("--full-size", formula.style.fontSize || "100%");
    });
  }

  addEventListener("beforeprint", () => {
    if (restore) return;
    const theme = root.dataset.theme;
    const folded = document.querySelectorAll("article details:not([open], .tag_figure > *)");
    root.dataset.theme = "light";
    folded.forEach((fold) => (fold.open = true));
    measure([...document.querySelectorAll("div.math mjx-container")]);
    restore = () => {
      root.dataset.theme = theme;
      folded.forEach((fold) => (fold.open = false));
    };
  });

  addEventListener("afterprint", () => {
    restore?.();
    restore = null;
  });
})();
