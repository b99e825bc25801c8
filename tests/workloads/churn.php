<?php
// usage: php churn.php SECONDS
// Does next to nothing between calls of every kind, so that most samples fall while PHP's list of
// frames is being changed. churn.calls lists who may call whom.

function oat(int $n): int { return oat_leaf($n) + 1; }
function oat_leaf(int $n): int { return $n % 7; }
function rye(int $n): int { return rye_leaf($n) + 2; }
function rye_leaf(int $n): int { return $n % 5; }

function mapped(int $n): int { return oat($n); }
function run_map(): void { array_map('mapped', [1, 2]); }

class Shard { public function __destruct() { rye(1); } }
function dropped(int $n): void { $shard = new Shard(); }
function run_drop(): void { $list = [1]; array_walk($list, 'dropped'); }

function thrower(): void { throw new Exception(); }
function run_throw(): void { try { thrower(); } catch (Exception $unused) {} }

function counter(): Generator { for (;;) { yield oat(1); } }
function delegator(): Generator { yield from counter(); }
function first_resumer(Generator $generator): void { $generator->next(); }
function second_resumer(Generator $generator): void { $generator->send(1); }
function run_first(Generator $generator): void { first_resumer($generator); }

function run_eval(): void { eval('rye(1);'); }

$generators = [counter(), delegator()];
echo "ready\n";
for ($end = microtime(true) + $argv[1]; microtime(true) < $end;) {
    for ($round = 0; $round < 100; $round++) {
        run_map();
        run_drop();
        run_throw();
        foreach ($generators as $generator) {
            run_first($generator);
            second_resumer($generator);
        }
    }
    run_eval();
}
