// As stopwatch.py.
"use strict";

const fs = require("node:fs");
const vm = require("node:vm");

function watch() {
    let taken = 0;
    const start = performance.now();
    let last = start;
    while (last - start < 100) {
        const now = performance.now();
        if (now - last >= 0.002) taken += now - last;
        last = now;
    }
    fs.writeSync(1, `${(100 * taken) / (last - start - taken)}\n`);
}

function level0() {
    while (fs.readSync(0, Buffer.alloc(1)) > 0) watch();
}

let outermost = level0;
for (let level = 1; level <= 40; level++) {
    outermost = vm.runInThisContext(`(next) => function level${level}() { next(); }`)(outermost);
}
outermost();
