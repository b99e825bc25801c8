// Spends much of its time on Go's system stack: in the collector, the allocator, the clock, and
// the growing of stacks. It runs for up to a minute of CPU time.
package main

import (
	"runtime"
	"syscall"
	"time"
)

var kept []*int

//go:noinline
func allocate() {
	kept = make([]*int, 20000)
}

//go:noinline
func inspect() {
	var callers [8]uintptr
	for round := 0; round < 100; round++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func tell() {
	for round := 0; round < 500; round++ {
		time.Now()
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

// A new goroutine starts with a small stack, which has to grow.
func grow(done chan int) {
	done <- descend(200)
}

func main() {
	done := make(chan int)
	var usage syscall.Rusage
	for usage.Utime.Nano()+usage.Stime.Nano() < 60e9 {
		allocate()
		inspect()
		tell()
		for round := 0; round < 5; round++ {
			go grow(done)
			<-done
		}
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
