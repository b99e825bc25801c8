// Goes from Go to C and back, two deep, and grows stacks. It runs for as many seconds of CPU time
// as its argument says. Meanwhile one goroutine sleeps in C, and another is parked in a callback.
package main

/*
#cgo CFLAGS: -O2 -fomit-frame-pointer
void c_work(void);
void c_relay(int depth);
void c_sleep(void);
void c_call_parked(void);
void c_run_thread(void);
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sum int

//go:noinline
func goWork() {
	for round := 0; round < 500000; round++ {
		sum += round ^ sum
	}
}

//export calledBack
func calledBack(depth C.int) {
	goWork()
	if depth > 1 {
		C.c_relay(depth - 1)
	}
}

//export parkedInCallback
func parkedInCallback() {
	time.Sleep(time.Hour)
}

//go:noinline
func callC() {
	C.c_work()
}

//go:noinline
func relay() {
	C.c_relay(2)
}

//go:noinline
func sleepInC() {
	C.c_sleep()
}

//go:noinline
func callParked() {
	C.c_call_parked()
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
	done <- descend(400)
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	go sleepInC()
	go callParked()
	runtime.Gosched()
	done := make(chan int)
	var usage syscall.Rusage
	for float64(usage.Utime.Nano()+usage.Stime.Nano()) < seconds*1e9 {
		callC()
		relay()
		C.c_run_thread()
		for round := 0; round < 20; round++ {
			go grow(done)
			<-done
		}
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
