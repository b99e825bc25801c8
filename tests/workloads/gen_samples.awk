# Prints about 14 MB of varied sample text. With -v own=1 it is fg-record's kind, and else perf's.
BEGIN {
    srand(7)
    if (own) print "# fg-record v=1 mode=cpu event=cpu-clock unit=samples rate=99 time=100.000000"
    for (i = 1; i <= 14000; i++) {
        thread = int(rand() * 3)
        event = !own && i % 97 == 0 ? "page-faults" : "cpu-clock"
        printf "kiln %d 41/%d %.6f: %d %s:\n", thread, 41 + thread, 100 + i / 100, 1 + int(rand() * 3), event
        for (depth = 1 + int(rand() * 12); depth > 0; depth--) {
            # Later samples bring functions and modules that earlier ones lack.
            id = int(rand() * rand() * (3 + i / 200))
            name = id % 11 == 5 ? "[unknown]" : id == 7 ? "[stitched]" : "fire_" id "+0x1a"
            printf "\t%x %s (/opt/kiln/%0110d/lib%d.so)\n", 4096 + id, name, 0, id
        }
        print ""
        if (own && i % 100 == 0) printf "# fg-record time=%.6f lost=%d\n", 100 + i / 100, i < 9000 ? i / 100 : 90
        if (!own && i % 1500 == 0) printf "kiln 41/41 %.6f: PERF_RECORD_LOST lost %d\n", 100 + i / 100, i
    }
    if (own) print "# fg-record time=241.000000 end=1"
}
