<?php
// usage: php callers.php MODE [SECONDS]
// Each mode reaches spin() in its own way, through heavy() for three quarters of the work and
// through light() for the rest. It prints "ready", and runs for that much CPU time or else forever.
namespace Kiln;

function spin(int $count): int
{
    $sum = 0;
    for ($i = 0; $i < $count; $i++) { $sum = ($sum * 31 + $i) % 1000003; } // LINE:spin
    return $sum;
}

function heavy(int $count): int
{
    return spin(3 * $count); // LINE:heavy
}

function light(int $count): int
{
    return spin($count);
}

function work(): int
{
    // Rounds of one length could keep step with the samples.
    $count = mt_rand(2000, 20000);
    return heavy($count) + light($count);
}

class Oven
{
    public function heat(): void
    {
        $door = function () { // LINE:closure
            self::glaze();
        };
        $door();
    }

    private static function glaze(): void
    {
        (new class {
            public function __call($name, $arguments)
            {
                work();
            }
        })->missing();
    }
}

class Shard
{
    public function __destruct()
    {
        work();
    }
}

function inner(): \Generator
{
    yield work();
    yield work();
}

function middle(): \Generator
{
    yield from inner();
}

function outer(): \Generator
{
    yield from middle();
}

function in_fiber(): void
{
    for (;;) {
        work();
        \Fiber::suspend();
    }
}

function compare(int $a, int $b): int
{
    work();
    return $a <=> $b;
}

function drop_shard(int $unused): void
{
    $shard = new Shard();
}

function run_plain(): void
{
    work();
}

function run_methods(): void
{
    (new Oven())->heat();
}

function run_callbacks(): void
{
    $numbers = [2, 1];
    usort($numbers, 'Kiln\compare');
}

function run_destructors(): void
{
    array_map('Kiln\drop_shard', [1]);
}

function run_generators(): void
{
    foreach (outer() as $unused) {
    }
}

function run_fibers(): void
{
    static $fiber;
    if ($fiber) {
        $fiber->resume();
    } else {
        $fiber = new \Fiber('Kiln\in_fiber');
        $fiber->start();
    }
}

function run_eval(): void
{
    eval('\Kiln\work();');
}

function run_internal(): void
{
    \md5(\str_repeat('clay', 100000));
    \array_map('sha1', [\str_repeat('slip', 100000)]);
}

function run_patterns(): void
{
    \preg_match('/(\w+\s)+\d$/', \str_repeat('wet clay ', 100) . '1 1x');
}

function descend(int $depth): void
{
    $depth > 0 ? descend($depth - 1) : work();
}

function run_deep(): void
{
    descend(1000);
}

function run_sleep(): void
{
    \usleep(20000);
}

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

$modes = explode(',', $argv[1]);
echo "ready\n";
while (!isset($argv[2]) || cpu_seconds() < $argv[2]) {
    foreach ($modes as $mode) {
        ("Kiln\\run_$mode")();
    }
}
