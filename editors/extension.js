// @ts-check
"use strict";

const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const server = { command: "specgen", args: ["lsp"] };
  client = new LanguageClient("specgen", server, { documentSelector: [{ language: "specgen" }] });
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
