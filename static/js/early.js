// Classic ES5 script that runs before the first paint, so unsupported browsers can run it too.
(function initializeDocument(root) {
  var isSupported =
    window.HTMLDialogElement &&
    "structuredClone" in window &&
    window.CSS &&
    CSS.supports("selector(:has(a))") &&
    CSS.supports("selector(&)") &&
    CSS.supports("container-type: size") &&
    CSS.supports("color: color-mix(in srgb, red, blue)");
  if (!isSupported) root.setAttribute("data-too-old", "");
  if (window.top !== window) root.setAttribute("data-framed", "");
  if (!root.getAttribute("data-theme") && isSupported) {
    root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  }
})(document.documentElement);
