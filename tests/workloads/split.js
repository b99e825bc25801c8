// Splits its CPU time 75/25 between two functions, for the milliseconds given.
// Turns are of random length, so that no sampling rate keeps step with them.
"use strict";

function heavy(seed, size) {
    for (let i = 0; i < 3 * size; i++) seed = (seed * 31 + (seed >> 7) + i) & 0xffffff;
    return seed;
}

function light(seed, size) {
    for (let i = 0; i < size; i++) seed = (seed * 31 + (seed >> 7) + i) & 0xffffff;
    return seed;
}

function main(milliseconds) {
    const start = process.cpuUsage();
    let seed = 1;
    console.log("ready");
    while (process.cpuUsage(start).user < milliseconds * 1000) {
        const size = (Math.random() * 200000) | 0;
        seed = heavy(seed, size) + light(seed, size);
    }
}

main(Number(process.argv[2]));
