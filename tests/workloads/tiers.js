// Has a frame of each of V8's tiers on its stack, with inlined calls, for the milliseconds given.
// It needs --allow-natives-syntax. Natives are in strings, so that this is plain JavaScript.
"use strict";

// eslint-disable-next-line no-new-func -- only V8 knows this syntax
const native = (name, callee) => new Function("callee", `%${name}(callee)`)(callee);

let end = 0;

function interpreted() {
    while (Date.now() < end) /(oat)+rye/.test("oat".repeat(200));
    return 1;
}

function inlinedByMaglev() {
    return interpreted() + 1;
}

function maglev() {
    return inlinedByMaglev() + 1;
}

function inlinedByTurbofan(callee) {
    return Reflect.apply(callee, null, callees) + 1;
}

function turbofan(callee) {
    return inlinedByTurbofan(callee) + 1;
}

function sparkplug(callee) {
    return turbofan(callee) + 1;
}

const callees = [];

function main() {
    native("NeverOptimizeFunction", interpreted);
    for (const each of [inlinedByMaglev, maglev, inlinedByTurbofan, turbofan])
        native("PrepareFunctionForOptimization", each);
    for (let round = 0; round < 20; round++) sparkplug(round % 2 ? maglev : interpreted);
    if (parseInt(process.versions.node, 10) >= 24) native("OptimizeMaglevOnNextCall", maglev);
    native("OptimizeFunctionOnNextCall", turbofan);
    native("CompileBaseline", sparkplug);
    sparkplug(maglev);
    end = Date.now() + Number(process.argv[2]);
    sparkplug(maglev);
}

Promise.resolve().then(main);
