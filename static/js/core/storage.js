/** JSON wrappers for Web Storage. Access can throw, for example in a third-party iframe. */

/** @typedef {"localStorage" | "sessionStorage"} StorageArea */

/** @param {string} name */
const getStorageKey = (name) => `backprop:${new URL(document.baseURI).pathname}:${name}`;

/** @param {string} name @param {StorageArea} [storageArea] */
export function loadItem(name, storageArea = "localStorage") {
  try {
    return JSON.parse(window[storageArea].getItem(getStorageKey(name)) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} name @param {unknown} value @param {StorageArea} [storageArea] */
export function saveItem(name, value, storageArea = "localStorage") {
  try {
    window[storageArea].setItem(getStorageKey(name), JSON.stringify(value));
  } catch {
    // Storage is optional: without it, state does not persist across page loads.
  }
}

/** @param {string} name @param {StorageArea} [storageArea] */
export function removeItem(name, storageArea = "localStorage") {
  if (loadItem(name, storageArea) !== null) window[storageArea].removeItem(getStorageKey(name));
}

/** List the names of the items in localStorage that start with `prefix`. @param {string} prefix */
export function listItemNames(prefix) {
  try {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(getStorageKey(prefix)))
      .map((key) => key.slice(getStorageKey("").length));
  } catch {
    return [];
  }
}
