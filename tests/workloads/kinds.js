// Runs kinds of JavaScript in turn, for ever. Arguments: their names, or "worker".
"use strict";

const fs = require("fs");
const vm = require("vm");
const { Worker, isMainThread } = require("worker_threads");

function spin() {
    let sum = 0;
    for (let index = 0; index < 200000; index++) sum = (sum * 31 + index) | 0;
    return sum;
}

// It exports `count`, which loops as many times as its argument says.
const WASM = "0061736d0100000001050160017f000302010007090105636f756e7400000a10010e000340200041016b22000d000b0b";

// The lines end in each way that there is, and the name and the source are not Latin-1.
const ODD_SOURCE = "// \u{1f33e}\r\n\r\n\r\u2028  (function \u7c73(spin) { return spin(); })";
const odd = vm.runInThisContext(ODD_SOURCE, { filename: "odd;name.js", lineOffset: 100 });

class Pot {
    field = spin();

    get level() {
        return spin();
    }
}

Pot.prototype.stir = function () {
    return spin();
};

function* grains() {
    yield spin();
}

function descend(depth) {
    return depth === 0 ? spin() : descend(depth - 1) + 1;
}

const { count } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(WASM, "hex"))).exports;
const text = "oat".repeat(300);
let kept = [];

const kinds = {
    names() {
        const pot = new Pot();
        return pot.level + pot.stir() + odd(spin) + grains().next().value;
    },
    async resumed() {
        await null;
        return spin();
    },
    regexp() {
        return /(oat)+rye/.test(text);
    },
    wasm() {
        return count(1000000);
    },
    deep() {
        return descend(2000);
    },
    json() {
        return JSON.stringify({ toJSON: spin });
    },
    garbage() {
        if (kept.length > 300000) kept = [];
        for (let index = 0; index < 10000; index++) kept.push(() => index);
    },
    wait() {
        return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    },
    block() {
        return fs.readSync(0, Buffer.alloc(1));
    },
};

function run(names) {
    for (const name of names) kinds[name]();
    setImmediate(run, names);
}

function work() {
    for (;;) spin();
}

if (!isMainThread) {
    work();
} else {
    fs.writeSync(1, "ready\n");
    if (process.argv[2] === "worker") new Worker(__filename);
    else setImmediate(run, process.argv.slice(2));
}
