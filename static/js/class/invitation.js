/** Invitation dialog: the classroom code and a QR code for a URL that students can reach. */

import { requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { isLoopbackUrl } from "../sharing/url.js";
import { formatCode, onDialogOpen } from "./common.js";
import { classroomStore, getClassroomPath } from "./wall-stream.js";

const CUSTOM_OPTION = "typed";
const baseUrl = new URL(document.baseURI);

/** Normalize `input` to a base URL. A bare host gets this page's (Docker-published) port. */
function normalizeBaseUrl(/** @type {string} */ input) {
  const lacksScheme = !input.includes("://");
  try {
    const url = new URL(lacksScheme ? `http://${input}` : input);
    if (lacksScheme && !/:\d/.test(input)) url.port = baseUrl.port;
    return (
      url.origin +
      (url.pathname === "/" ? baseUrl.pathname : url.pathname.replace(/(\/class)?\/?$/, "/"))
    );
  } catch {
    return "";
  }
}

/** Map each base URL that students might reach to a note, best first. @param {any} serverInfo */
function listAddresses(serverInfo) {
  /** @type {Map<string, string>} */
  const options = new Map();
  if (serverInfo.public_url)
    options.set(normalizeBaseUrl(serverInfo.public_url), t("class.invite.configured"));
  if (!isLoopbackUrl(baseUrl.href)) options.set(baseUrl.href, t("class.invite.this_page"));
  for (const { url, adapter, virtual } of serverInfo.addresses) {
    options.set(url, virtual ? t("class.invite.virtual", { adapter }) : adapter);
  }
  if (!options.size) options.set(baseUrl.href, t("class.invite.only_here"));
  return options;
}

/** Return the base URL that was last selected in the invitation dialog, or else the best one. */
export async function fetchStudentAddress() {
  const options = listAddresses(await requestJson("GET", "api/addresses"));
  const { choice, typed } = loadItem("address") ?? {};
  const selected =
    choice === CUSTOM_OPTION ? normalizeBaseUrl(typed) : options.has(choice) && choice;
  return selected || [...options.keys()][0];
}

/** @param {HTMLDialogElement} dialog */
export function mountInvitation(dialog) {
  const addressSelect = findElement("select", dialog, HTMLSelectElement);
  const addressInput = findElement("input", dialog, HTMLInputElement);
  const qrImage = findElement("img", dialog, HTMLImageElement);
  let server = { listening: true, container: false };

  const render = () => {
    const address =
      addressSelect.value === CUSTOM_OPTION
        ? normalizeBaseUrl(addressInput.value.trim())
        : addressSelect.value;
    const isValid = address.startsWith("http");
    /** @type {HTMLElement} */ (addressInput.parentElement).hidden =
      addressSelect.value !== CUSTOM_OPTION;
    qrImage.style.visibility = isValid ? "" : "hidden";
    if (isValid) qrImage.src = getClassroomPath(`/qr.svg?address=${encodeURIComponent(address)}`);
    setText(
      findElement(".address", dialog),
      isValid ? `${address.replace("http://", "")}class` : "…",
    );
    // A server bound to loopback can still be reachable through a proxy.
    const unreachable = !isValid || isLoopbackUrl(address);
    const cause = !server.listening
      ? "not_listening"
      : server.container
        ? "container"
        : "no_network";
    setText(findElement(".notice", dialog), unreachable ? t(`class.invite.${cause}`) : "");
  };

  // Fetch the addresses on every open, because the host may have changed networks.
  onDialogOpen(dialog, async () => {
    const serverInfo = await requestJson("GET", "api/addresses");
    server = serverInfo;
    const options = listAddresses(serverInfo);
    addressSelect.replaceChildren(
      ...[...options].map(([url, note]) =>
        h("option", { value: url }, `${new URL(url).host} · ${note}`),
      ),
      h("option", { value: CUSTOM_OPTION }, t("class.invite.other")),
    );
    const needsCustomAddress =
      serverInfo.container &&
      serverInfo.listening &&
      !serverInfo.public_url &&
      isLoopbackUrl(baseUrl.href);
    if (needsCustomAddress) addressSelect.value = CUSTOM_OPTION;
    const saved = loadItem("address") ?? {};
    addressInput.value = saved.typed ?? "";
    if (saved.choice === CUSTOM_OPTION || options.has(saved.choice))
      addressSelect.value = saved.choice;
    render();
  });
  dialog.addEventListener("input", () => {
    saveItem("address", { choice: addressSelect.value, typed: addressInput.value });
    render();
  });
  classroomStore.watch(["classroom"], () => {
    const { code, size, joining, roster_only } = classroomStore.state.classroom;
    setText(findElement(".class-code", dialog), formatCode(code));
    setText(
      findElement(".joined", dialog),
      t(
        roster_only ? "roster.errors.roster_only" : `class.invite.${joining ? "joined" : "closed"}`,
        { size },
      ),
    );
  });
}
