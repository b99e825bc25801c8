// For all of the project's JavaScript. Paths are from the top of the tree, where `make lint` runs.
"use strict";

const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
    js.configs.recommended,
    {
        linterOptions: { reportUnusedDisableDirectives: "error" },
        rules: {
            eqeqeq: "error",
            "no-eval": "error",
            "no-implied-eval": "error",
            "no-new-func": "error",
            "no-var": "error",
            "prefer-const": "error",
        },
    },
    {
        files: ["src/render/viewer/*.js"],
        languageOptions: { ecmaVersion: 2022, sourceType: "module", globals: globals.browser },
        rules: {
            "no-restricted-properties": [
                "error",
                ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
                    property,
                    message: "Names must stay text: use textContent.",
                })),
            ],
        },
    },
    {
        files: ["tests/**/*.js"],
        languageOptions: { sourceType: "commonjs", globals: globals.node },
    },
    {
        // The functions given to page.evaluate run in the browser.
        files: ["tests/browser/*.js"],
        languageOptions: { globals: globals.browser },
    },
];
