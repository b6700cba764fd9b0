// Formulas are typeset, but cannot make links, load code or redefine a classmate's macros.
window.MathJax = {
  loader: { load: ["ui/safe"] },
  tex: {
    packages: { "[-]": ["html", "require", "autoload", "newcommand", "action", "unicode"] },
    macros: { label: ["", 1], DeclareMathOperator: ["", 2] },
  },
  svg: { fontCache: "global" },
  options: {
    enableMenu: false,
    ignoreHtmlClass: "page",
    processHtmlClass: "math",
    safeOptions: { allow: { URLs: "none", classes: "none", cssIDs: "none", styles: "none" } },
  },
};
