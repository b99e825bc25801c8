// Splits its CPU time 75/25 between two functions, for the milliseconds given.
"use strict";

function heavy(seed) {
    for (let i = 0; i < 300000; i++) seed = (seed * 31 + (seed >> 7) + i) & 0xffffff;
    return seed;
}

function light(seed) {
    for (let i = 0; i < 100000; i++) seed = (seed * 31 + (seed >> 7) + i) & 0xffffff;
    return seed;
}

function main(milliseconds) {
    const start = process.cpuUsage();
    let seed = 1;
    console.log("ready");
    while (process.cpuUsage(start).user < milliseconds * 1000) seed = heavy(seed) + light(seed);
}

main(Number(process.argv[2]));
