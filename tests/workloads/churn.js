// Makes functions, runs each for a few milliseconds and drops it, so that V8 reuses their addresses.
// Those named oat_N are called only by runOat, and rye_N by runRye. Argument: milliseconds.
// It needs --expose-gc.
/* global gc */
function runOat(work) {
    return work(20000) + 1;
}

function runRye(work) {
    return work(20000) + 2;
}

function main(end) {
    console.log("ready");
    for (let round = 0; Date.now() < end; round++) {
        const isOat = Math.random() < 0.5;
        // eslint-disable-next-line no-new-func -- each must be new code
        const work = new Function(`return function ${isOat ? "oat" : "rye"}_${round}(count) {
            let sum = ${round};
            for (let index = 0; index < count; index++)
                sum = (sum * 31 + index) | 0;
            return sum;
        }`)();
        for (const pause = Date.now() + 10; Date.now() < pause;)
            (isOat ? runOat : runRye)(work);
        if (round % 3 === 0)
            gc();
    }
}

main(Date.now() + Number(process.argv[2]));
