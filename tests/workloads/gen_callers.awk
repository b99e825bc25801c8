# awk -v seed=N -f gen_callers.awk: writes a C program with a random call graph, for callers.h to
# run. Function fN calls only functions of the next layer, so a skipped caller shows as a call that
# the graph lacks. Each function belongs to one of four parts, which are compiled with different
# flags, and has one of several kinds of frame.

# Park and Miller's generator, since that of awk differs between versions.
function pick(count) {
    seed = seed * 16807 % 2147483647
    return int(seed / 64) % count
}

BEGIN {
    layers = 5
    width = 8
    count = layers * width
    frames = split("PLAIN PLAIN SAVING LARGE HUGE ARRAY ALLOCA ALIGNED ALIGNED_ALLOCA", frame)
    ways = split("DIRECTLY DIRECTLY WITH_ARGUMENTS BY_TABLE IN_SWITCH", way)
    for (warm = 0; warm < 4; warm++)
        pick(1)

    print "#include \"callers.h\""
    for (n = 0; n < count; n++)
        printf "void f%d(PARAMETERS);\n", n
    for (n = 0; n < count; n++) {
        printf "#if PART == %d\nDISTINCT void f%d(PARAMETERS)\n{\n", pick(4), n
        printf "    %s; /* f%d */\n    ENTER(%d);\n", frame[1 + pick(frames)], n, n
        for (turn = 0; n < count - width && turn < 2; turn++) {
            callee = (int(n / width) + 1) * width + pick(width)
            printf "    CALL_%s(%d, f%d); /* f%d;f%d */\n", way[1 + pick(ways)], turn, callee, n, callee
        }
        print "    LEAVE;\n}\n#endif"
    }
    printf "#if PART == 0\nfunction *const first_layer[] = {"
    for (n = 0; n < width; n++)
        printf "f%d, ", n
    printf "};\nconst unsigned first_layer_count = %d;\n#endif\n", width
}
