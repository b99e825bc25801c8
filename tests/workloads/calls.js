// Calls whose names tell their callers: oat takes 75% of the time and rye 25%, and each calls only
// functions that begin with its own name. They are small enough to be inlined, and they allocate,
// construct, call C, and are called back by a builtin. Argument: milliseconds of CPU time.
"use strict";

class OatGrain {
    constructor(seed) {
        this.weights = [seed, seed + 1, seed + 2];
    }
}

function oatLeaf(seed) {
    return (seed * 31 + Math.sin(seed) * 100) & 0xffff;
}

function oatMiddle(seed) {
    return oatLeaf(seed) + oatLeaf(seed + 1);
}

function oatCallback(seed) {
    return oatMiddle(seed) & 0xffff;
}

function oat(seed, kept) {
    for (let index = 0; index < 300; index++) {
        kept[index % 100] = new OatGrain(seed);
        seed = kept[index % 100].weights.map(oatCallback)[index % 3];
    }
    return seed;
}

class RyeGrain {
    constructor(seed) {
        this.weights = [seed, seed + 1, seed + 2];
    }
}

function ryeLeaf(seed) {
    return (seed * 31 + Math.sin(seed) * 100) & 0xffff;
}

function ryeMiddle(seed) {
    return ryeLeaf(seed) + ryeLeaf(seed + 1);
}

function ryeCallback(seed) {
    return ryeMiddle(seed) & 0xffff;
}

function rye(seed, kept) {
    for (let index = 0; index < 300; index++) {
        kept[index % 100] = new RyeGrain(seed);
        seed = kept[index % 100].weights.map(ryeCallback)[index % 3];
    }
    return seed;
}

function main(milliseconds) {
    const start = process.cpuUsage();
    const kept = [];
    let seed = 1;
    while (process.cpuUsage(start).user < milliseconds * 1000)
        for (let round = 0; round < 40; round++) {
            const input = (seed++ * 7919) & 0xffff;
            if (round % 4 === 0) rye(input, kept);
            else oat(input, kept);
        }
}

require("fs").writeSync(1, "ready\n");
setImmediate(main, Number(process.argv[2]));
