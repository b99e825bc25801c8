<?php
// As stopwatch.py.
function level0()
{
    while (fgets(STDIN)) {
        $taken = 0;
        $start = $last = hrtime(true);
        while ($last - $start < 100000000) {
            $now = hrtime(true);
            if ($now - $last >= 2000) {
                $taken += $now - $last;
            }
            $last = $now;
        }
        echo 100 * $taken / ($last - $start - $taken + 1), "\n";
    }
}

for ($level = 0; $level < 40; $level++) {
    eval('function level' . ($level + 1) . "() { level$level(); }");
}
level40();
