// Adjusts Sphinx's searchtools.js: what a query means, and what a result quotes.
(() => {
  const CHINESE = /[\u3400-\u9fff]+/g;
  const FORMULA = /(\\\(.*?\\\))/s;
  const plain = (text) => text.normalize("NFD").replace(/\p{Mark}/gu, "").toLowerCase();

  // search.py indexes Chinese by pairs of characters.
  const pairs = (run) => [...run].slice(1).map((next, i) => run[i] + next).join(" ") || run;
  const split = splitQuery;
  splitQuery = (query) => split(query.replace(CHINESE, (run) => ` ${pairs(run)} `));

  const query = Search.query;
  Search.query = (text) => query(text.replace(/\btm\./g, "timemarch."));

  function sentencesOf(block) {
    if (block.matches("pre")) return block.textContent.split("\n");
    if (block.matches("tr")) {
      return [[...block.cells].map((cell) => cell.textContent.trim()).filter(Boolean).join(" · ")];
    }
    return block.textContent.split(/(?<=[a-z\d)%°][.?!]\)?)\s+(?=\(?[A-Z])/);
  }

  // The sentence with the most words of the query. Among equals, a definition in bold
  // comes first, then a whole sentence, and code last.
  function bestSentence(part, stems) {
    const count = (text) => {
      const words = plain(text.split(FORMULA).filter((_, i) => i % 2 === 0).join(" "));
      // The stem of "energy" is "energi".
      return stems.filter((stem) => words.includes(plain(stem).replace(/(?<=...)i$/, ""))).length;
    };
    let best = { score: -1 };
    for (const block of part.querySelectorAll("p:not(tr p), tbody tr, figcaption, pre")) {
      const bold = [...block.querySelectorAll("strong")].map((b) => b.textContent);
      const terms = bold.filter((text) => count(text) && !/[.?]$/.test(text));
      for (const text of sentencesOf(block)) {
        const isProse = !block.matches("pre");
        const score =
          8 * count(text) +
          3 * terms.some((term) => text.includes(term)) +
          2 * isProse +
          (isProse && /\s.*\s.*\s.*[.?!]$/s.test(text.trim()));
        if (score > best.score) best = { score, block, text: text.trim() };
      }
    }
    return best;
  }

  let typeset = MathJax.startup.promise;

  Search.makeSearchSummary = (html, stems, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const part = page.getElementById(anchor.slice(1)) ?? page.querySelector("article");
    const { block, text = "" } = bestSentence(part, [...stems]);
    const summary = document.createElement("p");
    summary.className = "context";
    text.split(FORMULA).forEach((piece, i) => {
      const span = summary.appendChild(document.createElement("span"));
      span.textContent = piece;
      if (i % 2) span.className = "math nohighlight";
    });
    if (block?.nextElementSibling?.matches("div.math") && !/[.?!]$/.test(text)) summary.append(" …");
    // By then Sphinx has put the summary beside its link.
    typeset = typeset.then(() => {
      const section = block?.closest("section section");
      if (section && !anchor) summary.parentNode.querySelector("a").hash = section.id;
      return MathJax.typesetPromise([summary]);
    });
    return summary;
  };
})();
