/* The table of Go 1.20 around a few functions, since a real program is too large to mutate. */
        .macro  function label, frame
\label: sub     $\frame, %rsp
        .endm

        .text
text:
        function goexit, 0
        call    main
        function main, 24
        lea     closure(%rip), %rax
        call    systemstack
        call    morestack
        function systemstack, 0
        call    closure
        function morestack, 0
        call    closure
        function closure, 8
        call    main
end:

        .macro  record label, deltas
\label\()_record:
        .long   \label - text, \label\()_name - names, 0, 0
        .long   \deltas - values, files - values, lines - values, 3, 0, 1
        .byte   0, 0, 0, 4
        .long   0, 0, inlining - values, -1, -1, -1, 0
        .endm

        .section .gopclntab, "a"
        .balign 8
header: .long   0xfffffff1
        .byte   0, 0, 1, 8
        .quad   5, 1, 0
        .quad   names - header, units - header, paths - header, values - header, index - header
names:
goexit_name:      .asciz "runtime.goexit"
main_name:        .asciz "main.main"
systemstack_name: .asciz "runtime.systemstack"
morestack_name:   .asciz "runtime.morestack"
closure_name:     .asciz "main.main.func1"
units:  .long   0
paths:  .asciz  "main.go"
values: .byte   0
none:   .byte   2, 64, 0
some:   .byte   2, 4, 16, 64, 0
files:  .byte   2, 64, 0
lines:  .byte   20, 4, 2, 64, 0
inlining:
        .byte   0, 4, 2, 64, 0
        .balign 4
index:
        .irp    label, goexit, main, systemstack, morestack, closure
        .long   \label - text, \label\()_record - index
        .endr
        .long   end - text
        record  goexit, none
        record  main, some
        record  systemstack, none
        record  morestack, none
        record  closure, some
calls:  .long   0, closure_name - names, 0, 1

/* The moduledata. The tests move its words, as later versions of Go have or may. */
#ifndef BEFORE_TEXT
#define BEFORE_TEXT 18
#endif
#ifndef BEFORE_CALLS
#define BEFORE_CALLS 17
#endif
        .data
        .quad   header, names
        .fill   BEFORE_TEXT, 8
        .quad   text, end, text
        .rept   BEFORE_CALLS
        .quad   other
        .endr
        .quad   calls
other:  .fill   8, 8

        .section .note.go.buildid, "a"
        .long   0
        .section .note.GNU-stack, ""
