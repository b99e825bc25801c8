/* The table of Go 1.13, or with -DGO_1_12 that of Go 1.12, around two functions. */
        .text
goexit: call    main
main:   sub     $24, %rsp
        call    main
end:

        .macro  record label
        .balign 8
\label\()_record:
        .quad   \label
        .long   \label\()_name - table, 0, 0, \label\()_deltas - table, files - table, lines - table
#ifdef GO_1_12
        .long   2, 3 << 24, 0, \label\()_inlining - table
        .quad   0, 0, calls
#else
        .long   3, 5 << 24, 0, 0, \label\()_inlining - table, 0
        .quad   0, 0, 0, 0, calls
#endif
        .endm

        .section .gopclntab, "aw"
table:  .byte   0xfb, 0xff, 0xff, 0xff, 0, 0, 1, 8
        .quad   2
index:  .quad   goexit, goexit_record - table, main, main_record - table, end
        .long   file_list - table
        record  goexit
        record  main
goexit_deltas:
        .byte   2, 5, 0
goexit_inlining:
        .byte   0, 5, 0
files:  .byte   4, 9, 0
main_deltas:
        .byte   2, 4, 48, 5, 0
main_inlining:
        .byte   0, 4, 2, 5, 0
lines:  .byte   16, 9, 0, 1
goexit_name:
        .asciz  "runtime.goexit"
main_name:
        .asciz  "main.main"
inlined_name:
        .asciz  "main.inlined"
path:   .asciz  "main.go"
        .balign 4
file_list:
        .long   2, path - table
calls:  .long   0, 1, 3, inlined_name - table, 0

        .data
        .quad   table, 0, 0, index, 0, 0, 0, 0, 0, 0, goexit, end
